"""Damages files at random."""

import io
import struct
import zipfile


def rezipped(data, method, change=lambda name, content: content):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", method) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file.getvalue()


def damaged(data, rng):
    data = bytearray(data)
    end = len(data.rstrip(b"\0"))
    for _ in range(rng.choice([1, 1, 3])):
        at, other = rng.randrange(end), rng.randrange(end)
        lie = struct.pack("<q", rng.choice([-1, 2**31 - 1, 2**32, 2**62]))[: rng.choice([4, 8])]
        piece = rng.choice([rng.randbytes(1), lie, b"\0", data[other : other + 9]])
        data[at : at + rng.choice([len(piece)] * 4 + [0, 20])] = piece
    return data
