"""Reads and forges safetensors files by the format's specification alone.

show FILE...            each tensor, with its float32 or int64 elements
same A B                fails unless two files or folders hold the same tensors
forge FILE HEADER SIZE  that header, and then SIZE zero bytes
"""

import json
import struct
import sys
from array import array
from pathlib import Path


def read(path):
    """Returns the metadata, and each tensor's dtype, shape and bytes."""
    content = Path(path).read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    header = json.loads(content[8:start])
    metadata = header.pop("__metadata__", None)
    ranges = sorted(entry["data_offsets"] for entry in header.values())
    assert [0] + [end for _, end in ranges] == [at for at, _ in ranges] + [len(content) - start]
    tensors = {}
    for name, entry in header.items():
        begin, end = (start + offset for offset in entry["data_offsets"])
        assert begin % {"64": 8, "32": 4, "16": 2}.get(entry["dtype"][-2:], 1) == 0
        tensors[name] = entry["dtype"], entry["shape"], content[begin:end]
    return metadata, tensors


def read_in_torch(path):
    import torch

    dtypes = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16}
    dtypes |= {"BF16": torch.bfloat16, "F8_E4M3": torch.float8_e4m3fn}
    dtypes |= {"I64": torch.int64, "I32": torch.int32, "I8": torch.int8, "U8": torch.uint8}
    return {
        name: torch.frombuffer(bytearray(data), dtype=dtypes[dtype]).reshape(shape)
        for name, (dtype, shape, data) in read(path)[1].items()
    }


def read_all(path):
    if not Path(path).is_dir():
        return read(path)[1]
    index = json.loads(Path(path, "model.safetensors.index.json").read_text())
    tensors = {key: read(Path(path, file))[1][key] for key, file in index["weight_map"].items()}
    assert index["metadata"]["total_size"] == sum(len(data) for *_, data in tensors.values())
    return tensors


def show(*paths):
    for path in paths:
        metadata, tensors = read(path)
        print(Path(path).name, json.dumps(metadata))
        for name, (dtype, shape, data) in tensors.items():
            code = {"F32": "f", "I64": "q"}.get(dtype)
            print(name, dtype, shape, list(array(code, data)) if code else data.hex())


def same(left, right):
    assert read_all(left) == read_all(right)


def forge(path, header, size):
    text = header.encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + bytes(int(size)))


if __name__ == "__main__":
    {"show": show, "same": same, "forge": forge}[sys.argv[1]](*sys.argv[2:])
