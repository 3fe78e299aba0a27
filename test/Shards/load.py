# PyTorch loads what came from safetensors, and its own views come out as it reads them.
# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s %S/Inputs

import json
import subprocess
import sys
from pathlib import Path

import torch
from safetensors_file import read, read_all

INPUTS = Path(sys.argv[1])


def convert(*arguments):
    subprocess.run(["ckpt-opt", *arguments], check=True)


def bytes_of(tensor):
    dense = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.detach().reshape(-1))
    return bytes(dense.untyped_storage().tolist())


convert(
    INPUTS / "dtypes.safetensors", "--target=2.13", "--accept=file-metadata", "-o", "dtypes.pth"
)
loaded, (_, written) = torch.load("dtypes.pth"), read(INPUTS / "dtypes.safetensors")
assert list(loaded) == list(written)
for name, tensor in loaded.items():
    assert tensor.dtype == getattr(torch, name if name != "empty" else "", torch.float32)
    assert bytes(tensor.untyped_storage().tolist()) == written[name][2]

convert(INPUTS / "gpt2", "--target=2.13", "--max-shard-size=500", "-o", "bin")
index = json.loads(Path("bin/pytorch_model.bin.index.json").read_text())["weight_map"]
for key, (_, shape, data) in read_all(INPUTS / "gpt2").items():
    tensor = torch.load(Path("bin", index[key]), mmap=True)[key]
    assert (list(tensor.shape), bytes_of(tensor)) == (shape, data)

base = torch.arange(24.0).reshape(2, 3, 4)
views = dict(a=base.permute(2, 0, 1), b=base[:, 1, ::2], c=base[1, 1].expand(2, 4), d=base[:0])
torch.save(views, "views.pth")
convert("views.pth", "--target=safetensors", "-o", "views.safetensors")
assert read("views.safetensors")[1] == {
    key: ("F32", list(view.shape), bytes_of(view)) for key, view in views.items()
}

convert("views.pth", "--max-shard-size=8", "-o", "views")
tied = torch.load("views/pytorch_model-00001-of-00001.bin")
assert tied["a"].data_ptr() + 16 == tied["b"].data_ptr()

# A later shard lists only the versions that loading it needs. Joining gives all of them back.
layers = [torch.nn.Linear(4, 4) for _ in range(20)]
weights = torch.nn.Sequential(torch.nn.BatchNorm1d(4), *layers).state_dict()
torch.save(weights, "layers.pth")
convert("layers.pth", "--max-shard-size=80", "-o", "layers")
last = torch.load(max(Path("layers").glob("*.bin")))
assert list(last) == ["20.weight", "20.bias"]
assert last._metadata == {path: weights._metadata[path] for path in ("", "0", "20")}
convert("layers", "-o", "joined.pth")
assert list(torch.load("joined.pth")._metadata.items()) == list(weights._metadata.items())
