"""Checks a checkpoint's names against the packages of this interpreter, by parsing their source.

It imports nothing that the checkpoint names. The file in argv[1] has the names, and for each class
the attributes that all its instances have. The last line that this prints is a list of findings.
"""

from __future__ import annotations

import ast
import functools
import json
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from typing import Any

# What a name leads to where the source cannot show it.
UNKNOWN: Any = "unknown"
DYNAMIC = re.compile(r"^def __getattr__|globals\(\)|sys\.modules\[|\bexec\(", re.M)


class Module:
    def __init__(self, name: str, path: str, folders: list[str]) -> None:
        self.name, self.folders = name, folders
        self.is_source = not path or path.endswith(".py")
        self.text = read(path) if path and self.is_source else ""

    @functools.cached_property
    def statements(self) -> list[ast.stmt]:
        return list(flattened(ast.parse(self.text).body))

    def absolute(self, statement: ast.ImportFrom) -> str:
        parts = self.name.split(".") + (["__init__"] if self.folders else [])
        base = parts[: -statement.level] if statement.level else []
        return ".".join(base + ([statement.module] if statement.module else []))


def read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def flattened(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a body, and those in its branches, but not in its definitions."""
    for statement in body:
        yield statement
        if not isinstance(statement, (ast.ClassDef, ast.FunctionDef)):
            for part in [statement, *getattr(statement, "handlers", [])]:
                for field in ("body", "orelse", "finalbody"):
                    yield from flattened(getattr(part, field, []))


@functools.lru_cache(None)
def find_module(name: str) -> Module | None:
    parent, _, last = name.rpartition(".")
    above = find_module(parent) if parent else None
    spec = PathFinder.find_spec(last, above.folders if above else sys.path if not parent else [])
    if spec is None:
        return None
    locations: Any = spec.submodule_search_locations or []
    # A namespace package's own list would ask for its parent, which is not imported.
    return Module(name, spec.origin or "", list(getattr(locations, "_path", locations)))


def look_up(module_name: str, name: str, depth: int = 0) -> Any:
    """Gives a module and the class that it defines, a module, UNKNOWN, or None if it is missing."""
    module = find_module(module_name)
    if module is None or not module.is_source or depth > 20:
        return UNKNOWN
    for statement in reversed(module.statements):
        if isinstance(statement, ast.ClassDef) and statement.name == name:
            return module, statement
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                if (alias.asname or alias.name.split(".")[0]) == name:
                    return find_module(alias.name if alias.asname else name) or UNKNOWN
        elif isinstance(statement, ast.ImportFrom):
            source = module.absolute(statement)
            for alias in statement.names:
                if (alias.asname or alias.name) == name:
                    inner = find_module(f"{source}.{alias.name}")
                    found = (
                        None if source == module_name else look_up(source, alias.name, depth + 1)
                    )
                    return (inner or UNKNOWN) if found in (None, UNKNOWN) else found
                if alias.name == "*" and look_up(source, name, depth + 1):
                    return look_up(source, name, depth + 1)
        elif name in bound_by(statement):
            return module, None
    return UNKNOWN if DYNAMIC.search(module.text) else None


def bound_by(statement: ast.stmt) -> set[str]:
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    names = [each for target in targets if target for each in ast.walk(target)]
    return {getattr(statement, "name", ""), *(getattr(each, "id", "") for each in names)}


def resolve(module: Module, expression: ast.expr) -> Any:
    if isinstance(expression, ast.Subscript):
        return resolve(module, expression.value)
    if isinstance(expression, ast.Name):
        return look_up(module.name, expression.id)
    if not isinstance(expression, ast.Attribute):
        return UNKNOWN
    owner = resolve(module, expression.value)
    if not isinstance(owner, Module):
        return UNKNOWN
    return find_module(f"{owner.name}.{expression.attr}") or look_up(owner.name, expression.attr)


@functools.lru_cache(None)
def definitions_in(package: str) -> dict[str, list[str]]:
    """The modules of a package that define each name."""
    places: dict[str, list[str]] = {}
    top: Any = find_module(package)
    for root in top.folders:
        for folder, _, files in sorted(os.walk(root)):
            for file in sorted(each for each in files if each.endswith(".py")):
                path = os.path.join(folder, file)
                inner = os.path.relpath(path, root)[:-3].replace(os.sep, ".")
                for name in re.findall(r"^(?:class|def) (\w+)", read(path), re.M):
                    places.setdefault(name, []).append(
                        f"{package}.{inner}".replace(".__init__", "")
                    )
    return places


def check_name(module: str, name: str) -> dict[str, Any] | None:
    first = name.split(".")[0]
    if find_module(module):
        found = look_up(module, first)
    else:
        above = [find_module(module.rsplit(".", n)[0]) for n in range(1, module.count(".") + 1)]
        is_aliased = r"sys\.modules\[(?!__name__\])|sys\.meta_path"
        found = (
            UNKNOWN if any(each and re.search(is_aliased, each.text) for each in above) else None
        )
    if found is not None:
        return {"kind": "unchecked"} if found is UNKNOWN else None
    places = definitions_in(module.split(".")[0]).get(first, [])
    shared = [len(set(re.split("[._]", each)) & set(re.split("[._]", module))) for each in places]
    likest = [place for place, count in zip(places, shared) if count == max(shared)]
    return {"kind": "name" if find_module(module) else "module", "places": likest}


def lineage(module: Module, definition: ast.ClassDef) -> Iterator[ast.ClassDef]:
    """The class and its bases. Those of torch are left to the profiles."""
    yield definition
    for base in definition.bases:
        found = resolve(module, base)
        is_class = isinstance(found, tuple) and found[1] not in (None, definition)
        if is_class and found[0].name.split(".")[0] != "torch":
            yield from lineage(*found)


def own(node: ast.AST) -> str:
    """The x of `self.x`, or ""."""
    is_own = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
    return getattr(node, "attr") if is_own else ""  # noqa: B009


def surely_run(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that are evaluated whichever way the conditions go."""
    yield node
    if isinstance(node, ast.BoolOp):
        parts: Any = node.values[:1]
    elif isinstance(node, (ast.If, ast.IfExp, ast.While)):
        parts = [node.test]
    elif isinstance(node, ast.FunctionDef):
        exits = [any(isinstance(each, ast.Return) for each in ast.walk(s)) for s in node.body]
        parts = node.body[: exits.index(True) + 1] if any(exits) else node.body
    else:
        parts = [] if isinstance(node, (ast.Try, ast.For)) else ast.iter_child_nodes(node)
    for part in parts:
        yield from surely_run(part)


def reached(methods: dict[str, list[Any]], starts: list[str], walk: Any) -> list[tuple[Any, Any]]:
    """Each node, with its method, that `walk` finds in these methods and in those that they use."""
    names, nodes = list(starts), []
    for name in names:
        for method in methods.get(name, [])[
            : None if name == "__init__" or walk is ast.walk else 1
        ]:
            nodes += [(node, method) for node in walk(method)]
            names += sorted({own(node) for node in walk(method)} & methods.keys() - set(names))
    return nodes


def default_of(value: Any, method: ast.FunctionDef) -> Any:
    """What an expression of `__init__` gives with the default arguments, as a rule writes it."""
    given = method.args
    pairs = [
        *zip(given.args[::-1], given.defaults[::-1]),
        *zip(given.kwonlyargs, given.kw_defaults),
    ]
    defaults = {each.arg: default for each, default in pairs}

    def evaluate(node: Any) -> Any:
        if isinstance(node, ast.Name):
            return ast.literal_eval(defaults.get(node.id) or node)
        if isinstance(node, ast.IfExp):
            return evaluate(node.body if evaluate(node.test) else node.orelse)
        return ast.literal_eval(node)

    def spell(item: Any) -> str:
        if isinstance(item, (list, tuple)):
            text = ", ".join(map(spell, item))
            return f"[{text}]" if isinstance(item, list) else f"({text}{',' * (len(item) == 1)})"
        return "none" if item is None else json.dumps(item, allow_nan=False, ensure_ascii=False)

    try:
        return spell(evaluate(value))
    except (ValueError, TypeError):
        return None


def check_attributes(module: str, name: str, present: set[str]) -> Iterator[dict[str, Any]]:
    found = look_up(module, name)
    if not isinstance(found, tuple) or not found[1]:
        return
    methods: dict[str, list[Any]] = {}
    for statement in (each for owner in lineage(*found) for each in flattened(owner.body)):
        if isinstance(statement, ast.FunctionDef):
            methods.setdefault(statement.name, []).append(statement)
        if not isinstance(statement, ast.AnnAssign) or statement.value:
            present = present | bound_by(statement)
    defaults: dict[str, Any] = {}
    for node, method in reached(methods, ["__init__", "__post_init__"], ast.walk):
        for target in getattr(node, "targets", [getattr(node, "target", None)]):
            for each in filter(own, ast.walk(target) if target else []):
                value = default_of(getattr(node, "value", None), method) if each is target else None
                defaults[own(each)] = value if defaults.get(own(each), value) == value else None
        if (
            isinstance(node, ast.Call)
            and re.match("register_|add_module", own(node.func))
            and node.args
        ):
            defaults[getattr(node.args[0], "value", "")] = None
    may_read = [node for node, _ in reached(methods, ["forward", "__call__"], ast.walk)]
    asked = {node.value for node in may_read if isinstance(node, ast.Constant)}
    written = {own(node) for node in may_read if isinstance(getattr(node, "ctx", None), ast.Store)}
    sure = {own(node) for node, _ in reached(methods, ["forward", "__call__"], surely_run)}
    mends_itself = "__setstate__" in methods or "__getattr__" in methods
    for attribute, default in defaults.items():
        if isinstance(attribute, str) and attribute and attribute not in present:
            is_sure = attribute in sure - written - asked and not mends_itself
            # Other classes read the attributes of one that is never called, such as a config.
            is_read = attribute in map(own, may_read) or not may_read
            kind = "attribute" if is_sure else "doubt" if is_read else "unread"
            yield {"kind": kind, "attribute": attribute, "default": default}


def main() -> None:
    findings = []
    for module, name, attributes in json.loads(read(sys.argv[1])):
        if not find_module(module.split(".")[0]):
            continue
        try:
            problem = check_name(module, name)
            found = [problem] if problem else []
            places = problem.get("places", []) if problem else [module]
            if attributes is not None and len(places) == 1:
                found += check_attributes(places[0], name, set(attributes))
        except (SyntaxError, OSError, RecursionError):
            found = [{"kind": "unchecked"}]
        findings += [{"module": module, "name": name, **each} for each in found]
    print(json.dumps(findings))


if __name__ == "__main__":
    main()
