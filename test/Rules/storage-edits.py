"""Each edit of a tensor agrees with PyTorch, bit for bit, on random shapes, strides and types.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s 0
"""

import math
import random
import sys

import torch
from rewriting import assert_refused, rewritten

FLOAT8 = [torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2, torch.float8_e5m2fnuz]
FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16, *FLOAT8]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
TYPES = [*FLOATS, *INTEGERS, torch.uint16, torch.complex64, torch.complex128]


def bits(tensor):
    return tensor.clone(memory_format=torch.contiguous_format).reshape(-1).view(torch.uint8)


def noise(count, dtype):
    return torch.randint(256, (count * dtype.itemsize,), dtype=torch.uint8).view(dtype)


def scattered(shape, dtype, elements=noise):
    """A view with an offset and gaps, its dimensions in any order, and some of them broadcast."""
    strides, reach = [0] * len(shape), 1
    for axis in random.sample(range(len(shape)), len(shape)):
        strides[axis] = reach * random.choice([1, 1, 1, 1, 2, 0])
        reach = max(reach, strides[axis] * shape[axis] + random.choice([0, 0, 0, 3]))
    offset = random.choice([0, 0, 5])
    return elements(offset + reach, dtype).as_strided(shape, strides, offset)


def sizes(fewest=1, most=4):
    return [random.choice([1, 2, 3, 5, 7, 34]) for _ in range(random.randint(fewest, most))]


def grouped(axes):
    groups = []
    for axis in axes:
        if not groups or random.random() < 0.6:
            groups.append([])
        groups[-1].append(axis)
    return groups


def reshape(key):
    extents = sizes(0)
    order = random.sample(range(len(extents)), len(extents))
    sides = grouped(range(len(extents))), grouped(order)
    old, new = ([math.prod(extents[a] for a in group) for group in side] for side in sides)
    left, right = (
        " ".join("(" + " ".join(f"a{a}" for a in group) + ")" for group in side) for side in sides
    )
    known = ", ".join(f"a{axis} = {extent}" for axis, extent in enumerate(extents))
    tensor = scattered(old, random.choice(TYPES))
    wanted = tensor.reshape(extents).permute(order).reshape([*new, 1])
    rule = f'reshape key "{key}" "{left} -> {right} 1"' + (f" with {known}" if known else "")
    return rule, {key: tensor}, {key: wanted}


def split_heads(key):
    heads, width, rest = random.randint(1, 4), random.randint(1, 5), sizes(0, 2)
    tensor = scattered([heads * 3 * width, *rest], random.choice(TYPES))
    parts = tensor.reshape(heads, 3, width, *rest).unbind(1)
    rule = f'split key "{key}" "(h 3 d) ... -> 3 (h d) ..." -> "{key}q", "{key}k", "{key}v"'
    wanted = {key + name: part.flatten(0, 1) for name, part in zip("qkv", parts, strict=True)}
    return f"{rule} with h = {heads}", {key: tensor}, wanted


def uneven(key):
    before, after, a, b = sizes(0, 2), sizes(0, 1), random.randint(0, 5), random.randint(1, 5)
    dtype = random.choice(TYPES)
    layout = "... a+b" + " z" * len(after)
    if random.random() < 0.5:
        whole = scattered([*before, a + b, *after], dtype)
        parts = dict(zip([key + "a", key + "b"], whole.split([a, b], len(before)), strict=True))
        rule = f'split key "{key}" "{layout}" -> "{key}a", "{key}b" with a = {a}'
        return rule, {key: whole}, parts
    parts = {key + name: scattered([*before, n, *after], dtype) for name, n in [("a", a), ("b", b)]}
    rule = f'concat key "{key}a", "{key}b" "{layout}" -> "{key}" with b = {b}'
    return rule, parts, {key: torch.cat(list(parts.values()), len(before))}


def stack(key):
    shape, dtype = sizes(0, 3), random.choice(TYPES)
    axes, at = [f"a{axis}" for axis in range(len(shape))], random.randint(0, len(shape))
    formula = " ".join(["2", *axes, "->", *axes[:at], "2", *axes[at:]])
    parts = {key + name: scattered(shape, dtype) for name in "ab"}
    rule = f'concat key "{key}a", "{key}b" "{formula}" -> "{key}"'
    return rule, parts, {key: torch.stack(list(parts.values()), at)}


def cut(key):
    tensor = scattered(sizes(), random.choice(TYPES))
    axis = random.randrange(tensor.dim())
    low, high = (random.randint(-tensor.shape[axis], tensor.shape[axis]) for _ in range(2))
    layout = " ".join(f"a{a}" for a in range(tensor.dim()))
    rule = f'slice key "{key}" "{layout}" to a{axis}[{low}:{high}]'
    return rule, {key: tensor}, {key: tensor[(slice(None),) * axis + (slice(low, high),)]}


