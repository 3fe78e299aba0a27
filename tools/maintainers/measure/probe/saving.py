"""What torch.save writes, read off the opcodes of small files."""

import io
import pickletools
import tarfile
import zipfile
from typing import Any, List

from .release import nn, save, torch

PICKLES_BEFORE_STREAM_OBJECT = 3


def container() -> str:
    file = save(None)
    if file.startswith(b"PK\x03\x04"):
        return "zip"
    return "stream" if file.startswith(b"\x80") else "tar"


def opcodes(value: Any) -> List[str]:
    """The pickle of a saved value: each global's name, and each other opcode's."""
    file = io.BytesIO(save(value))
    kind = container()
    if kind == "zip":
        with zipfile.ZipFile(file) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            file = io.BytesIO(archive.read(name))
    elif kind == "tar":
        with tarfile.open(fileobj=file) as tar:
            member = tar.extractfile("pickle")
            assert member is not None
            file = io.BytesIO(member.read())
    else:
        for _ in range(PICKLES_BEFORE_STREAM_OBJECT):
            list(pickletools.genops(file))
    return [
        str(argument).split()[1] if opcode.name == "GLOBAL" else opcode.name
        for opcode, argument, _ in pickletools.genops(file)
    ]


def tensor_encoding() -> str:
    written = opcodes(torch.ones(2))
    for sign, encoding in (("_rebuild_tensor_v2", "v2"), ("_rebuild_tensor", "v1")):
        if sign in written:
            return encoding
    if "REDUCE" not in written:
        return "record"
    if "FloatTensor" in written and "BUILD" in written:
        return "state"
    raise ValueError(f"a new encoding of tensors: {written}")


def parameter_encoding() -> str:
    written = opcodes(nn.Parameter(torch.ones(2)))
    if "_rebuild_parameter" in written:
        return "rebuild"
    if "NEWOBJ" in written:
        return "fields"
    return "state" if written[-2] == "BUILD" else "call"


def features() -> List[str]:
    return ["ordered-hooks"] if "OrderedDict" in opcodes(torch.ones(2)) else []
