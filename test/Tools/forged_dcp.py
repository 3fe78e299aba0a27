"""Writes distributed checkpoints of float32 without PyTorch, from chunks that a test chooses."""

import functools
import io
import math
import pickle
import pickletools
import struct
import sys
import zipfile
from pathlib import Path

PACKAGE = "torch.distributed.checkpoint"


def pushed(value):
    """The opcodes that push a plain value."""
    return pickletools.optimize(pickle.dumps(value, 2))[2:-1]


def named(name):
    return "c{}\n{}\n".format(*name.rsplit(".", 1)).encode()


def call(name, *arguments):
    return named(name) + b"(" + b"".join(arguments) + b"tR"


def table(pairs):
    return b"}(" + b"".join(key + value for key, value in pairs) + b"u"


def instance(name, **fields):
    state = table((text(key), value) for key, value in fields.items())
    return named(f"{PACKAGE}.{name}") + b")\x81" + state + b"b"


@functools.cache
def text(characters):
    return pushed(characters)


@functools.cache
def size(extents):
    return call("torch.Size", pushed(extents))


def integer(number):
    return b"\x8a\x08" + struct.pack("<q", number)


def archive(program, *records):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as made:
        for name, content in (
            ("data.pkl", b"\x80\x02" + program + b"."),
            *records,
            ("version", "3"),
        ):
            made.writestr(zipfile.ZipInfo(f"archive/{name}"), content)
    return file.getvalue()


def saved_tensor(shape, numbers):
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    storage = [text("storage"), named("torch.FloatStorage"), text("0"), text("cpu")]
    fields = [b"(" + b"".join(storage) + pushed(len(numbers)) + b"tQ"]
    fields += [*map(pushed, (0, shape, strides, False)), call("collections.OrderedDict")]
    content = struct.pack(f"<{len(numbers)}f", *numbers)
    return archive(call("torch._utils._rebuild_tensor_v2", *fields), ("data/0", content))


class Folder:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.described, self.paths, self.places, self.files = [], [], [], {}

    def store(self, key, file, content, **more):
        held = self.files.setdefault(file, bytearray())
        where = {"relative_path": text(file), "offset": integer(len(held))}
        self.places.append(
            instance("metadata.MetadataIndex", fqn=text(key), **more)
            + instance("filesystem._StorageInfo", **where, length=integer(len(content)))
        )
        held += content

    def describe(self, key, path, facts):
        self.described.append((text(key), facts))
        self.paths.append((text(key), pushed(path or (key,))))

    def tensor(self, key, shape, chunks, path=None):
        """A chunk is its file, its offsets, its sizes and what torch.save has made of it."""
        listed = []
        for file, offsets, sizes, content in chunks:
            self.store(key, file, content, offset=size(offsets))
            listed.append(
                instance("metadata.ChunkStorageMetadata", offsets=size(offsets), sizes=size(sizes))
            )
        state = b"(" + named("torch.float32") + b"NNNNt"
        facts = instance(
            "metadata.TensorStorageMetadata",
            properties=named(f"{PACKAGE}.metadata.TensorProperties") + b")\x81" + state + b"b",
            size=size(shape),
            chunks=b"](" + b"".join(listed) + b"e",
        )
        self.describe(key, path, facts)
        return self

    def value(self, key, value, file="__0_0.distcp", path=None):
        self.store(key, file, archive(pushed(value)))
        self.describe(key, path, instance("metadata.BytesStorageMetadata"))
        return self

    def save(self, index=".metadata"):
        for name, content in self.files.items():
            (self.path / name).write_bytes(content)
        root = instance(
            "metadata.Metadata",
            state_dict_metadata=table(self.described),
            planner_data=table(self.paths),
            storage_data=table((place, b"") for place in self.places),
        )
        (self.path / index).write_bytes(b"\x80\x02" + root + b".")
        return self.path


def many_ranks(path, ranks, tensors):
    """Every rank has one row of every tensor, filled with its number."""
    rows = [saved_tensor((1, 4), [rank] * 4) for rank in range(ranks)]
    chunks = [(f"__{rank}_0.distcp", (rank, 0), (1, 4), row) for rank, row in enumerate(rows)]
    folder = Folder(path)
    for number in range(tensors):
        folder.tensor(f"layer{number}.weight", (ranks, 4), chunks)
    return folder.save()


if __name__ == "__main__":
    many_ranks(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
