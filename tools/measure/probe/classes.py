"""The profile's entry for each class, merged from the variants that could be built."""

import collections
import enum
import inspect
import sys
from functools import partial
from types import ModuleType
from typing import Any, Callable, Dict, Iterable, List, Set

from . import arguments, instance, samples
from .names import PACKAGES
from .reads import attributes_read
from .release import autograd, belongs_to_torch, full_name, isolated, nn, optim

Variants = Dict[str, List[Dict[str, List[str]]]]

PUBLIC_PACKAGES = ("torch.nn", "torch.optim", "torch.utils.data")
UTILITIES = "torch.nn.utils"
STATELESS = (BaseException, enum.Enum, tuple, dict, list, type, autograd.Function)
LISTS = (
    "attributes",
    "needs",
    "parameters",
    "buffers",
    "children",
    "options",
    "needed_options",
    "state",
)


def definitions(modules: Dict[str, ModuleType], is_kind: Callable[[Any], bool]) -> Dict[str, Any]:
    return {
        full_name(value): value
        for name, module in modules.items()
        if name.startswith(PACKAGES)
        for value in vars(module).values()
        if is_kind(value) and value.__module__ == name and "<" not in value.__qualname__
    }


def is_built_directly(cls: type) -> bool:
    """Other private classes count only if they turn up inside something that was built."""
    return issubclass(cls, (nn.Module, optim.Optimizer)) or not cls.__name__.startswith("_")


def is_utility(value: Any) -> bool:
    return (
        inspect.isfunction(value)
        and value.__module__.startswith(UTILITIES)
        and not value.__name__.startswith("_")
        and list(inspect.signature(value).parameters)[:1] == ["module"]
    )


def survey(make: Callable[[], Iterable[Any]], known: Dict[str, type]) -> Dict[str, Variants]:
    """Describes the objects that `make` gives, and their parts."""
    found: Dict[str, Variants] = {"built": {}, "parts": {}}
    for root in make():
        if not hasattr(root, "__dict__"):
            continue
        for origin, values in (("built", [root]), ("parts", instance.parts(root))):
            for value in values:
                name = full_name(type(value))
                if name in known:
                    found[origin].setdefault(name, []).append(instance.describe(value))
    return found


def collect(known: Dict[str, type], utilities: Iterable[Callable[..., Any]]) -> Variants:
    # The first optimizer imports much of torch: do it once, not in each child process.
    # It must not run a backward pass, whose threads would be lost in the fork.
    arguments.optimizer()
    built: Variants = {}
    parts: Variants = collections.defaultdict(list)

    def run(make: Callable[[], Iterable[Any]]) -> Variants:
        found: Dict[str, Variants] = isolated(partial(survey, make, known)) or {}
        for name, variants in found.get("parts", {}).items():
            parts[name] += variants
        return found.get("built", {})

    for cls in filter(is_built_directly, known.values()):
        built.update(run(partial(samples.instances, cls)))
    for utility in utilities:
        run(partial(samples.decorated_modules, utility))
    # A hook gets some of its attributes as it is installed, so its constructor alone says less.
    hooks = {name: variants for name, variants in parts.items() if name.startswith(UTILITIES)}
    return {**parts, **built, **hooks}


def merge(cls: type, variants: List[Dict[str, List[str]]]) -> Dict[str, Set[str]]:
    merged: Dict[str, Set[str]] = collections.defaultdict(set)
    for variant in variants:
        for field, names in variant.items():
            merged[field].update(names)
    always = merged["attributes"].intersection(*(variant["attributes"] for variant in variants))
    merged["needs"] = always & (merged["broken"] | (merged["missing"] & attributes_read(cls)))
    return merged


def public_name(cls: type) -> str:
    for package in PUBLIC_PACKAGES:
        if getattr(sys.modules[package], cls.__name__, None) is cls:
            return f"{package}.{cls.__name__}"
    return full_name(cls)


def entry(cls: type, facts: Dict[str, Set[str]], common: Set[str]) -> Dict[str, Any]:
    inherited = common if issubclass(cls, nn.Module) and cls is not nn.Module else set()
    fields = {
        "name": public_name(cls),
        "bases": [full_name(base) for base in cls.__mro__[1:] if belongs_to_torch(base)],
        **{key: sorted(facts[key] - inherited) for key in LISTS},
    }
    return {key: value for key, value in fields.items() if value}


def measure(modules: Dict[str, ModuleType]) -> Dict[str, Dict[str, Any]]:
    known = definitions(modules, lambda v: inspect.isclass(v) and not issubclass(v, STATELESS))
    variants = collect(known, definitions(modules, is_utility).values())
    for name, cls in sorted(known.items()):
        if name not in variants and is_built_directly(cls):
            print(f"warning: could not build {name}", file=sys.stderr)
    facts = {name: merge(known[name], variants[name]) for name in sorted(variants)}
    for name, found in facts.items():
        if found["options"] and not found["state"]:
            print(f"warning: a step left no state in {name}", file=sys.stderr)
    common = facts[full_name(nn.Module)]["attributes"]
    return {name: entry(known[name], facts[name], common) for name in facts}
