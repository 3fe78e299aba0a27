# What people expect of any command: help, a version, colour, suggestions and pipes.
#
# RUN: %python %s %fixtures/0.3/state_dict.cnn.pth %S/../Shards/Inputs/gpt2
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

FILE, SHARDS = map(Path, sys.argv[1:])


def run(*words, status=0, **options):
    done = subprocess.run(words, capture_output=True, **options)
    assert done.returncode == status, done
    return done.stdout if status == 0 else done.stderr


def on_a_terminal(**variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", **variables}
    subprocess.run(["ckpt-opt", "missing.pth"], stderr=theirs, env=environment)
    return os.read(ours, 1000)


for program in ("ckpt-opt", "ckpt-info", "ckpt-verify", "ckpt-rules"):
    text = run(program, "--help").decode()
    assert f"\n    {program} " in text, "no example"
    assert not re.search("help-list|hidden|color|debug", text), text
    assert re.fullmatch(rb"ckpt-opt \d+\.\d+\.\d+\n", run(program, "--version"))

assert b"\x1b[0;1;31merror: \x1b[0m" in on_a_terminal()
assert on_a_terminal(NO_COLOR="1").startswith(b"missing.pth: error: ")
assert on_a_terminal(TERM="dumb").startswith(b"missing.pth: error: ")

for option, meant in {
    "--target=lastest": "latest",
    "--target=safetensor": "safetensors",
    "--target=troch-1.9": "torch-1.9",
    "--target=1.14": "torch-1.13",
    "--pass=strip-prefx": "strip-prefix",
}.items():
    assert re.search(f'did you mean "?{meant}', run("ckpt-opt", FILE, option, status=2).decode()), (
        option
    )

data = FILE.read_bytes()
converted = run("ckpt-opt", FILE, "--target=2.13", "-o", "-")
assert run("ckpt-opt", "-", "--target=2.13", "-o", "-", input=data) == converted
assert b"state dict" in run("ckpt-info", "-", input=data)
# Text that is printed from a pipe has no file to refer to, and so holds the tensors.
text = run("ckpt-opt", "-", input=data)
assert run("ckpt-opt", "-", "--target=2.13", "-o", "-", input=text) == converted
assert b"cut short" in run("ckpt-opt", "-", input=data[:-9], status=1)
index = (SHARDS / "model.safetensors.index.json").read_bytes()
assert b"name the index" in run("ckpt-opt", "-", input=index, cwd=SHARDS, status=1)
