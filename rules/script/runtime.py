"""What a package from TorchScript may need beside torch. It gets only the parts that it uses.

Two blank lines stand between definitions, and each uses only those above it. They run on Python 3.7
and torch 1.6.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn


def assign(model: nn.Module, weights: dict[str, Any]) -> None:
    """Puts the saved tensors themselves into the model, so that ties and views stay."""
    for key, tensor in weights.items():
        *path, name = key.split(".")
        module: Any = model
        for child in path:
            module = module._modules[child]
        if name in module._buffers:
            module._buffers[name] = tensor
        else:
            setattr(module, name, tensor)


# What functions read from the archive's table of constants. load() fills it.
CONSTANTS: dict[int, Any] = {}


# TorchScript knows a dtype by its place here.
DTYPES = [
    getattr(torch, name, None)
    for name in (
        *("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"),
        *("complex32", "complex64", "complex128", "bool", "qint8", "quint8", "qint32"),
        *("bfloat16", "quint4x2", "quint2x4", "bits1x8", "bits2x4", "bits4x2", "bits8", "bits16"),
        *("float8_e5m2", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz"),
        *("uint16", "uint32", "uint64"),
    )
]


def as_dtype(number: Any) -> Any:
    is_known = isinstance(number, int) and 0 <= number < len(DTYPES)
    return (is_known and DTYPES[number]) or number


def dtype_number(dtype: Any) -> Any:
    return DTYPES.index(dtype) if isinstance(dtype, torch.dtype) else dtype


LAYOUTS = [
    "strided",
    "sparse_coo",
    "sparse_csr",
    "_mkldnn",
    "sparse_csc",
    "sparse_bsr",
    "sparse_bsc",
]


def as_layout(number: int | None) -> Any:
    return None if number is None else getattr(torch, LAYOUTS[number])


def layout_number(layout: torch.layout) -> int:
    return [getattr(torch, name, None) for name in LAYOUTS].index(layout)


def as_memory_format(number: int | None) -> Any:
    names = ["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"]
    return None if number is None else getattr(torch, names[number])


def as_reduction(number: int) -> str:
    return ["none", "mean", "sum"][number]


QSCHEMES = [
    torch.per_tensor_affine,
    torch.per_channel_affine,
    torch.per_tensor_symmetric,
    torch.per_channel_symmetric,
    getattr(torch, "per_channel_affine_float_qparams", None),
]


def as_text(value: Any) -> str:
    """Writes a value as TorchScript does, except that a tensor looks as it does in Python."""
    if isinstance(value, float):
        if abs(value) < 1e10 and value == int(value):
            return f"{value:.0f}."
        return f"{value:.17g}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_text(k)}: {as_text(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_text, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(as_text, value)) + (",)" if len(value) == 1 else ")")
    return str(value)


def format_text(pattern: str, *values: Any) -> str:
    """Fills each {} of the pattern, and gives no other braces a meaning."""
    first, *rest = pattern.split("{}")
    return first + "".join(as_text(values[at]) + piece for at, piece in enumerate(rest))


def print_text(*values: Any) -> None:
    print(*map(as_text, values))


def is_a(value: Any, kind: Any) -> bool:
    """isinstance, where [int] is a list of ints, and a slice holds the members of a union."""
    if isinstance(kind, slice):
        return any(is_a(value, member) for member in kind.stop)
    if isinstance(kind, list):
        return isinstance(value, list) and all(is_a(each, kind[0]) for each in value)
    if isinstance(kind, dict):
        (pair,) = kind.items()
        return isinstance(value, dict) and all(is_a(each, pair) for each in value.items())
    if isinstance(kind, tuple):
        fits = isinstance(value, tuple) and len(value) == len(kind)
        return fits and all(map(is_a, value, kind))
    if kind is None:
        return value is None
    return isinstance(value, kind) and not (kind is int and isinstance(value, bool))


def checked(value: Any, kind: Any) -> Any:
    if not is_a(value, kind):
        raise TypeError(f"expected {kind}, not {type(value).__name__}")
    return value


def child_at(container: nn.Module, key: int | str) -> Any:
    return container._modules[str(key)]


def number_as_tensor(number: complex) -> Tensor:
    dtypes = {float: torch.float64, complex: torch.complex128}
    return torch.tensor(number, dtype=dtypes.get(type(number)))


def slice_along(tensor: Tensor, dim: int, part: slice) -> Tensor:
    index = [slice(None)] * tensor.dim()
    index[dim] = part
    return tensor[tuple(index)]


def as_index(indices: list[Tensor | None]) -> Any:
    return tuple(slice(None) if index is None else index for index in indices)


def index_with(tensor: Tensor, indices: list[Tensor | None]) -> Tensor:
    """tensor[indices], where None stands for a colon. The result is never a view."""
    result = tensor[as_index(indices)]
    is_view = all(index is None or index.dim() == 0 for index in indices)
    return result.clone() if is_view else result


def put_with(tensor: Tensor, indices: Any, values: Tensor, accumulate: bool) -> Tensor:
    """tensor[indices] = values, where None stands for a colon."""
    if accumulate:
        return torch.ops.aten.index_put_(tensor, indices, values, True)
    tensor[as_index(indices)] = values
    return tensor


def unflatten(tensor: Tensor, dim: int, sizes: list[int]) -> Tensor:
    dim %= tensor.dim()
    return tensor.view(*tensor.shape[:dim], *sizes, *tensor.shape[dim + 1 :])


def old_div(a: Tensor, b: Tensor | float) -> Tensor:
    """Before torch 1.6, dividing integers gave an integer, rounded towards zero."""
    dtype = torch.result_type(a, b)
    if dtype.is_floating_point or dtype.is_complex:
        return a / b
    return (a - torch.fmod(a, b)) // b


def stft(signal: Tensor, *options: Any) -> Tensor:
    """Before torch 2.0, the transform of a real signal was real unless the last option was True."""
    *others, return_complex = options
    result = torch.stft(signal, *others, return_complex=True)
    if return_complex is None:
        window = others[3]
        return_complex = signal.is_complex() or (window is not None and window.is_complex())
    return result if return_complex else torch.view_as_real(result)


def old_rfft(signal: Tensor, dims: int, normalized: bool, onesided: bool) -> Tensor:
    transform = torch.fft.rfftn if onesided else torch.fft.fftn
    norm = "ortho" if normalized else None
    return torch.view_as_real(transform(signal, dim=list(range(-dims, 0)), norm=norm))


def old_irfft(spectrum: Tensor, dims: int, normalized: bool, sizes: list[int]) -> Tensor:
    values = torch.view_as_complex(spectrum.contiguous())
    shape = sizes or [*values.shape[values.dim() - dims : -1], 2 * values.size(-1) - 1]
    return torch.fft.irfftn(values, shape, list(range(-dims, 0)), "ortho" if normalized else None)


def packed_linear(state: tuple[Tensor, Tensor | None]) -> Any:
    weight, bias = state
    if weight.is_quantized:
        return torch.ops.quantized.linear_prepack(weight, bias)
    return torch.ops.quantized.linear_prepack_fp16(weight, bias)


def packed_conv(state: Any, dims: int) -> Any:
    """Packs a quantized convolution's weights, from any of the three forms that torch has saved."""
    if isinstance(state[0], Tensor):
        weight, bias, *options = state
        stride, padding, dilation, (groups,) = ([int(n) for n in each] for each in options)
        output_padding, is_transposed = [], 0
    else:
        if state[0] == "2":
            _, (settings, weight), (bias,) = state
        else:
            _, settings, (_, weight, bias) = state
        _, *numbers, groups, is_transposed = (int(n) for n in settings)
        stride, padding, dilation, output_padding = (
            numbers[at : at + dims] for at in range(0, 4 * dims, dims)
        )
    if is_transposed:
        pack = getattr(torch.ops.quantized, f"conv_transpose{dims}d_prepack")
        return pack(weight, bias, stride, padding, output_padding, dilation, groups)
    pack = getattr(torch.ops.quantized, f"conv{dims}d_prepack")
    return pack(weight, bias, stride, padding, dilation, groups)


def packed_cell(state: Any) -> Any:
    """Packs the weights of one layer of a dynamically quantized RNN."""
    kind, biases, _, flags, weights = state
    if kind == "quantized_fp16":
        return torch.ops.quantized.make_quantized_cell_params_fp16(*weights)
    if kind != "quantized_dynamic":
        raise ValueError(f"torch no longer has cells of the kind {kind}")
    return torch.ops.quantized.make_quantized_cell_params_dynamic(*weights, *biases, any(flags))
