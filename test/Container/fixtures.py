"""Every fixture keeps its values and sharing, from file to file and through the text form."""
# RUN: %python %s

import unittest

from converting import FIXTURES, convert, through_printed_text, through_text
from snapshots import assert_same
from standins import load


class Fixtures(unittest.TestCase):
    def check(self, pattern, *routes):
        paths = sorted(FIXTURES.glob(pattern))
        self.assertTrue(paths)
        for path in paths:
            original = path.read_bytes()
            with self.subTest(path):
                for output in {route(original) for route in routes}:
                    assert_same(load(output), load(original))

    def test_file_to_file_and_through_text(self):
        self.check("*/*.pth", convert, through_text)

    def test_through_printed_text(self):
        self.check("*/value.*.pth", through_printed_text)
        self.check("*/*.tied-language-model.pth", through_printed_text)


unittest.main()
