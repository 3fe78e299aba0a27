"""What is converted, how ckpt-opt is asked to, and how fast it must be."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    source: str  # A function of in_torch.py that builds the input.
    flags: tuple[str, ...]
    max_mib: float
    max_vs_cp: float = math.inf
    min_vs_torch: float = 0
    from_zip: bool = True
    writes: str = "stream"  # Or "zip", or "safetensors".
    edit: str = ""  # A function of in_torch.py that does in PyTorch what the flags do.


def edit(name: str, *flags: str, max_vs_cp: float = 2) -> Workload:
    return Workload("transformer", flags, 128, max_vs_cp, min_vs_torch=3, writes="zip", edit=name)


DOWN, UP = ("--target=torch-1.1",), ("--target=torch-2.13",)
RULES = "--rules=" + __file__.replace("workloads.py", "edits.rules")

WORKLOADS = {
    "big-down": Workload("transformer", DOWN, 64, max_vs_cp=1.15),
    "big-up": Workload("transformer", UP, 64, max_vs_cp=1.15, from_zip=False, writes="zip"),
    "safetensors": Workload("transformer", ("--target=safetensors",), 64, writes="safetensors"),
    "cast": edit("cast", "--pass=cast{to=float16}"),
    "transpose": edit("transpose", RULES, "--pass=transpose", max_vs_cp=1.4),
    "split": edit("split", RULES, "--pass=halves"),
    "many": Workload("tiny_tensors", DOWN, 96, min_vs_torch=40),
    "modules": Workload("deep_model", DOWN, 64, min_vs_torch=35),
    "objects": Workload("history", DOWN, 200, min_vs_torch=30),
    "small": Workload("small_model", DOWN, 32, min_vs_torch=200),
}
