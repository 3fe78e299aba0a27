"""Small files that stand for vast ones convert, or meet a limit, within the caps."""
# RUN: %python %s

import io
import pickle
import struct
import unittest
import zipfile

from capped import run_capped
from converting import on_disk

MANY = 50_000


def counted(opcode, payload):
    return opcode + struct.pack("<I", len(payload)) + payload


def text(characters):
    return counted(b"X", characters.encode())


def get(slot):
    return b"h" + bytes([slot])


def put(slot):
    return b"q" + bytes([slot])


def number(value):
    return b"\x8a\x08" + struct.pack("<q", value)


def zipped(program, method=zipfile.ZIP_STORED, elements=1, **records):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("a/data.pkl", b"\x80\x02" + program + b".")
        used = {"data/0": bytes(4 * elements)} if b"FloatStorage" in program else {}
        for name, content in {"version": "3", **used, **records}.items():
            archive.writestr("a/" + name, content)
    return file.getvalue()


def storage(count=1):
    fields = text("storage") + b"ctorch\nFloatStorage\n" + text("0") + text("cpu") + number(count)
    return b"(" + fields + b"tQ"


def tensor(size=1, stride=1, count=1):
    layout = b"K\0" + number(size) + b"\x85" + number(stride) + b"\x85"
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage(count) + layout + b"\x89NtR"


def module(children=b"", parameters=b""):
    tables = text("_parameters") + b"}(" + parameters + b"u" + text("_modules") + b"}("
    return b"cm\nNet\n)\x81}(" + tables + children + b"uub"


def doubling(first, double, levels=100):
    """Each level holds the one before it twice."""
    steps = b"".join(double(get(level)) + put(level + 1) for level in range(levels))
    return b"(" + first + put(0) + steps + b"1" + get(levels)


def repeated(shared, use):
    """A list that starts with `shared`, which fills the memo."""
    return b"(" + shared + use * MANY + b"l"


ONES = b"(" + b"K\1" * MANY
LONG = text("k" * MANY) + put(0)
LISTS = doubling(b"K\1", lambda inner: b"(" + inner * 2 + b"l", 40)
TUPLES = doubling(b"K\1", lambda inner: inner * 2 + b"\x86")
MODULES = doubling(
    module(parameters=text("w") + tensor()),
    lambda inner: module(text("a") + inner + text("b") + inner),
)
WIDE = b"}(" + b"".join(text(str(i)) + b"N" for i in range(MANY)) + b"u"
STREAM = pickle.dumps(0x1950A86A20F9469CFC6C, 2) + pickle.dumps(1001, 2) + b"N." + ONES + b"l.]."
GROUPS = b"(}" + put(0) + text("params") + ONES + b"ls" + get(0) * MANY + b"l"

HARMLESS = {
    "doubled lists": LISTS,
    "doubled tuples": TUPLES,
    "doubled modules": MODULES,
    "deep lists": b"]" * 4 * MANY + b"a" * (4 * MANY - 1),
    "deep tuples": b"N" + b"\x85" * 4 * MANY,
    "deep dicts": b"(" + text("k" * 100) + put(0) + b"}h\0" * MANY + tensor() + b"s" * MANY + b"l",
    "discarded values": b"]" * 4 * MANY + b"0" * (4 * MANY - 1),
    "open marks": b"(" * 4 * MANY + b"N",
    "a shared list": repeated(ONES + b"l" + put(0), b"h\0\x85"),
    "a shared string": repeated(LONG, get(0)),
    "a shared name": repeated(b"c" + b"m" * 1000 + b"\n" + b"n" * 1000 + b"\nq\0", get(0)),
}

BEYOND_A_LIMIT = [
    (b"}" + TUPLES + b"Ns", "the keys that it hashes expand beyond the limit"),
    (b"c__builtin__\nfrozenset\n(" + TUPLES + b"l\x85R", "the keys that it hashes"),
    (b"}N" + b"\x85" * MANY + b"Ns", "a key is nested deeper than the limit"),
    (repeated(LONG, b"}h\0Ns"), "the keys that it hashes"),
    (repeated(LONG, b"h\0h\0\x93"), "is longer than the limit of 1024 bytes"),
    (b"(" + b"".join(b"cm\nC%d\n" % i for i in range(MANY)) + b"l", "more classes and functions"),
    (repeated(ONES + b"tq\0ca\nb\nq\1", b"h\1h\0R"), "the arguments that its calls share"),
    (repeated(ONES + b"lq\0c__builtin__\nset\nq\1", b"h\1h\0\x85R"), "the arguments that its"),
    (LISTS + b"ctorch\nFloatTensor\n" + get(40) + b"\x85R", "the arguments that its calls share"),
    (
        repeated(
            counted(b"T", STREAM) + b"\x85q\0ctorch.storage\n_load_from_bytes\nq\1", b"h\1h\0R"
        ),
        "the arguments that its calls share",
    ),
    (repeated(WIDE + b"q\0ca\nb\nq\1", b"h\1)\x81h\0b"), "the attributes that its objects share"),
    (b"}(" + text("param_groups") + GROUPS + text("state") + b"}u", "the groups of its optimizers"),
    (
        repeated(b"(" + text("module") + b"ca\nb\n" + LONG + b"h\0tq\1", b"h\1Q"),
        "the sources of its classes",
    ),
]

