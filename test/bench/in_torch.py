"""The half of the benchmark that runs under PyTorch: the inputs, and PyTorch's own recipes.

usual   torch.load with its defaults (weights_only=False for a whole model), then a save
best    torch.load(weights_only=False, mmap=True for a zip) with the collector off, then a save
"""

from __future__ import annotations

import gc
import hashlib
import random
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from workloads import WORKLOADS, Workload

Weights = dict[str, torch.Tensor]


def transformer(scale: float) -> object:
    """The scale changes the bytes, and not the number of tensors."""
    width = 1024
    shapes = {"embed.weight": (28672, width)}
    for block in range(19):
        for name, rows, columns in (("qkv", 3, 1), ("proj", 1, 1), ("up", 4, 1), ("down", 1, 4)):
            shapes[f"blocks.{block}.{name}.weight"] = (rows * width, columns * width)
            shapes[f"blocks.{block}.{name}.bias"] = (rows * width,)
        for name in ("norm1.weight", "norm1.bias", "norm2.weight", "norm2.bias"):
            shapes[f"blocks.{block}.{name}"] = (width,)
    return {name: torch.rand(int(rows * scale), *rest) for name, (rows, *rest) in shapes.items()}


def tiny_tensors(scale: float) -> object:
    return {f"row.{i}": torch.rand(4) for i in range(int(100_000 * scale))}


def deep_model(scale: float) -> object:
    blocks = range(int(5_000 * scale))
    return nn.Sequential(
        *(nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), nn.ReLU()) for _ in blocks)
    )


def small_model(_: float) -> object:
    first = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(16, 64, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.Linear(64, 10)
    return nn.Sequential(*first, *second)


def history(scale: float) -> object:
    rng, steps = random.Random(0), range(int(1_000_000 * scale))
    return {"loss": [rng.random() for _ in steps], "log": [f"step {i} done" for i in steps]}


def views(scale: float) -> object:
    """The weights lie in one flat buffer, as FSDP leaves them."""
    buffer = torch.rand(int(20_000 * scale), 16, 16)
    return {f"blocks.{i}.up.weight": view for i, view in enumerate(buffer)}


def columns(scale: float) -> object:
    matrix = torch.rand(1024, int(5_000 * scale))
    return {f"column.{i}": column for i, column in enumerate(matrix.t())}


def deep_keys(scale: float) -> object:
    """The scale changes the length of the keys, and not their number."""
    path = ".".join(f"level{depth}" for depth in range(int(200 * scale)))
    return {f"{path}.{i}.weight": torch.rand(1) for i in range(2_000)}


def one_tensor(scale: float) -> object:
    return {"huge": torch.rand(int((2**30 + 2**20) * scale))}


def cast(weights: Weights) -> Weights:
    return {key: tensor.half() for key, tensor in weights.items()}


def transpose(weights: Weights) -> Weights:
    return {key: tensor.t().contiguous() for key, tensor in weights.items()}


def split(weights: Weights) -> Weights:
    return {
        f"{key}.{half}": part.clone()
        for key, tensor in weights.items()
        for half, part in zip("ab", tensor.chunk(2), strict=True)
    }


def pieces(value: Any) -> Iterator[Any]:
    """Names, tensors and plain values, but no module attribute that a rewrite may change."""
    if isinstance(value, torch.Tensor):
        yield f"{value.dtype}{tuple(value.shape)}{value.stride()}".encode()
        yield value.detach().contiguous().numpy()
    elif isinstance(value, nn.Module):
        yield type(value).__name__.encode()
        for table in ("_parameters", "_buffers", "_modules"):
            yield from pieces(vars(value)[table])
    elif isinstance(value, dict):
        for key in sorted(value):
            yield repr(key).encode()
            yield from pieces(value[key])
    else:
        yield repr(value).encode()


def fingerprint(container: str, path: str) -> str:
    if container == "safetensors":
        from safetensors.torch import load_file

        root = load_file(path)
    else:
        root = torch.load(path, weights_only=False, mmap=container == "zip")
    digest = hashlib.sha256()
    for piece in pieces(root):
        digest.update(piece)
    return digest.hexdigest()


def convert(recipe: str, workload: Workload, path: str, output: str) -> None:
    if recipe == "usual":
        gc.enable()
        loaded = torch.load(path, weights_only=not workload.source.endswith("model"))
    else:
        loaded = torch.load(path, weights_only=False, mmap=workload.from_zip)
    if workload.edit:
        loaded = globals()[workload.edit](loaded)
    if workload.writes == "safetensors":
        from safetensors.torch import save_file

        save_file(loaded, output)
    else:
        torch.save(loaded, output, _use_new_zipfile_serialization=workload.writes == "zip")


def make(source: str, scale: str, container: str, path: str) -> None:
    torch.manual_seed(0)
    built = globals()[source](float(scale))
    torch.save(built, path, _use_new_zipfile_serialization=container == "zip")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    gc.disable()
    action, *words = sys.argv[1:]
    if action == "make":
        make(*words)
    elif action == "fingerprint":
        print(fingerprint(*words))
    else:
        convert(action, WORKLOADS[words[0]], *words[1:])
