"""--verify catches a bug in each kind of statement, though it shares the plan with the writer.

REQUIRES: torch-2.13
RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s %build/test/planted
"""

import os
import subprocess
import sys
from pathlib import Path

import torch

STATEMENTS = [
    ("rename", 'rename key "{k}" -> "new.{k}"'),
    ("drop", 'drop key "{k:a|b}"'),
    ("default", 'default key "d" = key("b") * 2 for key "a"'),
    ("split", 'split key "a" "(2 o) i -> 2 o i" -> "x", "y"'),
    ("split", 'split key "a" "n i -> n i" -> "x.{n}" over n'),
    ("concat", 'concat key "a", "b" "2 o i -> (2 o) i" -> "x"'),
    ("concat", 'concat key "e.{n}" "n i -> n i" -> "x" over n'),
    ("reshape", 'reshape key "a" "o i -> i o"'),
    ("slice", 'slice key "a" "o i" to o[0:2]'),
    ("fill", 'fill key "a" with 1'),
    ("cast", 'cast key "a" to "f16"'),
    ("down", 'compute key "a" = value + 1'),
    ("broadcast", 'compute key "a" = value * key("e.0")'),
    ("norm", 'compute key "c" = value / norm(value, [0, 2], true)'),
    ("product", 'compute key "a" = value @ key("b")'),
    ("product", "match state_dict d set d.a = d.a @ d.b"),
]

torch.manual_seed(0)
shapes = {"a": (4, 4), "b": (4, 4), "c": (2, 3, 4), "e.0": (4,), "e.1": (4,)}
torch.save({key: torch.randn(shape) for key, shape in shapes.items()}, "in.pth")


def run(bug, *flags):
    command = [sys.argv[1], "in.pth", "--rules=p.rules", *flags, "-o", "-"]
    return subprocess.run(command, env={**os.environ, "PLANTED_BUG": bug}, capture_output=True)


for bug, statement in STATEMENTS:
    Path("p.rules").write_text(f"pass p {{ {statement} }}")
    flags = ["--pass=p{direction=down}"] if bug == "down" else []
    right, wrong = run("none", "--verify", *flags), run(bug, *flags)
    assert right.returncode == wrong.returncode == 0, (statement, right.stderr, wrong.stderr)
    assert right.stdout != wrong.stdout, f"the bug does not show in {statement}"
    caught = run(bug, "--verify", *flags)
    assert caught.returncode == 1 and b"wrongly" in caught.stderr, (statement, caught.stderr)
