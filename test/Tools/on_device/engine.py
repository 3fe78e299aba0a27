"""Talks to ckpt-aten itself."""

import os
import struct
import subprocess
import sys

import torch
from on_device.case import OPTIONS, OnDevice


class Slot(int):
    pass


class Type(str):
    pass


def encode(value):
    """As lib/Aten/Wire.h lays it down."""
    if isinstance(value, (list, tuple)):
        return struct.pack("=cq", b"l", len(value)) + b"".join(map(encode, value))
    if isinstance(value, str):
        tag = b"y" if isinstance(value, Type) else b"s"
        return struct.pack("=cq", tag, len(value.encode())) + value.encode()
    return struct.pack("=cq", b"r" if isinstance(value, Slot) else b"i", value)


def decode(stream):
    tag, word = stream.read(1), stream.read(8)
    (number,) = struct.unpack("=d" if tag == b"d" else "=q", word)
    if tag == b"e":
        raise RuntimeError(stream.read(number).decode())
    if tag == b"l":
        return [decode(stream) for _ in range(number)]
    return stream.read(number).decode() if tag == b"s" else number


class EngineTests(OnDevice):
    def setUp(self):
        super().setUp()
        self.engine = subprocess.Popen(
            os.environ["CKPT_ATEN"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.addCleanup(self.engine.communicate)
        self.slots = 0
        self.facts = self.read(self.call("start", OPTIONS.device))

    def call(self, operation, *arguments):
        self.slots += 1
        self.engine.stdin.write(encode([self.slots, operation, arguments]))
        return Slot(self.slots)

    def read(self, slot):
        self.call("read", slot)
        self.engine.stdin.flush()
        return decode(self.engine.stdout)[0]

    def send(self, tensor):
        data = bytes(tensor.contiguous().view(torch.uint8).flatten().tolist())
        path = self.folder / str(self.slots)
        path.write_bytes(b"odd" + data)
        floats = self.call("view.dtype", self.call("map", str(path), 3, len(data)), Type("float"))
        return self.call("reshape", floats, list(tensor.shape))

    def error_of(self, slot, expected):
        errors = self.call("abs", self.call("sub.Tensor", slot, self.send(expected.float())))
        return self.read(self.call("item", self.call("max", errors))) / expected.abs().max()

    def test_names_the_device(self):
        name = torch.cuda.get_device_name() if OPTIONS.device == "cuda" else "CPU"
        self.assertEqual(self.facts[1:], [torch.__version__, name])
        print(f"{name}, PyTorch {torch.__version__}", file=sys.stderr)

    def test_sees_one_bit(self):
        a = torch.randn(1000)
        b = a.clone()
        b.view(torch.int32)[999] ^= 1
        self.assertTrue(self.read(self.call("equal", self.send(a), self.send(a))))
        self.assertFalse(self.read(self.call("equal", self.send(a), self.send(b))))

    def test_goes_on_after_wrong_arguments(self):
        a = self.send(torch.ones(2, 3))
        with self.assertRaisesRegex(RuntimeError, "shapes cannot be multiplied"):
            self.read(self.call("mm", a, a))
        self.assertTrue(self.read(self.call("equal", a, a)))

    def test_stops_when_memory_runs_out(self):
        one = self.call("expand", self.send(torch.ones(1)), [1 << 50])
        self.call("read", self.call("contiguous", one))
        self.engine.stdin.flush()
        self.assertEqual(self.engine.stdout.read(1), b"")
        self.assertEqual(self.engine.wait(), 1)

    def test_keeps_all_of_float32(self):
        """TF32 would be off by 3e-4."""
        a, b = torch.randn(256, 256), torch.randn(256, 256)
        product = self.call("mm", self.send(a), self.send(b))
        self.assertLess(self.error_of(product, a.double() @ b.double()), 1e-5)
        images, filters = torch.randn(2, 64, 16, 16), torch.randn(64, 64, 3, 3)
        result = self.call("conv2d", self.send(images), self.send(filters))
        self.assertLess(
            self.error_of(result, torch.conv2d(images.double(), filters.double())), 1e-5
        )
