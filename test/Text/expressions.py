"""Edited tensor data is printed as its expression, which reads back as the same bytes."""
# RUN: %python %s

import base64
import struct
import unittest

from converting import convert, on_disk, refuse, run
from standins import load

NUMBERS = list(range(1000, 1024))
SOURCE = f"ckir 1 save<zip>(state_dict {{w = tensor<4x6xf32>({NUMBERS})}})"


def stored(data, shape="4xi16"):
    text = f"ckir 1 save<stream>(tensor<{shape}>({data}))"
    return load(convert(text)).root.arguments[0].data


class Expressions(unittest.TestCase):
    def edited(self, statements):
        """The printed text, the text that stands alone, and a check that both are the result."""
        with on_disk(convert(SOURCE)) as path:
            rules, alone = path.with_name("edit.rules"), path.with_name("alone.ckir")
            rules.write_text(f"pass edit {{\n{statements}\n}}")
            flag = f"--rules={rules}"
            printed = run(path, flag, check=True).stdout
            run(path, flag, "--emit=ckir", "-o", alone, check=True)
            expected = convert(path.read_bytes(), flag)
            self.assertEqual(convert(printed), expected)
            path.unlink()
            self.assertEqual(convert(alone.read_bytes()), expected)
            return printed.decode(), alone.read_text()

    def test_edits_are_printed(self):
        printed, alone = self.edited('reshape key "w" "a b -> b a"\ncast key "w" to "f16"')
        self.assertRegex(
            printed, r'cast<6x4xf16>\(view<6x4xf32>\(input\(\d+, 96, crc = \d+, name = "'
        )
        self.assertNotIn("base64", printed)
        self.assertRegex(alone, r'cast<6x4xf16>\(view<6x4xf32>\(base64"[^"]*", strides = \(1, 6\)')

    def test_shared_data_is_printed_once(self):
        printed, _ = self.edited('split key "w" "a (2 b) -> 2 a b" -> "x", "y"')
        self.assertEqual(printed.count("#1 = input("), 1)
        self.assertIn("view<1x4x3xf32>(#1, offset = 3, ", printed)

    def test_a_text_that_stands_alone_holds_no_removed_element(self):
        _, alone = self.edited('split key "w" "(2 a) b -> 2 a b" -> "x", "y"\ndrop key "y"')
        kept = base64.b64encode(struct.pack("<12f", *NUMBERS[:12])).decode()
        self.assertIn(f'tensor<2x6xf32>(base64"{kept}")', alone)

    def test_a_full_tensor_takes_no_room(self):
        with on_disk(convert(SOURCE)) as path:
            rules = path.with_name("edit.rules")
            rules.write_text('pass p { match dict d add d.big = full((32000, 4096), 0.5, "f32") }')
            printed = run(path, f"--rules={rules}", check=True).stdout
        self.assertIn(b"view<32000x4096xf32>([0.5], strides = (0, 0))", printed)

    def test_by_hand(self):
        for data, numbers in [
            ("view<2x2xi16>([1, 2, 3, 4, 5], offset = 1, strides = (1, 2))", [2, 4, 3, 5]),
            ("concat<4xi16>(#a = view<2xi16>([1, 2]), #a)", [1, 2, 1, 2]),
            ("cast<4xi16>(view<4xf32>([1.9, -2.9, 3, 4]))", [1, -2, 3, 4]),
            ("swap([1, 2, 3, 4], 2)", [256, 512, 768, 1024]),
        ]:
            self.assertEqual(stored(data), struct.pack("<4h", *numbers))

    def test_mistakes(self):
        deep = "view<1xu8>(" * 300 + "[1]" + ")" * 300
        for data, message in [
            ("view<4xu8>([1, 2, 3])", "reads element 3 of 3"),
            ("view<2x2xu8>([1, 2, 3, 4], strides = (1))", "a stride for each dimension"),
            ("view<4xu8>([1, 2, 3, 4], step = 1)", 'takes no option "step"'),
            ("view<4x4611686018427387904xu8>([1], strides = (0, 0))", "overflows"),
            ("view<99999999999xu8>([1], strides = (0))", "beyond the limit"),
            ("cast<4xu8>([1, 2, 3, 4])", "one input of its own shape"),
            ('cast<1xu8>(view<1xc32>(base64"AAAAAA=="))', "complex32 cannot be cast"),
            ("concat<4xu8>(view<2xu8>([1, 2]))", "2 elements are given for a concat of 4"),
            ("concat<2xu8>(view<2xi8>([1, 2]))", "must be of uint8"),
            ("swap([1, 2, 3], 2)", "3 bytes do not make words of 2"),
            ("#a", "#a is not defined"),
            (deep, "nested more than 200 deep"),
        ]:
            refuse(f"ckir 1 save<zip>(tensor<4xu8>({data}))", says=message)


unittest.main()
