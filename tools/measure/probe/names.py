"""The modules that a checkpoint can name, and what a pickle's GLOBAL finds in each."""

import importlib
import inspect
import pkgutil
import re
from types import ModuleType
from typing import Any, Dict, List

from .release import belongs_to_torch

MODULES = (
    "torch",
    "torch._C",
    "torch._C._nn",
    "torch._tensor",
    "torch._utils",
    "torch.autograd.variable",
    "torch.cuda",
    "torch.nested._internal.nested_tensor",
    "torch.nn.backends.thnn",
    "torch.nn.functional",
    "torch.nn.init",
    "torch.nn.parameter",
    "torch.serialization",
    "torch.storage",
    "torch.tensor",
)
PACKAGES = (
    "torch.nn.modules",
    "torch.nn.parallel",
    "torch.nn.utils",
    "torch.optim",
    "torch.utils.data",
)
# Datapipes and their machinery, and code that leaves nothing in a pickle.
SKIPPED = re.compile(
    r"torch\.nn\.utils\._expanded_weights"
    r"|torch\.utils\.data\.(datapipes|datasets|communication|graph\w*|dataloader_experimental)"
)
EXTENSION_NAMES = re.compile(r"_VariableFunctions\w*|Generator|Size|device|dtype")
# Only CUDA builds have these, and a profile must not depend on the build.
BUILD_SPECIFIC = re.compile(r"Cuda\w+StorageBase")
CONSTANT_TYPES = ("dtype", "layout", "qscheme", "memory_format")


def import_modules() -> Dict[str, ModuleType]:
    found = {}
    pending = [*MODULES, *PACKAGES]
    while pending:
        name = pending.pop(0)
        try:
            found[name] = module = importlib.import_module(name)
        except ImportError:
            continue
        if name.startswith(PACKAGES):
            inner = pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}.")
            pending += [entry[1] for entry in inner if not SKIPPED.fullmatch(entry[1])]
    return dict(sorted(found.items()))


def is_listed(module: str, name: str, value: Any) -> bool:
    if module == "torch._C":
        return bool(EXTENSION_NAMES.fullmatch(name))
    if module == "torch" and type(value).__name__ in CONSTANT_TYPES:
        return True
    if inspect.isclass(value):
        return belongs_to_torch(value) and not BUILD_SPECIFIC.fullmatch(name)
    if module == "torch.cuda":
        return False
    if inspect.isbuiltin(value) and value.__module__ is None:  # Older releases' operators.
        return True
    return inspect.isroutine(value) and belongs_to_torch(value)


def globals_of(module: ModuleType) -> List[str]:
    return [
        name
        for name in sorted(set(dir(module)))
        if not name.startswith("__") and is_listed(module.__name__, name, getattr(module, name, 0))
    ]
