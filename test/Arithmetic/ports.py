"""Short rule files take ten models from one library's layout to another's, exactly.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s %S/Inputs/ports %t.pth
"""

import subprocess
import sys
from pathlib import Path

from arithmetic_cases import load

ports, output = sorted(Path(sys.argv[1]).iterdir()), Path(sys.argv[2])
assert len(ports) == 10
for port in ports:
    output.unlink(missing_ok=True)
    subprocess.run(["ckpt-rules", "check", "--strict", port / "port.rules"], check=True)
    old = next(port.glob("sibling-old.*"))
    subprocess.run(["ckpt-opt", old, f"--rules={port}/port.rules", "-o", output], check=True)
    got, wanted = load(output), load(port / "sibling-new.safetensors")
    assert got.keys() == wanted.keys(), port
    for key, tensor in wanted.items():
        assert got[key].dtype == tensor.dtype and got[key].equal(tensor), (port, key)
