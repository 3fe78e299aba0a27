"""CPython loads the same objects from the output as from the input, for every opcode."""
# RUN: %python %s

import _compat_pickle
import copyreg
import io
import pickle
import pickletools
import struct
import unittest

from converting import ROUTES, refuse
from snapshots import assert_same


class Plain:
    class Inner:
        class Innermost:
            pass


class Made:
    def __init__(self, *arguments):
        self.initialised_with = arguments


class Keywords:
    def __new__(cls, *arguments, **keywords):
        made = super().__new__(cls)
        made.given = arguments, keywords
        return made


class Unpickler(pickle.Unpickler):
    def persistent_load(self, identity):
        return ["persistent", identity]


def load(data):
    return Unpickler(io.BytesIO(data), encoding="bytes").load()


def counted(opcode, width, payload):
    return opcode + len(payload).to_bytes(width, "little") + payload


copyreg.add_extension("__main__", "Plain", 200)
copyreg.add_extension("__main__", "Made", 60000)
copyreg.add_extension("__main__", "Keywords", 1 << 30)

TEXT = 'é€😀\ud800\0\n\\"'.encode(errors="surrogatepass")
EVERY_BYTE = bytes(range(256))
PROGRAMS = [
    b"(NI00\nI01\nI0\nI1\nI-7\nI9223372036854775807\nL0L\nL-9223372036854775809L\nL5\nl.",
    b"\x80\x02(\x88\x89K\xffM\xff\xffJ\x00\x00\x00\x80J\xff\xff\xff\x7f\x8a\x00\x8a\x01\xfft.",
    b"\x80\x02" + counted(b"\x8b", 4, EVERY_BYTE * 9) + b".",
    b"(F0.1\nF-0.0\nFinf\nF-inf\nFnan\nF5e-324\nF1e+22\nG" + struct.pack(">d", 1 / 3) + b"l.",
    b"(S'a\\n\\t\\x00\\xff\\101\\'\\\\'\nS\"it's\"\nS''\nU\x02\xc3\xa9Vplain\nl.",
    counted(b"T", 4, EVERY_BYTE * 2) + b".",
    b"V\xe9\\u20ac\\U0001f600\\ud800\\u005c\\u000a\\n\n.",
    b"\x80\x04(" + b"".join(counted(*form, TEXT) for form in [(b"\x8c", 1), (b"X", 4)]) + b"l.",
    b"\x80\x04" + counted(b"\x8d", 8, TEXT * 40) + b".",
    b"\x80\x03(C\x00C\x01\xff" + counted(b"B", 4, EVERY_BYTE) + b"l.",
    b"\x80\x05" + counted(b"\x8e", 8, EVERY_BYTE) + b"\x98.",
    b"\x80\x05" + counted(b"\x96", 8, EVERY_BYTE) + b".",
    b"\x80\x02()K\x01\x85K\x01K\x02\x86K\x01K\x02K\x03\x87(K\x01K\x02K\x03K\x04t(tl.",
    b"(]K\x01a(K\x02K\x03e}K\x01K\x02s(K\x03K\x04K\x01K\x05u(K\x01K\x02dl.",
    b"\x80\x04\x8f(K\x01K\x02\x90(K\x03\x90(K\x04K\x05\x91\x86.",
    b"](K\x00K\x01eK\x00K\x09s.",
    b"(]2K\x01aK\x070(K\x01]1(0l.",
    b"\x80\x04(]p7\n]q\x00]r\xff\xff\x0f\x00]\x94g7\nh\x00j\xff\xff\x0f\x00h\x03l.",
    b"(]q\x00]q\x00h\x00l.",
    b"\x80\x04" + counted(b"\x95", 8, b"]K\x01a") + counted(b"\x95", 8, b"K\x02a."),
    b"\x80\x02(\x82\xc8\x83\x60\xea\x84\x00\x00\x00\x40l.",
    b"(c__main__\nMade\n(K\x01tR(K\x02i__main__\nMade\n(c__main__\nMade\nK\x03o(i__main__\nMade\nl.",
    b"\x80\x02c__main__\nMade\nK\x01\x85\x81}Vx\nK\x02sb.",
    b"\x80\x04c__main__\nKeywords\nK\x01\x85}Vx\nK\x02s\x92.",
    b"\x80\x04\x8c\x08__main__\x8c\x15Plain.Inner.Innermost\x93)\x81.",
    b"(c__builtin__\nxrange\n(K\x03tRc__builtin__\nunicode\ncexceptions\nValueError\nl.",
    b"\x80\x03(cbuiltins\nrange\n(K\x03tRcbuiltins\nstr\ncbuiltins\nValueError\nl.",
    b"(Pname\nK\x01K\x02\x86Ql.",
]


