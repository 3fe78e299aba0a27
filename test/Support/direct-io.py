# A checkpoint is read from a FUSE mount with direct_io, where a shared mapping fails.
#
# REQUIRES: mounts, fuse
# RUN: rm -rf %t && mkdir -p %t/bucket && cd %t
# RUN: unshare -rm %python %s %fixtures/2.13/state_dict.cnn.pth
import ctypes
import errno
import os
import struct
import subprocess
import sys
import threading
from pathlib import Path

CONTENT = Path(sys.argv[1]).read_bytes()
LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
ROOT, FILE, DIRECT_IO = 1, 2, 1


def attributes(node):
    mode = 0o40755 if node == ROOT else 0o100644
    return struct.pack("<6Q10I", node, len(CONTENT), 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def answer(opcode, node, body):
    """A file system in which every name is the one file."""
    if opcode == READ:
        offset, size = struct.unpack_from("<QI", body, 8)
        return CONTENT[offset : offset + size]
    return {
        INIT: struct.pack("<4I2H2I", 7, 23, 0, 0, 0, 0, 4096, 1) + bytes(36),
        LOOKUP: struct.pack("<4Q2I", FILE, 0, 60, 60, 0, 0) + attributes(FILE),
        GETATTR: struct.pack("<Q2I", 60, 0, 0) + attributes(node),
        OPEN: struct.pack("<Q2I", 0, DIRECT_IO, 0),
    }.get(opcode)


def serve(device):
    while request := os.read(device, 1 << 20):
        _, opcode, unique, node = struct.unpack_from("<IIQQ", request)
        if opcode not in (FORGET, INTERRUPT, BATCH_FORGET):
            body = answer(opcode, node, request[40:])
            status = -errno.ENOSYS if body is None else 0
            os.write(
                device, struct.pack("<IiQ", 16 + len(body or b""), status, unique) + (body or b"")
            )


device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
assert ctypes.CDLL(None).mount(b"bucket", b"bucket", b"fuse", 0, options) == 0
threading.Thread(target=serve, args=(device,), daemon=True).start()

shared = "import mmap; f = open('bucket/in.pth'); mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)"
assert (
    b"No such device" in subprocess.run([sys.executable, "-c", shared], capture_output=True).stderr
)
for name, path in (("mounted", "bucket/in.pth"), ("plain", sys.argv[1])):
    subprocess.run(["ckpt-opt", path, "--target=1.1", "-o", name], check=True)
assert Path("mounted").read_bytes() == Path("plain").read_bytes()
