"""The modules under torch, and what a pickle's GLOBAL finds in each."""

import contextlib
import importlib
import inspect
import pkgutil
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Dict, Iterator, List
from unittest import mock

from .release import belongs_to_torch, full_name

# Importing these runs programs or test suites.
SCRIPTS = re.compile(r".*\.(__main__|examples?)|torch\.testing\._internal")
WAYS_OUT = (
    "os.fork",
    "os.system",
    "socket.getaddrinfo",
    "socket.socket.connect",
    "subprocess.Popen.__init__",
)
REBUILDER = re.compile(r"_?rebuild\w*|reduce_\w*graph_module|_load_from_bytes|_get_layout")
# Only CUDA builds have these, and a profile must not depend on the build.
BUILD_SPECIFIC = re.compile(r"Cuda\w+StorageBase")


@contextlib.contextmanager
def confined() -> Iterator[None]:
    """No import may start a process or reach the network."""
    with contextlib.ExitStack() as stack:
        for name in WAYS_OUT:
            stack.enter_context(mock.patch(name, side_effect=PermissionError(name)))
        yield


def obstacle_in(error: BaseException) -> str:
    cause: Any = error
    while cause is not None:
        if isinstance(cause, ImportError) and cause.name and cause.name.split(".")[0] != "torch":
            return f"it needs the package {cause.name.split('.')[0]}"
        cause = cause.__cause__ or cause.__context__
    return f"importing it raises {type(error).__name__}"


def import_below(package: str) -> Dict[str, str]:
    """Imports a package and all that is in it. Gives the reason for each module that it leaves."""
    unimported = {}
    pending = [package]
    with confined():
        while pending:
            name = pending.pop(0)
            if SCRIPTS.fullmatch(name):
                unimported[name] = "it is a script or a test"
                continue
            try:
                module = importlib.import_module(name)
            except (Exception, SystemExit) as error:
                unimported[name] = obstacle_in(error)
                continue
            pending += submodules(name, module)
    return dict(sorted(unimported.items()))


def submodules(name: str, module: ModuleType) -> List[str]:
    folders = list(vars(module).get("__path__") or [])
    found = {entry[1] for entry in pkgutil.iter_modules(folders)}
    # A folder without __init__.py imports too.
    for folder in map(Path, folders):
        found.update(file.parent.name for file in folder.glob("*/*.py"))
    return [f"{name}.{inner}" for inner in sorted(found) if is_python(folders, inner)]


def is_python(folders: List[str], name: str) -> bool:
    """The shared libraries in torch/lib only look like extension modules."""
    return name.isidentifier() and not any(Path(folder).name == "lib" for folder in folders)


def imported() -> Dict[str, ModuleType]:
    """Also those that have no file: the parts of torch._C, and old names that a package keeps."""
    return {
        name: module
        for name, module in sorted(sys.modules.items())
        if name.split(".")[0] == "torch" and issubclass(type(module), ModuleType)
    }


def is_class(value: Any) -> bool:
    """Some of torch's objects answer for `__class__` as they like."""
    return issubclass(type(value), type)


def is_named_tuple(value: Any) -> bool:
    return is_class(value) and issubclass(value, tuple) and hasattr(value, "_make")


def is_listed(module: str, name: str, value: Any) -> bool:
    if name.startswith("__") or BUILD_SPECIFIC.fullmatch(name) or inspect.ismodule(value):
        return False
    # Older releases' operators and extension types do not say where they are from.
    if inspect.isbuiltin(value) and value.__module__ is None:
        return True
    if is_class(value) and module.startswith("torch._C"):
        return True
    # Type variables and aliases are in no pickle.
    is_annotation = type(value).__module__ == "typing" and not is_class(value)
    return not is_annotation and (belongs_to_torch(value) or belongs_to_torch(type(value)))


def globals_of(name: str, module: ModuleType) -> Dict[str, Any]:
    found = {}
    for key in sorted({*dir(module), *vars(module)}):
        with contextlib.suppress(Exception):
            value = getattr(module, key)
            if is_listed(name, key, value):
                found[key] = value
    return found


def namespaces() -> Dict[str, Dict[str, Any]]:
    with confined():
        return {name: globals_of(name, module) for name, module in imported().items()}


def definitions(spaces: Dict[str, Dict[str, Any]]) -> Dict[str, Any]:
    """The classes and functions that pickle can write, under the names that it gives them."""
    found = {}
    pending = [
        (f"{module}.{name}", value)
        for module, space in spaces.items()
        for name, value in space.items()
    ]
    for name, value in pending:
        if (is_class(value) or inspect.isfunction(value)) and full_name(value) == name:
            found[name] = value
            inner = vars(value).items() if is_class(value) else ()
            pending += [(f"{name}.{key}", item) for key, item in inner if is_class(item)]
    return dict(sorted(found.items()))


def aliases(spaces: Dict[str, Dict[str, Any]]) -> Dict[str, str]:
    """The other names of classes."""
    return {
        f"{module}.{name}": full_name(value)
        for module, space in spaces.items()
        for name, value in space.items()
        if is_class(value) and full_name(value) != f"{module}.{name}"
    }


def argument_counts(defined: Dict[str, Any]) -> Dict[str, Dict[str, int]]:
    """For named tuples, and the functions that torch's own pickles call."""
    found = {}
    for name, value in defined.items():
        is_tuple = is_named_tuple(value)
        if is_tuple or (inspect.isfunction(value) and REBUILDER.fullmatch(value.__name__)):
            spec = inspect.getfullargspec(inspect.unwrap(value.__new__ if is_tuple else value))
            most = len(spec.args) - is_tuple
            if not spec.varargs:
                found[name] = {"least": most - len(spec.defaults or ()), "most": most}
    return found