class Opcodes(unittest.TestCase):
    def check(self, program):
        for route in ROUTES:
            with self.subTest(program=program[:80], route=route.__name__):
                output = route(program)
                assert_same(load(output), load(program))
                self.assertLessEqual(max(op.proto for op, _, _ in pickletools.genops(output)), 2)

    def test_programs(self):
        for program in PROGRAMS:
            self.check(program)

    def test_programs_hold_every_opcode(self):
        # pickletools decodes Python 2's quoted strings as ASCII.
        listable = [program.replace(b"\\xff", b"") for program in PROGRAMS]
        used = {op.name for program in listable for op, _, _ in pickletools.genops(program)}
        self.assertEqual({op.name for op in pickletools.opcodes} - used, {"NEXT_BUFFER"})

    def test_integers_around_every_width(self):
        powers = [1 << bits for bits in (7, 8, 15, 16, 31, 32, 63, 64, 127, 2039, 2040, 14000)]
        integers = [sign * n + step for n in powers for sign in (1, -1) for step in (-1, 0, 1)]
        for protocol in (0, 2):
            self.check(pickle.dumps(integers, protocol))

    def test_strings_that_start_like_other_files(self):
        self.check(b"\x80\x02]X\x01\x00\x00\x00{a.")  # safetensors
        self.check(b"\x80\x02" + counted(b"X", 4, b"mustard".rjust(256)) + b".")  # tar
        self.check(b"\x80\x02U\x04PTMF.")
        self.check(b"\x80\x02U\x0a" + (0x1950A86A20F9469CFC6C).to_bytes(10, "little") + b".")

    def test_text_at_the_edges_of_utf8(self):
        edges = [b"\xc2\x80", b"\xe0\xa0\x80", b"\xf0\x90\x80\x80", b"\xf4\x8f\xbf\xbf"]
        self.check(b"\x80\x02" + counted(b"X", 4, b"".join(edges) * 256) + b".")
        wrong = [b"\xc1\xbf", b"\xe0\x9f\xbf", b"\xf0\x8f\xbf\xbf", b"\xf4\x90\x80\x80"]
        for text in [*wrong, b"\x80", b"\xf5\x80\x80\x80", b"\xe1\x80a", b"\xc2\x80\x80"]:
            program = b"\x80\x02" + counted(b"X", 4, bytes(255) + text) + b"."
            self.assertRaises(UnicodeDecodeError, load, program)
            refuse(program, says="is not UTF-8")

    def test_out_of_band_buffer(self):
        program = pickle.dumps(pickle.PickleBuffer(b"abc"), 5, buffer_callback=[].append)
        refuse(program, says="out-of-band buffer")

    def test_modules_that_protocol_2_would_rename(self):
        for module in _compat_pickle.IMPORT_MAPPING:
            program = b"\x80\x03c" + module.encode() + b"\nName\n."
            refuse(program, says=f'the module "{module}" cannot be named in protocol 2')

    def test_malformed(self):
        for program, cause in [
            (b"h\x05.", "bad pickle at byte 2: memo slot 5 was never set"),
            (b"]j\xff\xff\xff\xff.", "memo slot 4294967295 was never set"),
            (b"a.", "the stack is empty"),
            (b"](q\x00.", "the stack is empty"),
            (b".", "the stack is empty"),
            (b"]K\x01e.", "there is no mark"),
            (b"}(K\x01u.", "a key has no value"),
            (b"K\x01K\x02a.", "1 cannot be changed"),
            (b"ca\nb\n]R.", "not a tuple"),
            (b"K\x01K\x02\x93.", "computed, not text"),
            (b"\xff.", "0xff is no opcode"),
            (b"\x80\x06N.", "protocol 6 is unknown"),
            (b"X\xff\xff\xff\xffabc.", "4294967295 bytes are needed"),
            (b"\x8e" + b"\xff" * 8 + b".", "cut short"),
            (b"\x95\xff\x00\x00\x00\x00\x00\x00\x00N.", "cut short"),
            (b"X\x02\x00\x00\x00\xc0\x80.", "is not UTF-8"),
            (counted(b"X", 4, bytes(1 << 20) + b"\xff") + b".", "is not UTF-8"),
            (counted(b"X", 4, bytes(255) + b"\xc3") + b".", "is not UTF-8"),
            (b"ca\xff\nb\n.", "is not UTF-8"),
            (b"c\nb\n.", "an empty name"),
            (b"ca\nb..c\n.", "an empty name"),
            (b"P\xe9\n.", "is not ASCII"),
            (b"\x82\x00.", "0 is no extension code"),
            (b"\x84\xff\xff\xff\xff.", "-1 is no extension code"),
            (b"I1L\n.", '"1L" is not an integer'),
            (b"L010L\n.", '"010" is not an integer'),
            (b"I1x\n.", '"1x" is not an integer'),
            (b"L" + b"9" * 4301 + b"L\n.", "is not an integer"),
            (b"F\n.", "is not a number"),
            (b"Sabc\n.", "not quoted"),
            (b"V\\u12\n.", "bad \\u escape"),
            (b"]", "cut short"),
        ]:
            with self.subTest(program[:40]):
                with self.assertRaises(Exception):  # noqa: B017 (CPython's errors are of many types)
                    load(b"\x80\x02" + program)
                refuse(b"\x80\x02" + program, says=cause)


unittest.main()
