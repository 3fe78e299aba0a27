# RUN: %python %s %t
"""Tracing gives each layer a class of its own, so there can be more than a checkpoint may name."""

import struct
import subprocess
import sys
import zipfile

LAYERS = 9000
STORAGE = b"(U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x01tQ"
TENSOR = b"ctorch._utils\n_rebuild_tensor_v2\n(" + STORAGE + b"K\x00K\x01\x85K\x01\x85\x89NtR"


def text(name):
    return b"X" + struct.pack("<I", len(name)) + name.encode()


def module(number, entries):
    name = f"c__torch__.___torch_mangle_{number}\nLayer\n".encode()
    return name + b")\x81}(" + entries + b"ub"


layers = b"".join(text(str(n)) + module(n, text("weight") + TENSOR) for n in range(LAYERS))
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    archive.writestr("a/data.pkl", b"\x80\x02" + module(LAYERS, layers) + b".")
    archive.writestr("a/constants.pkl", b"\x80\x02).")
    archive.writestr("a/data/0", struct.pack("<f", 2.5))
    archive.writestr("a/version", "3\n")
    for number in range(LAYERS + 1):
        code = 'class Layer(Module):\n  __parameters__ = ["weight", ]\n  __buffers__ = []\n'
        archive.writestr(f"a/code/__torch__/___torch_mangle_{number}.py", code)

printed = subprocess.check_output(["ckpt-opt", sys.argv[1], "--pass=state-dict"], text=True)
assert printed.count('.weight"') == LAYERS, printed[:200]
