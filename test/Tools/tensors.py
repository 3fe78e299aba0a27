"""Every kind of tensor, saved and described by a real release (Python 3.6 and later).

tensors.py write FOLDER   saves each case that this release can build, as CASE.pth and CASE.pkl,
                          and then reads them
tensors.py read FOLDER    prints, as JSON, a description of each file or the error it raises
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import torch
from torch.autograd import Variable
from torch.nn import Parameter

MODERN = hasattr(torch, "no_grad")

if MODERN:

    class Tagged(torch.Tensor):
        pass


def grid():
    return torch.FloatTensor([[0.5, -1.25, 3], [4, 0, -6.5]])


def views():
    base = grid()
    return [base, base.t(), base[1], base[:, 1], base[:1].expand(4, 3)]


def storage_view():
    base = grid().storage()
    return [base, base[1:4], torch.FloatTensor().set_(base[2:5])]


def labelled(tensor):
    tensor.label = "mine"
    return tensor


def bits(name):
    return torch.arange(3, 19, dtype=torch.uint8).view(getattr(torch, name))


def per_channel():
    scales, zeros = torch.tensor([0.5, 0.25], dtype=torch.float64), torch.tensor([1, 2])
    return torch.quantize_per_channel(grid(), scales, zeros, 0, torch.qint8)


def quantized(name):
    make = getattr(torch, "quantize_per_tensor", None) or torch.quantize_linear
    return make(torch.tensor([0.5, 1, 0, 1] * 2), 0.5, 1, getattr(torch, name))


CASES = {
    "views": views,
    "storage": lambda: grid().storage(),
    "storage-view": storage_view,
    "special-floats": lambda: torch.FloatTensor([float("inf"), float("nan"), -0.0, 1e-45]),
    "empty": lambda: [torch.FloatTensor(), torch.LongTensor()],
    "empty-shape": lambda: torch.zeros(2, 0, 3),
    "empty-slice": lambda: grid()[1][3:],
    "scalar": lambda: torch.tensor([1.5, 2.5])[1],
    "needs-gradient": lambda: Variable(grid(), requires_grad=True),
    "parameter": lambda: [Parameter(grid()), Parameter(grid().long(), requires_grad=False)],
    "parameter-attributes": lambda: labelled(Parameter(grid())),
    "attributes": lambda: labelled(grid()),
    "subclass": lambda: labelled(grid().as_subclass(Tagged)),
    "conj": lambda: torch.tensor([1 + 2j, 3 - 4j]).conj(),
    "neg": lambda: torch.tensor([1 + 2j, 3 - 4j]).conj().imag,
    "meta": lambda: torch.empty(2, 3, device="meta").t(),
    "coo": lambda: grid().to_sparse(),
    "coo-parameter": lambda: Parameter(grid().to_sparse()),
    "coo-attributes": lambda: labelled(grid().to_sparse()),
    "csr": lambda: grid().to_sparse_csr(),
    "csc": lambda: grid().to_sparse_csc(),
    "nested": lambda: torch.nested.nested_tensor([grid()[0], grid()[1, :2]]),
    "per-channel": per_channel,
}
for name in ("double", "half", "long", "int", "short", "char", "byte", "bool", "bfloat16"):
    CASES[name] = lambda name=name: getattr(grid().abs(), name)()
for name in ("qint8", "quint8", "qint32", "quint4x2", "quint2x4"):
    CASES[name] = lambda name=name: quantized(name)
for name in [
    "complex64",
    "complex128",
    "complex32",
    "uint16",
    "uint32",
    "uint64",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float4_e2m1fn_x2",
    "bits8",
    "bits16",
    "bits1x8",
    "bits2x4",
    "bits4x2",
]:
    CASES[name] = lambda name=name: bits(name)
CASES["complex64"] = lambda: torch.tensor([1 + 2j, 3 - 4j], dtype=torch.complex64)


def describe_elements(tensor):
    if getattr(tensor, "is_nested", False):
        return {"parts": [part.tolist() for part in tensor.unbind()]}
    if getattr(tensor, "is_meta", False):
        return {"meta": [list(tensor.size()), list(tensor.stride())]}
    layout = str(getattr(tensor, "layout", "torch.strided"))
    if layout != "torch.strided":
        return {"layout": layout, "values": tensor.to_dense().tolist()}
    if getattr(tensor, "is_quantized", False):
        return {"dtype": str(tensor.dtype), "values": tensor.dequantize().tolist()}
    if MODERN and any(word in str(tensor.dtype) for word in ("bits", "float4", "float8", "x32")):
        return {"dtype": str(tensor.dtype), "bytes": tensor.view(torch.uint8).tolist()}
    kind = tensor.type()
    if kind == "torch.HalfTensor":
        tensor = tensor.float()
    return {"type": kind, "values": repr(tensor.tolist())}


def describe(value):
    if isinstance(value, list):
        described = [describe(part) for part in value]
        (value[0].data if isinstance(value[0], Variable) else value[0]).fill_(7)
        return {"parts": described, "after a write": [describe(part) for part in value]}
    if "Storage" in type(value).__name__:
        return {"storage": value.tolist()}
    return dict(
        describe_elements(value.data if isinstance(value, Variable) and not MODERN else value),
        subclass=type(value).__name__ if type(value).__name__ in ("Parameter", "Tagged") else None,
        requires_grad=getattr(value, "requires_grad", False),
        label=getattr(value, "label", None),
    )


def load(path):
    if path.suffix == ".pkl":
        return pickle.loads(path.read_bytes())
    options = {"weights_only": False} if "weights_only" in torch.load.__code__.co_varnames else {}
    return torch.load(str(path), **options)


def write(folder):
    for name, build in CASES.items():
        for path in (folder / (name + ".pth"), folder / (name + ".pkl")):
            try:
                with path.open("wb") as file:
                    (pickle.dump if path.suffix == ".pkl" else torch.save)(build(), file)
            except Exception:
                path.unlink()
    read(folder)


def read(folder):
    found = {}
    for path in sorted(folder.iterdir()):
        try:
            found[path.name] = describe(load(path))
        except Exception as error:
            found[path.name] = {"error": repr(error)[:200]}
    json.dump(found, sys.stdout)


warnings.simplefilter("ignore")
{"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))
