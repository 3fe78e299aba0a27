# RUN: %python %s %fixtures %t
"""Converting twice for one target gives the bytes of converting once."""

import random
import subprocess
import sys
from pathlib import Path

TARGETS = ["0.1.6", "0.1.10", "0.3.1", "0.4.0", "0.4.1", "1.1", "1.5.0", "1.9", "1.12", "2.13"]
once, twice = Path(sys.argv[2] + ".once"), Path(sys.argv[2] + ".twice")


def convert(source, target, output):
    command = ["ckpt-opt", source, f"--target={target}", "-o", output]
    return subprocess.run(command, capture_output=True, text=True)


choose = random.Random(4).choice
compared, unstable = 0, []
for fixture in sorted(Path(sys.argv[1]).glob("*/*.pth")):
    target = choose(TARGETS)
    if convert(fixture, target, once).returncode == 0:
        again = convert(once, target, twice)
        compared += 1
        if again.returncode or once.read_bytes() != twice.read_bytes():
            unstable.append(f"{fixture} for {target}: {again.stderr}")
assert compared > 1000 and not unstable, "\n".join(unstable)
