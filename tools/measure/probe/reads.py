"""Finds in a class's source the attributes that it reads once it is constructed."""

import ast
import functools
import inspect
import re
import sys
from typing import Dict, Iterator, Optional, Set

from .release import belongs_to_torch


@functools.lru_cache(maxsize=None)
def class_definitions(module: str) -> Dict[str, ast.ClassDef]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}


def methods(cls: type) -> Dict[str, ast.FunctionDef]:
    definition = belongs_to_torch(cls) and class_definitions(cls.__module__).get(cls.__name__)
    body = definition.body if definition else []
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


def is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def text_of(node: ast.AST) -> Optional[str]:
    if type(node).__name__ not in ("Str", "Constant"):
        return None
    value = ast.literal_eval(node)
    return value if isinstance(value, str) else None


def calls_on(function: ast.FunctionDef, variable: str) -> Iterator[ast.Call]:
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and node.args and is_name(node.args[0], variable):
            yield node


def read_from(function: ast.FunctionDef, variable: str) -> Set[str]:
    """Attributes of `variable` that a function reads without testing that they are there."""
    nodes = list(ast.walk(function))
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


def calls_inherited(function: ast.FunctionDef) -> bool:
    nodes = ast.walk(function)
    return any(isinstance(node, ast.Attribute) and node.attr == function.name for node in nodes)


def attributes_read(cls: type) -> Set[str]:
    found = set()
    hidden = {"__init__"}
    for base in cls.__mro__:
        for name, method in methods(base).items():
            if name in hidden:
                continue
            if not calls_inherited(method):
                hidden.add(name)
            for attribute in (
                *read_from(method, "self"),
                *read_by_helpers(method, base.__module__),
            ):
                is_private = attribute.startswith("__") and not attribute.endswith("__")
                found.add(f"_{base.__name__.lstrip('_')}{attribute}" if is_private else attribute)
    return found
