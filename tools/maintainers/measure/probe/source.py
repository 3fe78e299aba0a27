"""What the source of a class says about its pickles, where it could not be built."""

import ast
import hashlib
from typing import Any, Dict, Iterable, Iterator, List, Set

from .reads import attributes_read, calls_inherited, is_name, mangled, methods, nodes_in, text_of
from .release import nn, torch

PICKLING = (
    "__getnewargs__",
    "__getnewargs_ex__",
    "__getstate__",
    "__reduce__",
    "__reduce_ex__",
    "__setstate__",
)
CONSTRUCTORS = ("__init__", "__post_init__")
REGISTRARS = ("add_module", "register_buffer", "register_parameter")


def assigned_in(cls: type, nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if is_name(node.value, "self"):
                yield mangled(cls, node.attr)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in REGISTRARS:
            is_own = is_name(getattr(node.func, "value", node), "self")
            yield from filter(None, map(text_of, node.args[:1] if is_own else ()))


def always_assigned(cls: type, statements: List[ast.stmt]) -> Set[str]:
    found: Set[str] = set()
    for statement in statements:
        if isinstance(statement, ast.If):
            found |= always_assigned(cls, statement.body) & always_assigned(cls, statement.orelse)
        elif not hasattr(statement, "body") and getattr(statement, "value", None):
            found.update(assigned_in(cls, nodes_in(statement)))
        if any(isinstance(node, ast.Return) for node in nodes_in(statement)):
            break
    return found


def constructed(cls: type) -> Set[str]:
    """The attributes that every path through the constructors sets."""
    found = {
        name
        for name, field in getattr(cls, "__dataclass_fields__", {}).items()
        if field.init and field._field_type.name == "_FIELD"
    }
    for name in CONSTRUCTORS:
        for base in cls.__mro__:
            if name in vars(base):
                constructor = methods(base).get(name)
                found |= always_assigned(base, constructor.body) if constructor else set()
                if not constructor or not calls_inherited(constructor):
                    break
    return found


def words_in(function: ast.FunctionDef) -> List[str]:
    """Its names and strings, apart from comments, annotations and messages."""
    return [
        word
        for statement in function.body
        for node in nodes_in(statement)
        for word in (getattr(node, "id", None) or getattr(node, "attr", None) or text_of(node),)
        if word and word.isidentifier()
    ]


def pickling_methods(cls: type) -> List[ast.FunctionDef]:
    return [
        methods(base)[name] for base in cls.__mro__ for name in PICKLING if name in methods(base)
    ]


def pickles_its_attributes(cls: type) -> bool:
    for base in cls.__mro__[:-1]:
        if base is torch.Tensor:
            break
        if base.__module__ == "builtins" or {"__reduce__", "__reduce_ex__"} & set(vars(base)):
            return False
        if "__getstate__" in vars(base):
            method = methods(base).get("__getstate__")
            if not method or not {"__dict__", "__getstate__"} & set(words_in(method)):
                return False
    return True


def attribute_facts(cls: type) -> Dict[str, Set[str]]:
    everywhere = {
        name
        for base in cls.__mro__
        if base not in (nn.Module, torch.Tensor)
        for method in methods(base).values()
        for name in assigned_in(base, nodes_in(method))
    }
    handled = {word for method in pickling_methods(cls) for word in words_in(method)}
    needed = (constructed(cls) & attributes_read(cls)) - handled
    return {
        "attributes": everywhere | constructed(cls),
        "holds": {name for name in needed if not has_default(cls, name)},
    }


def has_default(cls: type, name: str) -> bool:
    return hasattr(cls, name) and type(getattr(cls, name)).__name__ != "member_descriptor"


def digest(cls: type) -> str:
    """Equal in two releases that write and read an instance with the same code."""
    facts: List[Any] = [sorted(words_in(method)) for method in pickling_methods(cls)]
    facts.append(list(getattr(cls, "__dataclass_fields__", ())))
    facts.append(getattr(cls, "n_fields", None))
    if issubclass(cls, BaseException):  # Loading calls the constructor.
        constructors = [methods(base).get("__init__") for base in cls.__mro__]
        facts += [[given.arg for given in found.args.args] for found in constructors if found]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]
