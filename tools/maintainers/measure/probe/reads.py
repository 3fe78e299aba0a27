"""Finds in a class's source the attributes that it reads once it is constructed."""

import ast
import functools
import inspect
import re
import sys
from typing import Any, Dict, Iterator, List, Optional, Set

from .release import belongs_to_torch


@functools.lru_cache(maxsize=None)
def class_definitions(module: str) -> Dict[str, ast.ClassDef]:
    try:
        pending: List[Any] = [ast.parse(inspect.getsource(sys.modules[module]))]
    except (KeyError, OSError, TypeError):  # An extension module.
        return {}
    for node in pending:
        if not isinstance(node, ast.FunctionDef):
            pending += [*getattr(node, "body", ()), *getattr(node, "orelse", ())]
    return {node.name: node for node in pending if isinstance(node, ast.ClassDef)}


def definition_of(cls: type) -> Optional[ast.ClassDef]:
    if not belongs_to_torch(cls):
        return None
    # A class may give a public module as its own. Its methods still know where they were written.
    own = [
        value.__module__
        for value in vars(cls).values()
        if inspect.isfunction(value) and value.__qualname__.startswith(f"{cls.__qualname__}.")
    ]
    found = (class_definitions(module).get(cls.__name__) for module in (cls.__module__, *own))
    return next(filter(None, found), None)


def methods(cls: type) -> Dict[str, ast.FunctionDef]:
    definition = definition_of(cls)
    body = definition.body if definition else []
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


@functools.lru_cache(maxsize=None)
def nodes_in(root: ast.AST) -> List[ast.AST]:
    return list(ast.walk(root))


def mangled(cls: type, name: str) -> str:
    is_private = name.startswith("__") and not name.endswith("__")
    return f"_{cls.__name__.lstrip('_')}{name}" if is_private else name


def is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def text_of(node: ast.AST) -> Optional[str]:
    if type(node).__name__ not in ("Str", "Constant"):
        return None
    value = ast.literal_eval(node)
    return value if isinstance(value, str) else None


@functools.lru_cache(maxsize=None)
def calls_on(function: ast.FunctionDef, variable: str) -> List[ast.Call]:
    calls = [node for node in nodes_in(function) if isinstance(node, ast.Call)]
    return [call for call in calls if call.args and is_name(call.args[0], variable)]


@functools.lru_cache(maxsize=None)
def read_from(function: ast.FunctionDef, variable: str) -> Set[str]:
    """Attributes of `variable` that a function reads without testing that they are there."""
    nodes = nodes_in(function)
    updated = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
    found = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute)
        and is_name(node.value, variable)
        and (isinstance(node.ctx, ast.Load) or node in updated)
    }
    if "__dict__" in found:  # As in "{stride}".format(**self.__dict__).
        found.update(re.findall(r"{(\w+)", " ".join(filter(None, map(text_of, nodes)))))
    tests = [call for call in calls_on(function, variable) if is_name(call.func, "hasattr")]
    return found - {text_of(call.args[1]) for call in tests}


def read_by_helpers(function: ast.FunctionDef, module: str) -> Iterator[str]:
    """What is read by objects that are built around `self`, such as a DataLoader's iterators."""
    for call in calls_on(function, "self"):
        helper = isinstance(call.func, ast.Name) and vars(sys.modules[module]).get(call.func.id)
        for base in helper.__mro__ if inspect.isclass(helper) else ():
            constructor = methods(base).get("__init__")
            if constructor and len(constructor.args.args) > 1:
                yield from read_from(constructor, constructor.args.args[1].arg)


@functools.lru_cache(maxsize=None)
def calls_inherited(function: ast.FunctionDef) -> bool:
    nodes = nodes_in(function)
    return any(isinstance(node, ast.Attribute) and node.attr == function.name for node in nodes)


def attributes_read(cls: type) -> Set[str]:
    # A dataclass's fields are there for others to read.
    found = set(getattr(cls, "__dataclass_fields__", ()))
    hidden = {"__init__"}
    for base in cls.__mro__:
        for name, method in methods(base).items():
            if name in hidden:
                continue
            if not calls_inherited(method):
                hidden.add(name)
            read = (*read_from(method, "self"), *read_by_helpers(method, base.__module__))
            found.update(mangled(base, attribute) for attribute in read)
    return found
