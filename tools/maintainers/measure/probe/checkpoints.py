"""Builds small checkpoints by hand, in encodings that the release itself may never write."""

import io
import pickle
import struct
import tarfile
import zipfile
from typing import Any, Dict, List, NamedTuple, Tuple

STREAM_MAGIC = 0x1950A86A20F9469CFC6C
STREAM_VERSION = 1001


class Global(NamedTuple):
    path: str


class Call(NamedTuple):
    path: str
    arguments: Tuple[Any, ...] = ()
    state: Any = None


class Storage(NamedTuple):
    path: str
    elements: int
    data: bytes


class Record(NamedTuple):
    """A tensor in the tar container's own table."""

    storage: Storage
    size: Tuple[int, ...]
    stride: Tuple[int, ...]


def join(*pickles: bytes) -> bytes:
    return b"".join(pickle.PROTO + b"\x02" + body + pickle.STOP for body in pickles)


class Encoder:
    """Turns a value into opcodes, and collects what its container must hold beside them."""

    def __init__(self, container: str) -> None:
        self.container = container
        self.external: List[Any] = []

    def key(self, value: Any) -> int:
        if value not in self.external:
            self.external.append(value)
        return self.external.index(value)

    def collected(self, kind: type) -> Dict[int, Any]:
        return {key: value for key, value in enumerate(self.external) if isinstance(value, kind)}

    def persistent_id(self, value: Any) -> Any:
        key = str(self.key(value))
        if self.container == "tar":
            return key
        fields = ("storage", Global(value.path), key, "cpu", value.elements)
        return fields if self.container == "zip" else (*fields, None)

    def encode(self, value: Any) -> bytes:
        if isinstance(value, Global):
            module, name = value.path.rsplit(".", 1)
            return pickle.GLOBAL + f"{module}\n{name}\n".encode()
        if isinstance(value, Call):
            call = self.encode(Global(value.path)) + self.encode(value.arguments) + pickle.REDUCE
            return call + self.encode(value.state) + pickle.BUILD if value.state else call
        if isinstance(value, Record):
            self.key(value.storage)
        if isinstance(value, (Storage, Record)):
            return self.encode(self.persistent_id(value)) + pickle.BINPERSID
        if isinstance(value, tuple):
            return pickle.MARK + b"".join(map(self.encode, value)) + pickle.TUPLE
        return pickle.dumps(value, 2)[2:-1]


def counted(storage: Storage) -> bytes:
    return struct.pack("<q", storage.elements) + storage.data


def tar_file(value: Any) -> bytes:
    encoder = Encoder("tar")
    encode = encoder.encode
    members = {"sys_info": join(encode({})), "pickle": join(encode(value))}
    storages, records = encoder.collected(Storage), encoder.collected(Record)
    members["storages"] = join(encode(len(storages)))
    for key, storage in storages.items():
        members["storages"] += join(encode((key, "cpu", Global(storage.path)))) + counted(storage)
    members["storages"] += join(encode([]))
    members["tensors"] = join(encode(len(records)))
    for key, (storage, size, stride) in records.items():
        tensor_class = Global(storage.path.replace("Storage", "Tensor"))
        members["tensors"] += join(encode((key, encoder.key(storage), tensor_class)))
        members["tensors"] += struct.pack(f"<{2 * len(size) + 2}q", len(size), *size, *stride, 0)
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return file.getvalue()


def stream_file(value: Any) -> bytes:
    encoder = Encoder("stream")
    pickles = list(map(encoder.encode, (STREAM_MAGIC, STREAM_VERSION, {}, value)))
    storages = encoder.collected(Storage)
    keys = encoder.encode([str(key) for key in storages])
    return join(*pickles, keys) + b"".join(map(counted, storages.values()))


def zip_file(value: Any) -> bytes:
    encoder = Encoder("zip")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", join(encoder.encode(value)))
        for key, storage in encoder.collected(Storage).items():
            archive.writestr(f"archive/data/{key}", storage.data)
        archive.writestr("archive/version", "3\n")
    return file.getvalue()


WRITERS = {"tar": tar_file, "stream": stream_file, "zip": zip_file}
