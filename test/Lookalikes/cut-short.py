# REQUIRES: torch-2.13
# RUN: %{torch-2.13} %s %t
"""A file that stops early is refused, and exactly the tensors that it lacks are named."""

import io
import pathlib
import re
import subprocess
import sys

import torch

path = pathlib.Path(sys.argv[1])
weights = {f"layer{n}.weight": torch.full((8,), n + 0.1) for n in range(12)}
weights["tied"] = weights["layer7.weight"].detach()


def refusal(content: bytes, *flags: str) -> subprocess.CompletedProcess[str]:
    path.write_bytes(content)
    done = subprocess.run(["ckpt-opt", path, *flags], capture_output=True, text=True)
    assert done.returncode == 1 and "cut short" in done.stderr, done.stderr
    return done


def lost(content: bytes) -> set[str]:
    return set(re.findall(r'tensor \\"model\.(.*?)\\" is lost', refusal(content, "--json").stdout))


for zipped in True, False:
    file = io.BytesIO()
    torch.save({"epoch": 3, "model": weights}, file, _use_new_zipfile_serialization=zipped)
    whole = file.getvalue()
    ends = {key: whole.index(value.numpy().tobytes()) + 32 for key, value in weights.items()}
    cuts = {end - short for end in ends.values() for short in (0, 1, 35)} - {len(whole)}
    for cut in cuts:
        expected = {key for key, end in ends.items() if end > cut}
        assert lost(whole[:cut]) == expected, (zipped, cut)

    cut = min(ends.values()) - 1
    message = refusal(whole[:cut]).stderr
    assert f"ends at byte {cut}{',' if zipped else f' of {len(whole)};'}" in message, message
    assert '13 of its 13 tensors are lost: "model.layer0.weight", ' in message, message
    assert "and 3 more; no release can load it, so download or save it again" in message, message
    assert "ends at byte 300" in refusal(whole[:300]).stderr

    if zipped:
        assert "the data of every tensor is there" in refusal(whole[:-30]).stderr
        reserved = whole[: ends["layer11.weight"] - 4].ljust(len(whole), b"\0")
        assert lost(reserved) == {"layer11.weight"}
