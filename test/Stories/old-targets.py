"""A file for an old release has the container, globals and attributes of that release's own."""
# RUN: %python %s

import unittest

from converting import convert, fixture
from snapshots import snapshot
from standins import load

CASES = ("module.autoencoder", "module.tied-language-model", "module.LSTM-deep", "value.variable")


def attributes_by_module(module, path=""):
    if not module.steps or not isinstance(module.steps[0][1], dict):
        return {}
    ((_, state),) = module.steps
    found = {path: (type(module), set(state), set(state["_parameters"]), set(state["_buffers"]))}
    for name, child in state["_modules"].items():
        found.update(attributes_by_module(child, f"{path}.{name}"))
    return found


def outline(data):
    checkpoint = load(data)
    types = {row[0] for row in snapshot(checkpoint.root)[1:]}
    return checkpoint.container, types, attributes_by_module(checkpoint.root)


class OldTargets(unittest.TestCase):
    maxDiff = None

    def check(self, source, target, folder):
        for case in CASES:
            with self.subTest(case):
                own = outline(fixture(folder, case))
                self.assertNotEqual(outline(fixture(source, case)), own)
                self.assertEqual(outline(convert(fixture(source, case), f"--target={target}")), own)

    def test_0_4_to_0_3_1(self):
        self.check("0.4", "torch-0.3.1", "0.3")

    def test_0_1_12_to_0_1_10(self):
        self.check("0.1.12", "torch-0.1.10", "0.1.10")

    def test_0_1_12_to_0_1_9(self):
        self.check("0.1.12", "torch-0.1.9", "0.1.9")


unittest.main()
