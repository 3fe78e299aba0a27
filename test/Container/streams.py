"""Streams and plain pickles: one after another, and one inside another."""
# RUN: %python %s

import io
import pickle
import pickletools
import struct
import unittest

from converting import ROUTES, convert, fixture, on_disk, refuse, run
from snapshots import assert_same
from standins import MAGIC, load, load_all

STREAM = fixture("1.1", "value.views")


def storage_id(count=3, view=b"N", kind=b"Byte"):
    return b"(Vstorage\nctorch\n%bStorage\nVk\nVcpu\nI%d\n%btQ" % (kind, count, view)


def stream(program, keys=("k",), payload=b"\3\0\0\0\0\0\0\0abc", protocol=2):
    heading = b"".join(pickle.dumps(value, protocol) for value in (MAGIC, 1001, {}))
    return heading + program + b"." + pickle.dumps(list(keys), protocol) + payload


def tensor(offset, shape, strides):
    layout = b"".join(pickle.dumps(part, 2)[2:-1] for part in (offset, shape, strides))
    return stream(b"ctorch._utils\n_rebuild_tensor\n(" + storage_id() + layout + b"tR")


def from_bytes(content):
    return (
        b"\x80\x03ctorch.storage\n_load_from_bytes\n" + pickle.dumps(content, 3)[2:-1] + b"\x85R."
    )


class Streams(unittest.TestCase):
    def test_every_protocol(self):
        for protocol in range(6):
            self.assertEqual(
                load(convert(stream(storage_id(), protocol=protocol))).root.data, b"abc"
            )

    def test_storage_views(self):
        view = storage_id(view=b"(Vv\nI1\nI2\nt")
        data = stream(b"(" + view + storage_id() + view + b"l")
        for route in ROUTES:
            assert_same(load(route(data)), load(data))

    def test_several_saves(self):
        data = STREAM + pickle.dumps({"epoch": 3}, 0) + fixture("0.3", "module.Linear")
        for route in ROUTES:
            assert_same(load_all(route(data)), load_all(data))
        containers = [save.container for save in load_all(convert(data, "--target=2.13"))]
        self.assertEqual(containers, ["stream", "pickle", "stream"])
        refuse(data, "--target=0.1.9", says="cannot load several saves from one file")
        refuse(STREAM + fixture("2.13", "value.views"), says="a zip archive follows")
        refuse(STREAM + STREAM[:-1], says="cut short")

    def test_trailing_bytes(self):
        for route in ROUTES:
            self.assertEqual(route(STREAM + b"U\1x\n"), convert(STREAM) + b"U\1x\n")

    def test_storage_in_a_plain_pickle(self):
        for route in ROUTES:
            call = load(route(from_bytes(stream(storage_id())))).root
            self.assertEqual(type(call).__name__, "_load_from_bytes")
            self.assertEqual(load(call.arguments[0]).root.data, b"abc")
        refuse(from_bytes(stream(storage_id())[:-1]), says="nested in _load_from_bytes")

    def test_checkpoint_in_a_bytes_value(self):
        data = pickle.dumps({"blob": fixture("2.13", "value.views")})
        self.assertEqual(pickle.loads(convert(data)), pickle.loads(data))
        assert_same(load(pickle.loads(convert(data, "--target=1.1"))["blob"]), load(STREAM))

    def test_checkpoint_in_an_array_keeps_its_length(self):
        content = pickle.dumps(STREAM, 3)[2:-1]
        data = b"\x80\x03cnumpy.core.multiarray\n_reconstruct\n)R(NNNN" + content + b"tb."
        assert_same(load(convert(data, "--target=2.13")), load(data))

    def test_nesting_is_limited(self):
        data = stream(storage_id())
        for _ in range(5):
            data = from_bytes(data)
        refuse(data, says="nested more than 4 deep")
        refuse("ckir 1 save<pickle>(%a = save<pickle>([%a]))", says="nested more than 4 deep")

    def test_class_source_from_python_2(self):
        def saved(source):
            return stream(b"(U\6moduleca\nB\nU\4a.pyU%c%btQ" % (len(source), source), [], b"")

        # Before 1.6, Python 3 decodes such strings as ASCII.
        output = load(convert(saved("# é".encode()), "--target=1.1"))
        self.assertEqual(list(output.sources.values()), [["a.py", "# é"]])
        self.assertEqual(load(convert(saved(b"# \xe9"), "--target=1.1")).sources, {})

    def test_content_decides_and_not_the_name(self):
        for release, container in [("0.1.9", "tar"), ("1.1", "stream"), ("2.13", "zip")]:
            for name in ("a.pth.tar", "a.zip", "a.ckir", "a.pkl", "ä b"):
                with on_disk(fixture(release, "value.views"), name) as path:
                    self.assertEqual(load(run(path, "-o", "-").stdout).container, container)

    def test_same_input_gives_same_bytes(self):
        data = fixture("0.2-py2", "module.autoencoder")
        for flag in ("--target=0.1.9", "--target=1.1", "--target=2.13", "--emit=ckir"):
            with on_disk(data, "another name") as path:
                self.assertEqual(run(path, flag, "-o", "-").stdout, convert(data, flag))

    def test_every_pickle_is_of_protocol_2(self):
        file = io.BytesIO(convert(stream(storage_id(), protocol=5)))
        for _ in range(5):
            self.assertEqual(max(op.proto for op, _, _ in pickletools.genops(file)), 2)

    def test_damage(self):
        huge = 1 << 40
        for data, cause in [
            (stream(storage_id(4)), "it has 3 elements at byte"),
            (stream(storage_id(huge), payload=struct.pack("<q", huge)), "cut short"),
            (stream(storage_id(-1)), "malformed storage id"),
            (stream(storage_id(), keys=[]), 'storage "k" has no data'),
            (stream(storage_id(), keys=["k", "k"]), "listed twice"),
            (stream(storage_id(), keys=["other"]), "the pickle does not use it"),
            (stream(storage_id() + storage_id(kind=b"Char")), "declared twice"),
            (stream(storage_id(kind=b"Odd")), "unknown storage class torch.OddStorage"),
            (stream(storage_id(view=b"(Vv\nI2\nI2\nt")), "reaches outside its storage of 3"),
            (stream(b"Pmine\n"), 'unknown persistent id "mine"'),
            (STREAM.replace(b"M\xe9\x03", b"M\xea\x03", 1), "version is 1002, not 1001"),
            (tensor(1, (3,), (1,)), "reaches outside its storage: it reads element 3 of 3"),
            (tensor(0, (5,), (1 << 62,)), "reaches outside its storage"),
            (tensor(2, (3,), (-1,)), "negative size, stride or offset"),
            (tensor(0, (huge, huge), (0, 0)), "overflows"),
            (tensor(0, (1, 1), (1,)), "2 sizes but 1 strides"),
            (tensor(0, (1,) * 65, (1,) * 65), "the limit is 64"),
            (tensor(0.5, (1,), (1,)), "malformed offset"),
        ]:
            with self.subTest(cause):
                refuse(data, says=cause)


unittest.main()
