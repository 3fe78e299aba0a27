"""Flattens a graph of Python objects, so that equal values with equal sharing compare equal."""

import struct
from collections import deque

ATOMS = (type(None), bool, int, str, bytes, range)


def snapshot(root):
    """One row an object, in the order of discovery; rows refer to each other by number."""
    numbers, pending, alive, rows = {}, deque(), [], []

    def refer(value):
        if type(value) in ATOMS or (type(value) is tuple and not value):
            return (type(value).__name__, value)
        if type(value) is float:
            return ("float", struct.pack("d", value))
        if callable(value) and hasattr(value, "__qualname__"):
            return ("global", value.__module__, value.__qualname__)
        if id(value) not in numbers:
            numbers[id(value)] = len(numbers)
            alive.append(value)
            pending.append(value)
        return numbers[id(value)]

    rows.append(refer(root))
    while pending:
        value = pending.popleft()
        rows.append((refer(type(value)), [refer(part) for part in parts_of(value)]))
    return rows


def parts_of(value):
    if isinstance(value, dict):
        yield from (part for item in value.items() for part in item)
    elif isinstance(value, (set, frozenset)):
        # Sets have no order, so an object in one must have a `label` to be sorted by.
        yield from sorted(value, key=lambda element: repr(getattr(element, "label", element)))
    elif isinstance(value, (list, tuple, deque, bytearray)):
        yield from value
    elif not hasattr(value, "__dict__") and not hasattr(value, "__slots__"):
        yield repr(value)
    for name in getattr(value, "__slots__", ()):
        yield getattr(value, name, "unset")
    yield from (part for item in getattr(value, "__dict__", {}).items() for part in item)


def assert_same(got, expected):
    got, expected = snapshot(got), snapshot(expected)
    for row, (a, b) in enumerate(zip(got, expected)):  # noqa: B905 (3.8 has no `strict`)
        assert a == b, f"object {row} is {str(a)[:500]}, expected {str(b)[:500]}"
    assert len(got) == len(expected)
