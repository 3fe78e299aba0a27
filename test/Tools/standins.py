"""Loads a checkpoint with the standard library alone; stand-ins record what the pickle does."""

import functools
import io
import pickle
import struct
import tarfile
import zipfile
from dataclasses import dataclass, field

MAGIC = 0x1950A86A20F9469CFC6C
ELEMENT_SIZES = dict(
    Byte=1, Char=1, Bool=1, Short=2, Half=2, BFloat16=2, Int=4, Float=4, Long=8, Double=8
)
REAL_MODULES = ("__builtin__", "builtins", "collections", "_codecs", "copy_reg")


class Called(type):
    def __call__(cls, *arguments):
        if cls.__name__ == "HalfStorage":  # The first releases to have it saved it as a list.
            (numbers,) = arguments
            return Storage(cls, "cpu", len(numbers), struct.pack(f"<{len(numbers)}e", *numbers))
        made = cls.__new__(cls, *arguments)
        made.called = True
        return made


class StandIn(metaclass=Called):
    def __new__(cls, *arguments):
        made = object.__new__(cls)
        made.called, made.arguments, made.steps = False, list(arguments), []
        return made

    def __setstate__(self, state):
        self.steps.append(("state", state))

    def __setitem__(self, key, value):
        self.steps.append(("item", key, value))

    def append(self, value):
        self.steps.append(("append", value))


@functools.cache
def stand_in(module, name):
    return Called(name, (StandIn,), {"__module__": module})


@dataclass(eq=False)
class Storage:
    kind: type
    device: str
    count: int
    data: bytes = b""

    def read(self, file):
        (self.count,) = struct.unpack("<q", file.read(8))
        self.data = file.read(self.count * ELEMENT_SIZES[self.kind.__name__[: -len("Storage")]])
        return self


@dataclass(eq=False)
class Checkpoint:
    container: str
    root: object = None
    sources: dict = field(default_factory=dict)


class Unpickler(pickle.Unpickler):
    """Python 2's strings come as bytes, and so differ from its `unicode`."""

    def __init__(self, file, resolve=None):
        super().__init__(file, encoding="bytes")
        self.resolve = resolve

    def find_class(self, module, name):
        if module in REAL_MODULES:
            return super().find_class(module, name)
        return stand_in(module, name)

    def persistent_load(self, identity):
        return self.resolve(identity)


def unpickle(file, resolve=None):
    return Unpickler(file, resolve).load()


def keep_source(checkpoint, cls, file, source):
    checkpoint.sources[cls] = [file, source]
    return cls


def resolver(checkpoint, storages):
    views = {}

    def resolve(identity):
        if identity[0] in ("module", b"module"):
            return keep_source(checkpoint, *identity[1:])
        assert len(identity) == (5 if checkpoint.container == "zip" else 6)
        kind, key, device, count, *view = identity[1:]
        storage = storages.setdefault(key, Storage(kind, device, count))
        if view and view[0]:
            return views.setdefault(view[0][0], [storage, *view[0][1:]])
        return storage

    return resolve


def load_zip(data):
    archive, checkpoint, storages = zipfile.ZipFile(io.BytesIO(data)), Checkpoint("zip"), {}
    folder = archive.namelist()[0].split("/")[0]
    assert int(archive.read(f"{folder}/version")) == 3
    program = io.BytesIO(archive.read(f"{folder}/data.pkl"))
    checkpoint.root = unpickle(program, resolver(checkpoint, storages))
    for key, storage in storages.items():
        storage.data = archive.read(f"{folder}/data/{key}")
    return checkpoint


def load_stream_or_pickle(file):
    first = unpickle(file)
    if type(first) is not int or first != MAGIC:
        return Checkpoint("pickle", first)
    assert unpickle(file) == 1001
    unpickle(file)
    checkpoint, storages = Checkpoint("stream"), {}
    checkpoint.root = unpickle(file, resolver(checkpoint, storages))
    for key in unpickle(file):
        storages[key].read(file)
    return checkpoint


def load_tar(data):
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        members = {m.name: io.BytesIO(archive.extractfile(m).read()) for m in archive}
    assert list(members) == ["sys_info", "pickle", "tensors", "storages"]
    checkpoint, objects, file = Checkpoint("tar"), {}, members["storages"]
    for _ in range(unpickle(file)):
        key, device, kind = unpickle(file)
        objects[key] = Storage(kind, device, 0).read(file)
    for key, base, offset, count in unpickle(file):
        objects[key] = [objects[base], offset, count]
    file = members["tensors"]
    for _ in range(unpickle(file)):
        key, storage, kind = unpickle(file)
        (rank,) = struct.unpack("<i4x", file.read(8))
        numbers = struct.unpack(f"<{2 * rank + 1}q", file.read(16 * rank + 8))
        # A tensor without a storage loads as one with an empty storage does.
        empty = Storage(stand_in("torch", kind.__name__.replace("Tensor", "Storage")), "cpu", 0)
        objects[key] = kind(objects.get(storage, empty), *numbers)

    def resolve(identity):
        if isinstance(identity, tuple):
            return keep_source(checkpoint, *identity)
        return objects[int(identity)]

    checkpoint.root = unpickle(members["pickle"], resolve)
    return checkpoint


def load_all(data):
    """Every save of a file."""
    if data.startswith(b"PK"):
        return [load_zip(data)]
    if data[257:262] == b"ustar":
        return [load_tar(data)]
    file, saves = io.BytesIO(data), []
    while file.tell() < len(data):
        saves.append(load_stream_or_pickle(file))
    return saves


def load(data):
    (checkpoint,) = load_all(data)
    return checkpoint
