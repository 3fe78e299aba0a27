"""Objects come back with their sharing, their cycles, and the order in which they were filled."""
# RUN: %python %s

import collections
import datetime
import decimal
import enum
import fractions
import io
import pickle
import random
import unittest

from converting import ROUTES, convert, through_text
from snapshots import assert_same

PROTOCOLS = range(6)


def progress(value):
    """How far the unpickler has come with a value."""
    if isinstance(value, tuple):
        return [progress(part) for part in value]
    if isinstance(value, (list, dict, set, collections.deque)):
        return len(value)
    return len(getattr(value, "__dict__", ()))


class Plain:
    pass


class Slots:
    __slots__ = ("first", "second")

    def __getstate__(self):
        return None, {name: getattr(self, name) for name in self.__slots__ if hasattr(self, name)}


class Witness:
    """Records what its `__setstate__` saw."""

    def __setstate__(self, state):
        self.__dict__.update(state, saw=[progress(value) for value in state.values()])


class Wrapper:
    """Takes its content as an argument, and records what its constructor saw."""

    def __init__(self, content):
        self.content, self.saw = content, progress(content)

    def __reduce__(self):
        return Wrapper, (self.content,)


class KeepsArguments(Wrapper):
    """The tuple of arguments is itself a part of the graph."""

    def __init__(self, content):
        super().__init__(content)
        self.arguments = (content,)

    def __reduce__(self):
        return KeepsArguments, self.arguments


def set_state(target, state):
    Witness.__setstate__(target, state)


class HasSetter:
    def __reduce__(self):
        return HasSetter, (), dict(vars(self)), None, None, set_state


class OwnNew:
    """Protocols 0 and 1 pass over `__new__`; the later ones call it."""

    def __new__(cls):
        made = super().__new__(cls)
        made.was_called = True
        return made

    def __getstate__(self):
        return {"state": 1}


class Items(list):
    pass


class Entries(dict):
    pass


class Colour(enum.Enum):
    RED = 1


Pair = collections.namedtuple("Pair", "left right")


def atom(rng):
    return rng.choice(
        [
            None,
            rng.random() < 0.5,
            rng.randrange(-300, 300),
            rng.getrandbits(rng.randrange(1, 200)) * rng.choice([1, -1]),
            rng.gauss(0, 1e10),
            rng.choice(["", "none", "a b", 'é\n"\\', "😀", "// x", "x" * 200]),
            rng.randbytes(rng.choice([0, 3, 200])),
            Plain,
            (),
        ]
    )


def random_graph(rng):
    """Makes the objects first, the immutable from earlier ones, and then links them at random."""
    mutable = [list, dict, set, Plain, Slots, Witness, HasSetter, collections.OrderedDict]
    mutable += [collections.deque, Items, Entries]
    nodes, members = [], []

    def pick():
        return rng.choice(nodes) if nodes and rng.random() < 0.7 else atom(rng)

    def member():
        return rng.choice(members) if members and rng.random() < 0.7 else rng.randrange(9)

    immutable = [
        lambda: tuple(pick() for _ in range(rng.randrange(1, 6))),
        lambda: frozenset(member() for _ in range(rng.randrange(1, 4))),
        lambda: Wrapper(pick()),
        lambda: KeepsArguments(pick()),
        lambda: Pair(pick(), pick()),
    ]
    for label in range(rng.randrange(1, 14)):
        nodes.append(rng.choice(mutable + immutable)())
        if isinstance(nodes[-1], (Plain, Witness)):
            nodes[-1].label = f"object {label}"
            members.append(nodes[-1])
    for node in nodes:
        for name in rng.sample(Slots.__slots__, rng.randrange(3)):
            if isinstance(node, (list, collections.deque)):
                node.append(pick())
            elif isinstance(node, dict):
                node[rng.choice([name, member(), (1, member())])] = pick()
            elif isinstance(node, set):
                node.add(member())
            elif isinstance(node, (Plain, Slots, Witness, HasSetter)):
                setattr(node, name, pick())
    return rng.sample(nodes, len(nodes))


class Graphs(unittest.TestCase):
    def check(self, program, routes=ROUTES):
        for route in routes:
            with self.subTest(route=route.__name__):
                assert_same(pickle.loads(route(program)), pickle.loads(program))

    def check_value(self, value):
        for protocol in PROTOCOLS:
            with self.subTest(protocol=protocol):
                self.check(pickle.dumps(value, protocol), [convert, through_text])

    def test_random_graphs(self):
        for protocol in PROTOCOLS:
            programs = {}
            for seed in range(400):
                try:
                    program = pickle.dumps(random_graph(random.Random(seed)), protocol)
                    programs[seed] = program, pickle.loads(program)
                except RecursionError:  # Not every cycle can be pickled.
                    pass
            self.assertGreater(len(programs), 300)
            for route in (convert, through_text):
                output = io.BytesIO(route(b"".join(p for p, _ in programs.values())))
                for seed, (_, expected) in programs.items():
                    with self.subTest(protocol=protocol, seed=seed, route=route.__name__):
                        assert_same(pickle.load(output), expected)

    def test_library_types(self):
        self.check_value(
            [
                datetime.datetime(2017, 3, 9, 1, 2, 3, 400000),
                decimal.Decimal("1.10"),
                fractions.Fraction(1, 3),
                1 - 2j,
                bytearray(b"\xff\0"),
                range(1, 9, 2),
                slice(1, None),
                collections.Counter("abb"),
                collections.defaultdict(list, a=[1]),
                ValueError("why"),
                {Colour.RED.name: Colour.RED.value, "class": Colour},
                OwnNew(),
            ]
        )

    def test_cycle_through_a_tuple(self):
        for size in (1, 5):
            cycle = ([],) * size
            cycle[0].append(cycle)
            self.check_value(cycle)

    def test_cycle_through_a_set(self):
        for kind in (set, frozenset):
            member = Witness()
            member.owner = kind([member])
            self.check_value(member.owner)

    def test_cycle_through_arguments(self):
        for kind in (Wrapper, KeepsArguments):
            cycle = kind([])
            cycle.content.append(cycle)
            self.check_value(cycle)

    def test_state_sees_finished_batches_alone(self):
        """CPython fills a container a thousand items at a time."""
        items, entries, members = [0] * 2500, dict.fromkeys(range(2500)), set(range(1500))
        witnesses = [Witness() for _ in range(3)]
        for witness, owner in zip(witnesses, (items, entries, members), strict=True):
            witness.owner = owner
        items[1200], entries[2200] = witnesses[:2]
        members.add(witnesses[2])
        self.assertEqual(pickle.loads(pickle.dumps(items))[1200].saw, [1000])
        self.check_value([items, entries, members])

    def test_changes_after_use(self):
        witness = b"c__main__\nWitness\n)\x81}Vseen\nh\x00sb"
        self.check(b"\x80\x02(]q\x00" + witness + b"h\x00K\x01a0" + witness + b"l.")
        self.check(b"\x80\x02}q\x000(" + witness + b"h\x00K\x01K\x02s" + witness + b"t.")
        self.check(b"\x80\x04(\x8fq\x00" + witness + b"h\x00(K\x01\x90" + witness + b"l.")

    def test_deep_graphs(self):
        depth = 30000
        self.check(b"\x80\x02" + b"]" * depth + b"a" * (depth - 1) + b".")
        self.check(b"\x80\x02N" + b"\x85" * depth + b".", [convert])


unittest.main()
