# REQUIRES: torch-2.13
# RUN: env PYTHONPATH=%root/tools/maintainers/measure %{torch-2.13} -W ignore %s
"""The profile lists each class that a real release can pickle, found here by other means."""

import pickle
import re

import store
import torch
import torch.ao.quantization
import torch.distributed.fsdp
import torch.distributed.tensor
import torch.fx

profile = store.load()[torch.__version__.split("+")[0]]
found, pending = set(), [object]
while pending:
    fresh = set(type.__subclasses__(pending.pop())) - found
    found |= fresh
    pending += fresh


def is_picklable(cls):
    try:
        return pickle.loads(pickle.dumps(cls)) is cls
    except (pickle.PicklingError, AttributeError):
        return False


names = {
    f"{cls.__module__}.{cls.__qualname__}"
    for cls in found
    if str(cls.__module__).split(".")[0] == "torch" and is_picklable(cls)
}
# The probe misses classes behind the proxies in torch.backends, those with a mangled or doubled
# name, and some inner ones in C++. None holds data, and a file that names one is refused.
MISSED = re.compile(r"torch\.(backends\..*|.*\.__\w+|jit\.torch\..*|_C\.(\w+\.)?[A-Z]\w+\.\w+)")
names = {name for name in names if not MISSED.fullmatch(name)}
assert len(names) > 1500, len(names)
assert names <= profile["classes"].keys(), names - profile["classes"].keys()