def cast(key):
    """PyTorch narrows by way of float32, so the values are ones that float32 holds. They are in
    the range of both types, and have few digits, so that many lie halfway."""
    old, new = (random.choice([*FLOATS, *FLOATS, *INTEGERS, torch.bool]) for _ in range(2))
    signs = torch.tensor([1.0] if torch.uint8 in (old, new) else [1.0, -1.0])

    def elements(count, dtype):
        digits = torch.randint(1, 25, (count,))
        values = (torch.rand(count) * 2.0**digits).floor() / 2.0**digits
        scale = 2.0 ** torch.randint(-28 if old.is_floating_point else 5, 7, (count,))
        return (values * scale * signs[torch.randint(len(signs), (count,))]).to(dtype)

    tensor = scattered(sizes(0), old, elements)
    return f'cast key "{key}" to "{str(new)[6:]}"', {key: tensor}, {key: tensor.to(new)}


def fill(key):
    tensor = scattered(sizes(0), random.choice([*FLOATS, *INTEGERS]))
    number = random.choice([0.1, -0.0, 1e-3, -2.75] if tensor.is_floating_point() else [0, 1, 100])
    wanted = torch.full(tensor.shape, number, dtype=tensor.dtype)
    return f'fill key "{key}" with {number}', {key: tensor}, {key: wanted}


def large(key):
    """Over twice the 16 MiB that are written at once, with rows that fit no boundary."""
    tensor = noise(2903 * 3 * 1013, torch.float32).reshape(2903, 3 * 1013)
    rule = f"""reshape key "{key}" "a b -> b a"
               split key "{key}" "x+y b" -> "{key}x", "{key}y" with x = 170"""
    return rule, {key: tensor}, {key + "x": tensor.T[:170], key + "y": tensor.T[170:]}


def large_cast(key):
    a, b = torch.randn(1501, 1409).T, torch.randn(1409, 3001)[:, ::2]
    rule = f"""concat key "{key}a", "{key}b" "r x+y" -> "{key}"
               cast key "{key}" to "bf16"
               reshape key "{key}" "a b -> b a"
               cast key "{key}" to "f64" """
    return rule, {key + "a": a, key + "b": b}, {key: torch.cat([a, b], 1).bfloat16().T.double()}


def every_half(key):
    """Infinities, subnormals and overflows too. A NaN's payload is not kept."""
    codes = torch.arange(-(2**15), 2**15).short().view(torch.float16)
    types = [torch.float32, torch.bfloat16, *FLOAT8]
    given = {f"{key}.{n}": codes[~codes.isnan()] for n in range(len(types))}
    casts = list(zip(given, types, strict=True))
    rule = "\n".join(f'cast key "{name}" to "{str(dtype)[6:]}"' for name, dtype in casts)
    return rule, given, {name: given[name].to(dtype) for name, dtype in casts}


def compare(found, wanted, rule):
    for key, tensor in wanted.items():
        assert (found[key].dtype, found[key].shape) == (tensor.dtype, tensor.shape), rule
        assert torch.equal(bits(found[key]), bits(tensor)), rule


def check(makers, reversible):
    cases = [make(f"t{number}") for number, make in enumerate(makers)]
    rules = "\n".join(rule for rule, _, _ in cases)
    # Some casts overflow, or leave only zeros, on purpose.
    tensors = {key: t for _, given, _ in cases for key, t in given.items()}
    result = rewritten(tensors, rules, *([] if reversible else ["--accept=p"]))
    assert len(result) == sum(len(wanted) for _, _, wanted in cases)
    back = rewritten(result, rules, "--pass=p{direction=down}") if reversible else None
    for rule, given, wanted in cases:
        compare(result, wanted, rule)
        if reversible:
            compare(back, given, "down: " + rule)


random.seed(sys.argv[1])
torch.manual_seed(int(sys.argv[1]))
check([reshape, split_heads, uneven, stack] * 30 + [large], reversible=True)
check([cut, cast, cast, cast, fill] * 30 + [large_cast, every_half], reversible=False)

# Views of the same elements that read them differently are not tied.
z = torch.randn(2, 3, dtype=torch.complex64)
result = rewritten({"z": z, "conjugate": z.conj()}, 'reshape key "{k}" "a b -> b a"', "--accept=p")
assert torch.equal(result["z"], z.T) and torch.equal(result["conjugate"], z.conj().T)

quantized = torch.quantize_per_channel(z.real, torch.ones(2), torch.zeros(2).int(), 0, torch.qint8)
assert_refused({"w": quantized}, 'reshape key "w" "a b -> b a"', "its scales would not follow")

# The pass `cast` keeps views as views.
whole = torch.randn(6, 4)
for dtype in FLOATS[1:]:
    result = rewritten([whole, whole[2:].T], "", f"--pass=cast{{to={dtype}}}")
    compare(result, {0: whole.to(dtype), 1: whole[2:].T.to(dtype)}, dtype)
    assert result[0].untyped_storage().data_ptr() == result[1].untyped_storage().data_ptr()
