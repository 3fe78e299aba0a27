# RUN: %python %s %fixtures %t
"""Converting twice for one target gives the bytes of converting once.

The second conversion needs no --accept. It may ask for --source, which is then the target.
"""

import random
import sys
from pathlib import Path

from matrix import convert

TARGETS = ["0.1.6", "0.1.10", "0.3.1", "0.4.0", "0.4.1", "1.1", "1.5.0", "1.9", "1.12", "2.13"]
once, twice = Path(sys.argv[2] + ".once"), Path(sys.argv[2] + ".twice")

choose = random.Random(4).choice
compared, unstable = 0, []
for fixture in sorted(Path(sys.argv[1]).glob("*/*.pth")):
    target = choose(TARGETS)
    flags = [f"--target={target}"]
    once.unlink(missing_ok=True)
    twice.unlink(missing_ok=True)
    if convert("ckpt-opt", fixture, flags, fixture.parent.name, once)[0].returncode == 0:
        again, added = convert("ckpt-opt", once, flags, target, twice)
        compared += 1
        accepted = set(added) - {f"--source={target}"}
        if again.returncode or accepted or once.read_bytes() != twice.read_bytes():
            unstable.append(f"{fixture} for {target}: {added} {again.stdout}")
assert compared > 1000 and not unstable, "\n".join(unstable)
