"""Saves archives with this release, and records what it does with each after loading it.

usage: record.py FOLDER
"""

import sys
import warnings
from pathlib import Path

import torch
from in_release import outline, perform, plain
from layers import LAYERS, Holder
from programs import PROGRAMS, wave


def is_there(since):
    return [int(n) for n in torch.__version__.split(".")[:2]] >= [int(n) for n in since.split(".")]


def record(path, module, calls):
    torch.jit.save(module, str(path))
    module = torch.jit.load(str(path))
    facts = {"methods": ["forward"], "tolerance": 1e-5, "before": outline(module), "calls": []}
    for arguments in calls:
        step = {"method": "forward", "args": arguments, "kwargs": {}}
        facts["calls"].append({**step, "result": plain(perform(module, step))})
    torch.save({**facts, "after": outline(module)}, str(path.with_suffix(".calls")))


warnings.simplefilter("ignore")
torch.manual_seed(0)
torch.backends.quantized.engine = "fbgemm"
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, (make, calls, since) in PROGRAMS.items():
    if is_there(since):
        record(folder / f"{name}.pt", make(), calls)
for number, (words, shape, *since) in enumerate(LAYERS):
    if all(map(is_there, since)):
        holder = Holder(eval("torch.nn." + words)).train("Dropout" not in words)
        x = wave(*shape) if shape else torch.tensor([[2, 5, 8]])
        name = f"layer-{number}-{words.partition('(')[0]}.pt"
        record(folder / name, torch.jit.script(holder), [(x,), (x,)])
