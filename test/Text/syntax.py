"""Text that people write by hand means what the manual says, and its mistakes are located."""
# RUN: %python %s

import collections
import os
import pickle
import struct
import unittest
from unittest import mock

from converting import ROUTES, convert, fixture, on_disk, refuse, run
from snapshots import assert_same
from standins import load

SAMPLE = """// A comment comes first.
ckir 1
save<pickle>({  // And one comes last.
  plain = [none, true, -3, 1e-3, -inf, 18446744073709551616, bigint"\\x00\\x01",],
  "é\\n": ("a // b", b"\\xff", (), (1)),
  (1, 2): ordered {x = %later, y = %later},
})
%later = set [1, 2]
"""
SHARED = {1, 2}
MEANING = {
    "plain": [None, True, -3, 1e-3, -float("inf"), 1 << 64, 256],
    "é\n": ("a // b", b"\xff", (), (1,)),
    (1, 2): collections.OrderedDict(x=SHARED, y=SHARED),
}


def tensor_in(text):
    """The storage, offset, size and stride."""
    return load(convert(f"ckir 1 save<stream>({text})")).root.arguments[:4]


class Syntax(unittest.TestCase):
    def test_plain_data(self):
        assert_same(pickle.loads(convert(SAMPLE)), MEANING)

    def test_line_ends_and_byte_order_mark(self):
        for end in ("\n", "\r\n", "\r"):
            assert_same(pickle.loads(convert("\ufeff" + SAMPLE.replace("\n", end))), MEANING)
            refuse("\ufeff" + SAMPLE.replace("(1))", "(x))").replace("\n", end), says=": 5:35: ")

    def test_elements(self):
        for dtype, code, numbers in [
            ("f16", "e", [0.1, -65504.0, 6e-8]),
            ("f32", "f", [0.1, 1e-45, float("inf")]),
            ("f64", "d", [0.1, 5e-324, -0.0]),
            ("i8", "b", [-128, 0, 127]),
            ("i64", "q", [-(1 << 63), 0, (1 << 63) - 1]),
        ]:
            storage, *_ = tensor_in(f"tensor<3x{dtype}>({numbers})")
            self.assertEqual(storage.data, struct.pack(f"<3{code}", *numbers))

    def test_every_bit_of_an_element_is_printed(self):
        patterns = ["0100c07f", "0100807f", "0000c0ff", "00000080", "01000000", "ffff7f7f"]
        data = convert('ckir 1 save<stream>(tensor<1xf32>(base64"WFhYWA=="))')
        for bits in map(bytes.fromhex, patterns):
            for route in ROUTES:
                self.assertEqual(route(data.replace(b"XXXX", bits))[-4:], bits)

    def test_tensor_over_a_view(self):
        view = "storage<3xu8>(storage<4xu8>([0, 1, 2, 3]), offset = 1)"
        storage, offset, *_ = tensor_in(f"tensor<2xu8>({view}, offset = 1)")
        self.assertEqual(storage.data[offset:], b"\2\3")

    def test_tensors_at_every_depth(self):
        level = "[tensor<2x2xi8>([1, 2, 3, 4], strides = (1, 2)), "
        data = convert("ckir 1 save<zip>(" + level * 120 + "]" * 120 + ")")
        for route in ROUTES:
            assert_same(load(route(data)), load(data))

    def test_changed_input(self):
        with on_disk(fixture("1.1", "value.views")) as path:
            text = run(path, check=True).stdout
            refuse(text.replace(b", 96)", b", 97)"), says="not in the text's input file")
            path.write_bytes(path.read_bytes()[:-1] + b"?")
            refuse(text, says="it has changed")
            path.with_name("text").write_bytes(text)
            self.assertIn(b"but it has changed", run(path.with_name("text")).stderr)
        refuse(text.replace(b'"in"', b'"../in"'), says="changed or gone")

    def test_input_outside_the_folder(self):
        """The author of a text may know all of a file, and yet cannot make the text read it."""
        data = fixture("1.1", "value.views")
        with on_disk(data) as theirs, on_disk(data) as mine:
            author = {**os.environ, "XDG_CACHE_HOME": str(theirs.parent)}
            text = run(theirs, check=True, env=author).stdout
            with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(mine.parent)):
                for name in (mine, f"../{mine.parent.name}/in", "/dev/zero"):
                    refuse(text.replace(b'"in"', f'"{name}"'.encode()), says="outside the text's")
                beside = mine.with_name("text")
                for name in (mine, "in"):
                    beside.write_bytes(text.replace(b'"in"', f'"{name}"'.encode()))
                    self.assertEqual(run(beside, "-o", "-").stdout, convert(data))

    def test_mistakes(self):
        """The caret marks the place that the message must name."""
        for text, cause in [
            ("^nothing", 'unknown word "nothing"'),
            ("[1 ^2]", "expected ',' or ']'"),
            ("{1 ^2}", "expected ':'"),
            ("[%^a]", "%a is not defined"),
            ("[%a = 1, %^a = 2]", "%a is defined twice"),
            ("^1.2.3", '"1.2.3" is not a number'),
            ("@^name", "expected module.name"),
            ('^"open', "this string is never closed"),
            ('^"two\nlines"', "this string is not closed on its line"),
            ('^"\\q"', "unknown escape \\q"),
            ('^"\\xe9"', "this text is not UTF-8"),
            ("module ^1 {}", "expected a class"),
            ("[].add^[1]", "this value does not take .add"),
            ("tensor<2x^f33>([1, 2])", 'unknown element type "f33"'),
            ("tensor<1xu8>([^256])", '"256" is not a value of uint8'),
            ("tensor<1xi32>([^0.5])", '"0.5" is not a value of int32'),
            ("tensor<1xf16>([^1e6])", '"1e6" is not a value of float16'),
            ("tensor<1xu8>(^[1, 2])", "2 elements are given for a tensor of 1"),
            ('tensor<1xu8>(base64"^!")', "this is not base64"),
            ("tensor<1xu8>([1], ^colour = 1)", 'unknown option "colour"'),
            ("tensor<1xu8>([1], via = ^v9)", "expected one of list, record"),
            ("[" * 200 + "^[", "nested more than 200 deep"),
        ]:
            with self.subTest(text):
                source = "ckir 1\nsave<zip>(\n" + text.replace("^", "") + ")"
                refuse(source, says=f"error: 3:{text.index('^') + 1}: {cause}")
        refuse("ckir 2", says="1:6: this is version 2 of the text form")
        refuse("ckir 1\n", says="2:1: expected save<...>(...) at the end of the text")

    def test_impossible_graphs(self):
        for text, cause in [
            ("save<zip>({w = tensor<3xu8>([1, 2])})", "at w: tensor<3xu8> reaches outside"),
            ("save<zip>(storage<3xu8>([1, 2]))", "needs 3 bytes, but has 2"),
            ("save<zip>(tensor<f32>([1], via = v1))", "the encoding v1 cannot hold"),
            ("save<zip>(tensor<1xf32>([1], via = record))", "only a tar file"),
            ("save<zip>(parameter(1))", "a parameter holds 1, not a tensor"),
            ("save<zip>(%a = (1, %a))", "needed for its own construction"),
            ("save<zip>(1) save<zip>(2)", "only streams and plain pickles"),
        ]:
            with self.subTest(text):
                refuse("ckir 1 " + text, says=cause)


unittest.main()
