"""The profile's entry for each class: from its variants if it was built, or else from its source."""

import collections
import enum
import itertools
import re
import sys
from typing import Any, Dict, List, Set

from . import source
from .building import Variants
from .names import is_class, is_named_tuple
from .reads import attributes_read, definition_of
from .release import belongs_to_torch, full_name, nn, torch

Facts = Dict[str, Set[str]]

PUBLIC_PACKAGES = ("torch.nn", "torch.optim", "torch.utils.data")
LISTS = (
    "attributes",
    "needs",
    "holds",
    "forms",
    "parameters",
    "buffers",
    "children",
    "options",
    "needed_options",
    "state",
)
# torch sets this on some objects for its documentation.
LABELS = {"__module__"}
CACHED_PROPERTIES = ("lazy_property", "cached_property")
STATE_DICT_METHODS = {"state_dict", "_save_to_state_dict", "get_extra_state"}
# These pass their state around by means that reading a class does not show.
MACHINERY = re.compile(
    r"torch\.(_dynamo|_inductor|_functorch|_export|_higher_order_ops|_native|_vendor|onnx|testing"
    r"|fx\.experimental)\."
)


def merge(cls: type, variants: List[Dict[str, List[str]]]) -> Facts:
    merged: Facts = collections.defaultdict(set)
    for variant in variants:
        for field, names in variant.items():
            merged[field].update(names)

    def always(field: str) -> Set[str]:
        return merged[field].intersection(*(variant.get(field, ()) for variant in variants))

    read = attributes_read(cls)
    merged["needs"] = always("attributes") & (merged["broken"] | (merged["missing"] & read))
    # Of a distribution's `probs` and `logits`, either may be stored, and the other is computed.
    cached = {
        name
        for base in cls.__mro__
        for name, value in vars(base).items()
        if type(value).__name__ in CACHED_PROPERTIES
    }
    merged["needs"] -= cached
    merged["attributes"] |= cached
    merged["holds"] = always("members") & read
    if merged["forms"] == {"attributes"}:
        del merged["forms"]
    return merged


def public_name(cls: type) -> str:
    for package in PUBLIC_PACKAGES:
        if getattr(sys.modules[package], cls.__name__, None) is cls:
            return f"{package}.{cls.__name__}"
    return ""


def lineage(cls: Any) -> Dict[str, Any]:
    fields: Dict[str, Any] = {
        "name": public_name(cls),
        "bases": [full_name(base) for base in cls.__mro__[1:] if belongs_to_torch(base)],
    }
    if issubclass(cls, nn.Module):
        own = [vars(base) for base in cls.__mro__ if base is not nn.Module]
        fields["version"] = next((names["_version"] for names in own if "_version" in names), None)
        fields["own_state"] = any(STATE_DICT_METHODS & set(names) for names in own)
    return fields


def listed(cls: type, facts: Facts, common: Set[str]) -> Dict[str, Any]:
    inherited = common if issubclass(cls, nn.Module) and cls is not nn.Module else set()
    return {key: sorted(facts.get(key, set()) - inherited - LABELS) for key in LISTS}


def unbuilt(cls: Any, common: Set[str]) -> Dict[str, Any]:
    if issubclass(cls, type):
        return {"uncovered": "its instances are classes, which are pickled by name"}
    if issubclass(cls, enum.Enum) or hasattr(cls, "__entries"):  # The second is pybind11's.
        values = {name: getattr(item, "value", None) for name, item in cls.__members__.items()}
        if not issubclass(cls, enum.Enum):
            values = {name: int(item) for name, item in cls.__members__.items()}
        if values and all(type(value) in (int, str) for value in values.values()):
            return {"members": sorted(f"{value}={name}" for name, value in values.items())}
    if is_named_tuple(cls):
        return {"read": True}
    if issubclass(cls, (tuple, BaseException)):
        return {"read": True, "code": source.digest(cls)}
    in_python = itertools.takewhile(lambda base: base is not torch.Tensor, cls.__mro__)
    if not all(definition_of(base) for base in in_python if belongs_to_torch(base)):
        if not any(name in vars(base) for base in cls.__mro__[:-1] for name in source.PICKLING):
            return {"uncovered": "it is written in C++ or generated, and has no code for pickling"}
        return {"uncovered": "it is written in C++ or generated, and could not be built"}
    if not source.pickles_its_attributes(cls):
        return {"read": True, "code": source.digest(cls)}
    return {"read": True, **listed(cls, source.attribute_facts(cls), common)}


def entry(name: str, cls: type, built: Variants, common: Set[str]) -> Dict[str, Any]:
    if name in built:
        facts = merge(cls, built[name])
        if facts["options"] and not facts["state"]:
            print(f"warning: a step left no state in {name}", file=sys.stderr)
        fields = {**lineage(cls), **listed(cls, facts, common)}
    elif MACHINERY.match(name):
        fields = {"uncovered": "it belongs to the compiler, an exporter or the tests"}
    else:
        fields = {**lineage(cls), **unbuilt(cls, common)}
    return {key: value for key, value in fields.items() if value}


def measure(defined: Dict[str, Any], built: Variants) -> Dict[str, Dict[str, Any]]:
    common = merge(nn.Module, built[full_name(nn.Module)])["attributes"]
    return {name: entry(name, cls, built, common) for name, cls in defined.items() if is_class(cls)}