COMMANDS = [
    ["ckpt-opt"],
    ["ckpt-opt", "--target=2.13", "--diff", "--dry-run"],
    ["ckpt-opt", "--target=safetensors", "--pass=state-dict", "--dry-run"],
    ["ckpt-info", "--target=1.9"],
    ["ckpt-info", "--tree", "--tensors"],
]


class Bombs(unittest.TestCase):
    def refused(self, data, cause, *flags):
        with self.subTest(cause), on_disk(data) as path:
            done, messages = run_capped("ckpt-opt", path, *flags, "--dry-run")
            self.assertFalse(done)
            self.assertIn(cause, messages)

    def test_depth_and_plain_sharing_have_no_limit(self):
        for name, program in HARMLESS.items():
            with self.subTest(name), on_disk(zipped(program)) as path:
                self.assertEqual(run_capped("ckpt-opt", path, "--dry-run", "--quiet"), (True, ""))
                for command in COMMANDS:
                    run_capped(*command, path)

    def test_sharing_that_loading_would_expand(self):
        for program, cause in BEYOND_A_LIMIT:
            self.refused(zipped(program), cause)

    def test_sharing_that_a_pass_would_expand(self):
        self.refused(zipped(MODULES), "more values than the limit", "--pass=state-dict")
        self.refused(zipped(HARMLESS["deep dicts"]), "the paths to its values", "--diff")
        numbers = b"c__builtin__\nxrange\nK\0" + number(1 << 25) + b"K\1\x87R"
        self.refused(zipped(numbers), "the elements that are computed", "--weights-only")
        names = b"".join(text(str(i)) + get(0) for i in range(MANY))
        views = b"}(" + text("w") + tensor(MANY, count=MANY) + put(0) + names + b"u"
        self.refused(zipped(views, elements=MANY), "would grow to", "--target=safetensors")

    def test_checkpoints_inside_checkpoints(self):
        def nested(depth, program=b"N"):
            for _ in range(depth):
                program = counted(b"B", zipped(program))
            return zipped(program)

        with on_disk(nested(4)) as path:
            self.assertTrue(run_capped("ckpt-opt", path, "--target=2.5", "--dry-run")[0])
        self.refused(nested(5), "checkpoints are nested more than 4 deep", "--target=2.5")
        for program, cause in BEYOND_A_LIMIT[:3]:
            self.refused(nested(1, program), cause, "--target=2.5")

    def test_text(self):
        saves = "".join(
            f"%{level + 1} = [{f'save<stream>(%{level}),' * 200}]\n" for level in range(4)
        )
        self.refused(f"ckir 1 %0 = 1 {saves} save<zip>(%4)", "the values that its saves share")
        zeros = "tensor<60000000xf32>([0], strides = (0), via = list)"
        self.refused(f"ckir 1 save<pickle>({zeros})", "the tensors that become lists")

    def test_deflate(self):
        for opcode in (b"]", b"N", b"("):
            program = b"(" + opcode * (16 << 20) + b"l"
            self.refused(zipped(program, zipfile.ZIP_DEFLATED), "its opcodes expand beyond")

    def test_sizes_that_deflate_could_reach(self):
        """A record is judged by the size that it declares, before any of it is inflated."""
        for size, cause in [(1 << 30, "its bytes expand beyond"), (3 << 30, "inflates beyond")]:
            data = bytearray(zipped(b"N", notes=bytes(size >> 10)))
            local, central = data.index(b"a/notes") - 30, data.rindex(b"a/notes") - 44
            for header in (local, central):
                struct.pack_into("<H", data, header + 8, zipfile.ZIP_DEFLATED)
                struct.pack_into("<I", data, header + 22, size)
            self.refused(data, cause)


unittest.main()
