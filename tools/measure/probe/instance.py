"""What one object puts in a pickle, and what it cannot load without."""

import contextlib
import copy
import re
from typing import Any, Dict, Iterator, List

from .release import belongs_to_torch, nn, optim
from .samples import step_optimizer

NUMBERED = re.compile(r"\d+|.*_l\d+(_reverse)?")
TABLES = {"parameters": "_parameters", "buffers": "_buffers", "children": "_modules"}


def pickled_state(instance: Any) -> Dict[str, Any]:
    reduced = instance.__reduce_ex__(2)
    return reduced[2] if len(reduced) > 2 and isinstance(reduced[2], dict) else {}


def load_without(cls: Any, state: Dict[str, Any], key: str) -> str:
    """Loads as pickle would; the key ends up "supplied" or "missing", or the load is "broken"."""
    loaded = cls.__new__(cls)
    rest = {name: value for name, value in state.items() if name != key}
    try:
        getattr(loaded, "__setstate__", vars(loaded).update)(rest)
    except Exception:
        return "broken"
    with contextlib.suppress(Exception):
        getattr(loaded, key)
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
        getattr(loaded, "__setstate__", vars(loaded).update)(state)
        step_optimizer(loaded)
    except Exception as error:
        return isinstance(error, KeyError) and error.args == (option,)
    return False


def describe(instance: Any) -> Dict[str, List[str]]:
    state = pickled_state(instance)
    facts = {"attributes": list(state), "supplied": [], "missing": [], "broken": []}
    if isinstance(instance, nn.Module):
        for field, table in TABLES.items():
            facts[field] = [name for name in state.get(table, ()) if not NUMBERED.fullmatch(name)]
    if isinstance(instance, optim.Optimizer):
        facts["options"] = [key for key in instance.param_groups[0] if key != "params"]
        facts["needed_options"] = [key for key in facts["options"] if needs_option(instance, key)]
        entries = [entry for entry in instance.state.values() if isinstance(entry, dict)]
        facts["state"] = [key for entry in entries for key in entry]
    for key in list(state):
        facts[load_without(type(instance), state, key)].append(key)
    return facts


def parts(root: Any) -> Iterator[Any]:
    """The instances of torch's classes that an object holds, at any depth."""
    seen = {id(root)}
    pending = list(vars(root).values())
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, (list, tuple)):
            pending += value
        elif belongs_to_torch(type(value)) and hasattr(value, "__dict__"):
            pending += vars(value).values()
            yield value
