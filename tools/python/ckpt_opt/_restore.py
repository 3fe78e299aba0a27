"""Makes the harmless objects again that ckpt-opt has spelled out for the restricted loader.

lib/Passes/SpellOut.h describes their form. Nothing but the tables here is ever called.
"""

from __future__ import annotations

import argparse
import collections
import importlib
import pathlib
import types
from collections.abc import Callable, Sequence
from typing import Any

from ._errors import Refusal


def numpy() -> Any:
    return importlib.import_module("numpy")


def dtype(arguments: Sequence[Any], state: Any) -> Any:
    """NumPy trusts the sizes and flags in a state, so only the byte order is taken from it."""
    made = numpy().dtype(str(arguments[0]))
    if made.kind not in "biufcSUO" or any(state[2:5]):
        raise Refusal(f"weights_only=True does not load the NumPy type {arguments[0]}")
    return made.newbyteorder(state[1])


def from_buffer(content: Any, kind: Any, shape: Any, order: str) -> Any:
    array = numpy().frombuffer(content, kind) if content else numpy().zeros(0, kind)
    return array.reshape(shape, order=order).copy(order)


def array(_arguments: Sequence[Any], state: Any) -> Any:
    _version, shape, kind, fortran, content = state
    if not kind.hasobject:
        return from_buffer(content, kind, shape, "F" if fortran else "C")
    objects = numpy().empty(len(content), kind)
    for index, element in enumerate(content):
        objects[index] = element
    return objects.reshape(shape)


def scalar(arguments: Sequence[Any], _state: Any) -> Any:
    kind, content = arguments
    return numpy().frombuffer(content, kind)[0] if kind.itemsize else kind.type()


# Called on a call's arguments. Its items, elements and attributes are added afterwards.
CLASSES: dict[str, Callable[..., Any]] = {
    "argparse.Namespace": argparse.Namespace,
    "types.SimpleNamespace": types.SimpleNamespace,
    "collections.defaultdict": collections.defaultdict,
    "collections.Counter": collections.Counter,
    "collections.deque": collections.deque,
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "builtins.range": range,
    "builtins.xrange": range,
    "builtins.complex": complex,
    "builtins.bytes": bytes,
    "builtins.bytearray": bytearray,
    "_codecs.encode": lambda text, _encoding: str.encode(text, "latin1"),
    **{
        f"{module}.{name}": getattr(pathlib, name)
        for module in ("pathlib", "pathlib._local")
        for name in ("Path", "PosixPath", "PurePath", "PurePosixPath", "PureWindowsPath")
    },
}

# Given a call's arguments and its state at once.
NUMPY: dict[str, Callable[[Sequence[Any], Any], Any]] = {"numpy.dtype": dtype}
for core in ("numpy.core", "numpy._core"):
    NUMPY[f"{core}.multiarray._reconstruct"] = array
    NUMPY[f"{core}.multiarray.scalar"] = scalar
    NUMPY[f"{core}.numeric._frombuffer"] = lambda arguments, _state: from_buffer(*arguments)

# These may only be named, as the factory of a defaultdict is.
FACTORIES = {f"builtins.{t.__name__}": t for t in (list, dict, tuple, int, float, bool, str)}
# Protocol 2 gives two of them the names that they had in Python 2.
FACTORIES.update({"builtins.long": int, "builtins.unicode": str})

NAMES = sorted({*CLASSES, *NUMPY, *FACTORIES, "numpy.ndarray"})


class Restorer:
    def __init__(self, table: Sequence[Any]) -> None:
        self.table = table
        self.made: dict[int, Any] = {}
        # By identity, with the original, whose address must not be used again.
        self.seen: dict[int, tuple[Any, Any]] = {}

    def restore(self, value: Any) -> Any:
        """Mutable containers are changed in place, which keeps sharing and cycles."""
        if id(value) in self.seen:
            return self.seen[id(value)][1]
        if type(value) is tuple:
            if len(value) == 2 and isinstance(value[0], str) and value[0] == "ckpt-opt":
                return self.entry(value[1])
            return self.seen.setdefault(id(value), (value, tuple(map(self.restore, value))))[1]
        if isinstance(value, (str, int, float, type)) or value is None:
            return value
        self.seen[id(value)] = value, value
        if isinstance(value, list):
            value[:] = map(self.restore, value)
        elif isinstance(value, dict):
            items = [(self.restore(key), self.restore(item)) for key, item in value.items()]
            value.clear()
            for key, item in items:
                value[key] = item
        if isinstance(getattr(value, "__dict__", None), dict) and vars(value):
            self.restore(vars(value))
        return value

    def entry(self, index: int) -> Any:
        if index in self.made:
            return self.made[index]
        name, *call = self.table[index]
        if not call and name == "numpy.ndarray":
            return numpy().ndarray
        if not call and (name in FACTORIES or name in CLASSES) and name != "_codecs.encode":
            return {**CLASSES, **FACTORIES}[name]
        if not call or (name not in CLASSES and name not in NUMPY):
            raise Refusal(f"weights_only=True does not load this use of {name}")
        arguments, items, appended, state = call
        if name in NUMPY:
            made = NUMPY[name](self.restore(arguments), self.restore(state))
            return self.made.setdefault(index, made)
        arguments = self.restore(arguments)
        # No pickler writes this, and a few bytes could stand for any number of elements.
        if any(isinstance(argument, range) for argument in arguments):
            raise Refusal(f"weights_only=True does not load a {name} that is made of a range")
        made = self.made[index] = CLASSES[name](*arguments)
        for key, item in self.restore(items):
            made[key] = item
        for element in self.restore(appended):
            made.append(element)
        if state:
            vars(made).update(self.restore(state))
        return made


def restore(loaded: Any) -> Any:
    root, table = loaded
    try:
        return Restorer(table).restore(root) if table else root
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise Refusal(f"the file holds an object that cannot be made again: {error}") from error
