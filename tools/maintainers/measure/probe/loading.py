"""What torch.load accepts, found by giving it hand-built files."""

import re
import struct
from functools import partial
from typing import Any, Callable, List, Tuple
from unittest import mock

from .checkpoints import WRITERS, Call, Global, Record, Storage
from .release import isolated, load, torch

FLOATS = Storage("torch.FloatStorage", 2, struct.pack("<2f", 1.5, 2.5))
NO_HOOKS = Call("collections.OrderedDict")
WIDEST_ELEMENT = 16

# Before 0.4 a tensor has no dtype, only a class.
DTYPE_OF_CLASS = {
    "ByteTensor": "uint8",
    "CharTensor": "int8",
    "ShortTensor": "int16",
    "IntTensor": "int32",
    "LongTensor": "int64",
    "HalfTensor": "float16",
    "FloatTensor": "float32",
    "DoubleTensor": "float64",
}


def observe(container: str, value: Any, look: Callable[[Any], Any]) -> Any:
    """What `look` sees in the loaded value; None if the release cannot load it."""
    file = WRITERS[container](value)
    return isolated(lambda: look(load(file)))


def tensor(encoding: str, storage: Storage, size: Tuple[int, ...]) -> Any:
    stride = (*size[1:], 1) if size else ()
    base = (storage, 0, size, stride)
    return {
        "record": Record(storage, size, stride),
        "state": Call(storage.path.replace("Storage", "Tensor"), (), base),
        "v1": Call("torch._utils._rebuild_tensor", base),
        "v2": Call("torch._utils._rebuild_tensor_v2", (*base, False, NO_HOOKS)),
    }[encoding]


def vector(storage_class: str, code: str, *values: float) -> Any:
    storage = Storage(storage_class, len(values), struct.pack(f"<{len(values)}{code}", *values))
    return tensor("v2", storage, (len(values),))


def quantized(storage: Storage, *quantizer: Any) -> Call:
    arguments = (storage, 0, (storage.elements,), (1,), quantizer, False, NO_HOOKS)
    return Call("torch._utils._rebuild_qtensor", arguments)


def sparse(layout: str, *data: Any) -> Call:
    found = Call("torch.serialization._get_layout", (layout,))
    return Call("torch._utils._rebuild_sparse_tensor", (found, data))


def containers() -> List[str]:
    return [name for name in WRITERS if observe(name, FLOATS, lambda s: list(s) == [1.5, 2.5])]


def dtype_name(loaded: Any) -> str:
    if hasattr(loaded, "dtype"):
        return str(loaded.dtype).split(".")[1]
    return DTYPE_OF_CLASS[type(loaded).__name__]


def element_size(storage_class: str) -> int:
    return int(getattr(torch, storage_class)().element_size())


def dtypes(container: str, encoding: str) -> List[str]:
    candidates = []
    for name, value in sorted(vars(torch).items()):
        if re.fullmatch(r"[A-Z]\w*Storage", name) and name != "UntypedStorage":
            width = isolated(partial(element_size, name)) or 1
            storage = Storage(f"torch.{name}", 2, bytes(2 * width))
            if name.startswith("Q"):
                candidates.append(quantized(storage, Global("torch.per_tensor_affine"), 0.5, 0))
            else:
                candidates.append(tensor(encoding, storage, (2,)))
        elif type(value).__name__ == "dtype":
            storage = Storage("torch.storage.UntypedStorage", WIDEST_ELEMENT, bytes(WIDEST_ELEMENT))
            arguments = (storage, 0, (1,), (1,), False, NO_HOOKS, Global(f"torch.{name}"))
            candidates.append(Call("torch._utils._rebuild_tensor_v3", arguments))
    return sorted({observe(container, value, dtype_name) for value in candidates} - {None})


def device_types() -> List[str]:
    """Every kind of device that the release can name: it lists them when given a wrong one."""
    found = {"cpu", "cuda"}
    try:
        torch.device("nonesuch")
    except (AttributeError, RuntimeError, TypeError) as error:
        listed = re.search(r"one of (.*) device type", str(error))
        found.update(listed.group(1).split(", ") if listed else ())
    return sorted(found)


def outcome(restore: Callable[[Any, str], Any], tag: str) -> str:
    try:
        return "passed over" if restore(torch.FloatStorage(1), tag) is None else "restored"
    except Exception as error:
        return repr(error)


def has_deserializer(kind: str) -> bool:
    """Without the hardware one may fail, but it still treats its own tag unlike an unknown one."""
    if not hasattr(torch, kind):  # What a vendor's extension would install.
        setattr(torch, kind, mock.Mock())
    return any(
        outcome(restore, tag) != outcome(restore, "nonesuch")
        for _, _, restore in torch.serialization._package_registry
        for tag in (kind, f"{kind}:0")
    )


def devices() -> List[str]:
    return [kind for kind in device_types() if isolated(partial(has_deserializer, kind))]


def features(container: str, encoding: str) -> List[str]:
    longs = partial(vector, "torch.LongStorage", "q")
    values = tensor("v2", FLOATS, (2,))
    indices = tensor("v2", Storage("torch.LongStorage", 2, struct.pack("<2q", 0, 1)), (1, 2))
    scales = vector("torch.DoubleStorage", "d", 0.5, 0.25)
    codes = Storage("torch.QInt8Storage", 2, bytes([3, 10]))
    experiments = {
        "scalars": (tensor(encoding, FLOATS, ()), lambda t: t.dim() == 0 and t.item() == 1.5),
        "empty-shapes": (
            tensor(encoding, FLOATS, (0, 3)),
            lambda t: tuple(t.clone().size()) == (0, 3),
        ),
        "tensor-metadata": (
            Call(values.path, (*values.arguments, {"neg": True})),
            lambda t: t.is_neg(),
        ),
        "sparse-coalesced": (
            sparse("torch.sparse_coo", indices, values, (2,), True),
            lambda t: t.is_coalesced(),
        ),
        "sparse-compressed": (
            sparse("torch.sparse_csr", longs(0, 2), longs(0, 1), values, (1, 2)),
            lambda t: t.to_dense().tolist() == [[1.5, 2.5]],
        ),
        "per-channel-tensors": (
            quantized(codes, Global("torch.per_channel_affine"), scales, longs(0, 0), 0),
            lambda t: t.dequantize().tolist() == [1.5, 2.5],
        ),
    }
    return [name for name, (value, look) in experiments.items() if observe(container, value, look)]
