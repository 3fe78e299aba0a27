# RUN: %python %s %t
"""A call that copies a list sees it as it was then, not as it ends."""

import pickle
import subprocess
import sys
from pathlib import Path

SET = b"c__builtin__\nset\nh\x00\x85R"
source, output = Path(sys.argv[1] + ".in"), Path(sys.argv[1] + ".out")
for body in (
    b"]q\x00(K\x01" + SET + b"e",  # inside the list's own first batch
    b"(]q\x00K\x01a" + SET + b"h\x00K\x02a" + SET + b"t",  # before and after a late append
):
    source.write_bytes(b"\x80\x02" + body + b".")
    subprocess.run(["ckpt-opt", source, "-o", output], check=True)
    assert pickle.loads(output.read_bytes()) == pickle.loads(source.read_bytes())
