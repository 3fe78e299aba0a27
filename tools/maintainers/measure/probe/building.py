"""Builds the classes that checkpoints commonly hold, and describes each variant."""

import collections
import contextlib
import enum
import inspect
import re
from functools import partial
from typing import Any, Callable, Dict, Iterable, List

from . import arguments, instance, names, recipes, samples
from .release import autograd, full_name, isolated, nn, optim

Variants = Dict[str, List[Dict[str, List[str]]]]
Maker = Callable[[], Iterable[Any]]

PACKAGES = (
    "torch.nn",
    "torch.optim",
    "torch.utils.data",
    "torch.distributions",
    "torch.quasirandom",
    "torch.quantization",
    "torch.ao.nn",
    "torch.ao.quantization",
)
# Only here is it safe to call any constructor with made-up arguments. Elsewhere in PACKAGES only
# layers are built.
HARMLESS = re.compile(
    r"torch\.(nn\.(modules|parallel|utils(?!\._expanded))|optim|distributions|quasirandom"
    r"|utils\.data\.(_utils|dataloader\.|dataset\.|distributed|sampler))"
)
UTILITIES = "torch.nn.utils"
STATELESS = (BaseException, enum.Enum, tuple, dict, list, type, autograd.Function)


def is_built_directly(name: str, value: Any) -> bool:
    """Other classes count only if they turn up inside something that was built."""
    if not names.is_class(value) or issubclass(value, STATELESS):
        return False
    if issubclass(value, (nn.Module, optim.Optimizer)):
        return name.startswith(PACKAGES)
    return bool(HARMLESS.match(name)) and not value.__name__.startswith("_")


def is_utility(value: Any) -> bool:
    return (
        inspect.isfunction(value)
        and value.__module__.startswith(UTILITIES)
        and not value.__name__.startswith("_")
        and list(inspect.signature(value).parameters)[:1] == ["module"]
    )


def survey(makers: List[Maker]) -> Dict[str, Variants]:
    """Describes the objects that each maker gives before it fails, and their parts."""
    found: Dict[str, Variants] = {"built": {}, "parts": {}}

    def record(origin: str, value: Any) -> None:
        with contextlib.suppress(Exception):  # It cannot be pickled.
            variant = instance.describe(value)
            variants = found[origin].setdefault(full_name(type(value)), [])
            if variant not in variants:
                variants.append(variant)

    for make in makers:
        with contextlib.suppress(Exception):
            for root in make():
                record("built", root)
                for part in instance.parts(root):
                    record("parts", part)
    return found


def surveys(makers: List[Maker]) -> List[Dict[str, Variants]]:
    """All in one child process; if that crashes, in halves."""
    found = isolated(partial(survey, makers))
    if found is not None:
        return [found]
    half = len(makers) // 2
    return surveys(makers[:half]) + surveys(makers[half:]) if half else []


def collect() -> Variants:
    for package in PACKAGES:
        names.import_below(package)
    # The first optimizer imports much of torch: do it once, not in each child process.
    # It must not run a backward pass, whose threads would be lost in the fork.
    arguments.optimizer()
    batches: Dict[str, List[Maker]] = collections.defaultdict(list)
    for name, value in names.definitions(names.namespaces()).items():
        if is_built_directly(name, value):
            batches[name.split(".")[1]].append(partial(samples.instances, value))
        elif is_utility(value):
            batches[UTILITIES].append(partial(samples.decorated_modules, value))
    batches.update({recipe.__name__: [recipe] for recipe in recipes.ALL})
    built: Variants = {}
    parts: Variants = collections.defaultdict(list)
    for batch, makers in batches.items():
        for found in surveys(makers):
            built.update({} if batch == UTILITIES else found["built"])
            for name, variants in found["parts"].items():
                parts[name] += variants
    # A hook gets some of its attributes as it is installed, so its constructor alone says less.
    hooks = {name: variants for name, variants in parts.items() if name.startswith(UTILITIES)}
    return {**parts, **built, **hooks}
