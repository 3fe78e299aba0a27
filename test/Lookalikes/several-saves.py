# REQUIRES: torch-2.13
# RUN: %{torch-2.13} -W ignore %s %t
"""Every save of a file survives, and --map-location reaches those inside others."""

import io
import pathlib
import pickle
import subprocess
import sys
from typing import Any
from unittest import mock

import torch

source, output = pathlib.Path(sys.argv[1] + ".in"), pathlib.Path(sys.argv[1] + ".out")


def on_gpu(value: object, zipped: bool) -> bytes:
    file = io.BytesIO()
    with mock.patch("torch.serialization.location_tag", return_value="cuda:9"):
        torch.save(value, file, _use_new_zipfile_serialization=zipped)
    return file.getvalue()


def convert(content: bytes, *flags: str) -> subprocess.CompletedProcess[str]:
    source.write_bytes(content)
    command = ["ckpt-opt", source, "--map-location=cpu", *flags, "-o", output]
    return subprocess.run(command, capture_output=True, text=True)


def converted(content: bytes, *flags: str) -> io.BytesIO:
    done = convert(content, *flags)
    assert done.returncode == 0, done.stderr
    assert b"cuda" in content and b"cuda" not in output.read_bytes()
    return io.BytesIO(output.read_bytes())


def load(file: io.BytesIO) -> Any:
    return torch.load(file, weights_only=False)


first, second = torch.arange(3.0), torch.arange(4)
with mock.patch("torch.serialization.location_tag", return_value="cuda:9"):
    plain = pickle.dumps({"step": 7, "best": second}, 2)

for flags in [], ["--target=1.1"], ["--target=2.13"]:
    file = converted(on_gpu(first, False) + plain + on_gpu([second], False), *flags)
    assert load(file).equal(first)
    assert pickle.load(file)["best"].equal(second)
    assert load(file)[0].equal(second)
    assert not file.read()

    for zipped in True, False:
        middle = on_gpu({"inner": on_gpu(first, zipped), "own": second}, not zipped)
        loaded = load(io.BytesIO(load(converted(on_gpu([middle], zipped), *flags))[0]))
        assert loaded["own"].equal(second)
        assert load(io.BytesIO(loaded["inner"])).equal(first)

# PyTorch reads at most one save of a file that has a zip archive among them.
for saves in (True, True), (True, False), (False, True):
    done = convert(b"".join(on_gpu(first, zipped) for zipped in saves))
    assert done.returncode == 1 and "follow" in done.stderr, (saves, done.stderr)
