"""What one object puts in a pickle, and what it cannot load without."""

import collections
import contextlib
import copy
import inspect
import re
from typing import Any, Dict, Iterator, List

from .release import belongs_to_torch, nn, optim, torch
from .samples import step_optimizer

NUMBERED = re.compile(r"\d+|.*_l\d+(_reverse)?")
TABLES = {"parameters": "_parameters", "buffers": "_buffers", "children": "_modules"}


def pickled_state(instance: Any) -> Any:
    """What loading hands to `__setstate__`, with the values of slots among the attributes."""
    reduced = instance.__reduce_ex__(2)
    # A subclass of Tensor passes its state as an argument.
    is_tensor = getattr(reduced[0], "__name__", "").startswith("_rebuild_from_type")
    state: Any = reduced[1][3] if is_tensor else next(iter(reduced[2:]), None)
    is_pair = isinstance(state, tuple) and len(state) == 2 and isinstance(state[1], dict)
    if is_pair and (state[0] is None or isinstance(state[0], dict)):
        return {**(state[0] or {}), **state[1]}
    return {} if state is None else state


def form_of(state: Any) -> str:
    if isinstance(state, (tuple, list)):
        return f"{len(state)} values"
    return "attributes" if isinstance(state, dict) else "one value"


def shorter_forms(cls: Any, state: Any) -> Iterator[str]:
    """The beginnings of a tuple from which `__setstate__` makes a whole object."""
    if isinstance(state, tuple) and inspect.isfunction(getattr(cls, "__setstate__", None)):
        for length in range(1, len(state)):
            with contextlib.suppress(Exception):
                loaded = cls.__new__(cls)
                loaded.__setstate__(state[:length])
                pickled_state(loaded)
                yield form_of(state[:length])


def restore(loaded: Any, state: Dict[str, Any]) -> None:
    if hasattr(type(loaded), "__setstate__"):
        loaded.__setstate__(state)
    else:
        vars(loaded).update(state)


def load_without(instance: Any, state: Dict[str, Any], key: str) -> str:
    """Loads as pickle would; the key ends up "supplied" or "missing", or the load is "broken"."""
    cls: Any = type(instance)
    rest = {name: value for name, value in state.items() if name != key}
    if issubclass(cls, torch.Tensor) or not hasattr(instance, "__dict__"):
        default = getattr(cls, key, None)
        return "missing" if default is None or inspect.ismemberdescriptor(default) else "supplied"
    try:
        loaded = cls.__new__(cls)
        restore(loaded, rest)
    except Exception:
        return "broken"
    with contextlib.suppress(Exception):
        # On half an object, __getattr__ can recurse without end.
        loaded.__getattribute__(key)
        return "supplied"
    return "missing"


def needs_option(optimizer: Any, option: str) -> bool:
    """Whether loading leaves a group without the option, and a step then fails for want of it."""
    # A pickle leaves out attributes that some steps need before they come to the options.
    state = copy.deepcopy(vars(optimizer))
    for group in state["param_groups"]:
        group.pop(option, None)
    loaded = object.__new__(type(optimizer))
    try:
        restore(loaded, state)
        step_optimizer(loaded)
    except Exception as error:
        return isinstance(error, KeyError) and error.args == (option,)
    return False


def describe(instance: Any) -> Dict[str, List[str]]:
    state = pickled_state(instance)
    facts = collections.defaultdict(
        list, forms=[form_of(state), *shorter_forms(type(instance), state)]
    )
    if not isinstance(state, dict):
        return facts
    facts["attributes"] = list(state)
    if isinstance(instance, nn.Module):
        for field, table in TABLES.items():
            facts[field] = [name for name in state.get(table, ()) if not NUMBERED.fullmatch(name)]
        # People take parameters out of their layers, to compute them from others.
        facts["members"] = [
            name
            for name in facts["buffers"] + facts["children"]
            if getattr(instance, name) is not None
        ]
    if isinstance(instance, optim.Optimizer):
        facts["options"] = [key for key in instance.param_groups[0] if key != "params"]
        facts["needed_options"] = [key for key in facts["options"] if needs_option(instance, key)]
        entries = [entry for entry in instance.state.values() if isinstance(entry, dict)]
        facts["state"] = [key for entry in entries for key in entry]
    for key in list(state):
        facts[load_without(instance, state, key)].append(key)
    return facts


def attribute_values(instance: Any) -> List[Any]:
    slots = [getattr(instance, name, None) for name in getattr(type(instance), "__slots__", ())]
    # A ScriptObject of an older release raises RuntimeError for what it lacks.
    with contextlib.suppress(AttributeError, RuntimeError):
        return [*instance.__dict__.values(), *slots]
    return slots


def parts(root: Any) -> Iterator[Any]:
    """The instances of torch's classes that an object holds, at any depth."""
    seen = {id(root)}
    pending = attribute_values(root)
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, (list, tuple)):
            pending += value
        elif belongs_to_torch(type(value)) and type(value) not in (torch.Tensor, nn.Parameter):
            pending += attribute_values(value)
            yield value
