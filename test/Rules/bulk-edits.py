"""Casts and transposes that are large enough for vector instructions agree with PyTorch.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
RUN: env CKPT_OPT_NO_AVX2=1 %{torch-2.13} %s
"""

import itertools

import torch
from rewriting import assert_refused, rewritten

SMALL = [torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e4m3fnuz]
SMALL += [torch.float8_e5m2, torch.float8_e5m2fnuz]
WORDS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
BLOCK = 1024
torch.manual_seed(0)


def bits(tensor):
    return tensor.view(WORDS[tensor.itemsize])


def hard_values(dtype):
    """Every code of a small type. For the others: each of those, each tie, and their neighbours."""
    if dtype in SMALL:
        return torch.arange(2**16).to(WORDS[dtype.itemsize]).view(dtype)
    centres = torch.arange(2**20).mul(2**12).int().view(torch.float32)[::2]
    ties = torch.cat([centres, (bits(centres) + 2**12).view(torch.float32)]).to(dtype)
    steps = [-1, 0, 1] if dtype == torch.float32 else [0, 2**28 - 1, 2**28, 2**28 + 1]
    return torch.cat([bits(ties) + step for step in steps]).view(dtype)


def cast_all(given, new):
    return rewritten(given, f'cast key "{{k}}" to "{str(new)[6:]}"', "--accept=p")


for new in [*SMALL, torch.float32, torch.float64]:
    # PyTorch rounds a double twice on its way to a small type, so it is no judge there.
    olds = [*SMALL, torch.float32, *([torch.float64] if new == torch.float32 else [])]
    given = {f"t{n}": hard_values(old) for n, old in enumerate(olds) if old != new}
    # Less than a block goes element by element, and must give the same NaNs.
    picks = {key: torch.randint(len(tensor), (BLOCK - 1,)) for key, tensor in given.items()}
    few = {key + "few": bits(t)[picks[key]].view(t.dtype) for key, t in given.items()}
    result = cast_all(given | few, new)
    for key, tensor in given.items():
        found, wanted = result[key], tensor.to(new)
        numbers = ~wanted.isnan()
        assert torch.equal(found.isnan(), ~numbers), (tensor.dtype, new)
        assert torch.equal(bits(found)[numbers], bits(wanted)[numbers]), (tensor.dtype, new)
        assert torch.equal(bits(found)[picks[key]], bits(result[key + "few"])), (tensor.dtype, new)

# One element that overflows is reported. One that was infinite or NaN already is not.
for old, new, large in [
    (torch.float32, "f16", 65520),
    (torch.bfloat16, "f8e4m3fn", 480),
    (torch.float16, "f8e5m2fnuz", 61440),
    (torch.float64, "f32", 1e39),
]:
    tensor, rule = torch.ones(2 * BLOCK, dtype=old), f'cast key "w" to "{new}"'
    tensor[5], tensor[6] = torch.nan, 1 if new.startswith("f8") else -torch.inf
    rewritten({"w": tensor}, rule, "--strict")
    tensor[BLOCK + 7] = -large
    assert_refused({"w": tensor}, rule, "beyond the range", "--strict")

# Sides that are whole tiles, whole vectors, and neither; and a batch of matrices at an offset.
given = {}
for n, (word, shape) in enumerate(
    itertools.product(WORDS.values(), [(512, 256), (16, 48), (531, 275), (15, 700), (3, 70, 45)])
):
    given[f"t{n}"] = torch.randint(-(2**62), 2**62, (*shape[:-1], shape[-1] + 1)).to(word)[..., 1:]
result = rewritten(given, 'reshape key "{k}" "... a b -> ... b a"')
for key, tensor in given.items():
    assert result[key].is_contiguous() and torch.equal(result[key], tensor.mT), tensor.shape
