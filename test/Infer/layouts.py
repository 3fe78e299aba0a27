# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s
"""Each edit is found from the values alone, and its draft does the same to a deeper model."""

import subprocess
from pathlib import Path

import torch

SHAPES = {"qkv.weight": (24, 8), "qkv.bias": (24,), "a.weight": (6, 8), "b.weight": (6, 8)}
SHAPES |= {"norm.weight": (8,), "conv.weight": (4, 3, 2, 2), "experts": (3, 2, 8)}


def cut(parts, whole):
    return {f"{name}.weight": part.clone() for name, part in zip(parts, whole, strict=True)}


# What each does to one block: the keys that it takes away, and those that it gives.
EDITS = {
    "by heads": lambda d: cut(
        "qkv", d.pop("qkv.weight").view(2, 3, 4, 8).transpose(0, 1).flatten(1, 2)
    ),
    "uneven": lambda d: cut("kqv", d.pop("qkv.weight").split([4, 16, 4])),
    "columns": lambda d: cut("lr", d.pop("qkv.weight").chunk(2, 1)),
    "turned and cut": lambda d: cut("lr", d.pop("qkv.weight").T.chunk(2)),
    "fused": lambda d: {"ba.weight": torch.cat([d.pop("b.weight"), d.pop("a.weight")])},
    "fused and turned": lambda d: {
        "ab.weight": torch.cat([d.pop("a.weight"), d.pop("b.weight")]).T
    },
    "stacked": lambda d: {"both": torch.stack([d.pop("a.weight"), d.pop("b.weight")])},
    "unstacked": lambda d: cut([f"experts.{n}" for n in range(3)], d.pop("experts")),
    "swapped": lambda d: {"a.weight": d["b.weight"], "b.weight": d["a.weight"]},
    "channels last": lambda d: {"conv.weight": d["conv.weight"].permute(0, 2, 3, 1)},
    "flattened": lambda d: {"conv.weight": d["conv.weight"].flatten(1)},
    "as a convolution": lambda d: {"a.weight": d["a.weight"][..., None, None]},
    "scaled": lambda d: {"a.weight": d["a.weight"] * 0.125, "norm.weight": d["norm.weight"] - 1},
    "partly cast": lambda d: {"a.weight": d["a.weight"].half()},
    "copied": lambda d: {"again.weight": d["a.weight"]},
    "dropped": lambda d: {"norm.weight": d.pop("a.weight") is None or d["norm.weight"]},
}


def models(depth, edit, place=lambda n: n):
    old, new = {}, {}
    for n in range(depth):
        block = {key: torch.randn(shape) for key, shape in SHAPES.items()}
        old |= {f"h.{n}.{key}": value for key, value in block.items()}
        made = edit(block)
        new |= {f"h.{place(n)}.{key}": value for key, value in (block | made).items()}
    torch.save(old, "old.pth")
    torch.save(new, "new.pth")
    return new


def infer():
    done = subprocess.run(["ckpt-rules", "infer", "old.pth", "new.pth", "-o", "draft.rules"])
    return done.returncode, Path("draft.rules").read_text()


torch.manual_seed(0)
CASES = [(name, edit, lambda n: n) for name, edit in EDITS.items()]
for name, edit, place in [*CASES, ("spread", lambda d: {}, lambda n: 2 * n + 1)]:
    models(3, edit, place)
    status, draft = infer()
    assert status == 0 and "example" in draft, (name, draft)
    subprocess.run(["ckpt-rules", "test", "--strict", "draft.rules"], check=True)
    expected = models(5, edit, place)
    subprocess.run(["ckpt-opt", "old.pth", "--rules=draft.rules", "-o", "out.pth"], check=True)
    torch.testing.assert_close(torch.load("out.pth"), expected, rtol=0, atol=0, msg=name + draft)

# One changed element among many, and two that have changed places, are both noticed.
for change in (lambda w: w[777].add_(1), lambda w: w[500:502].copy_(w[500:502].flip(0))):
    old = {name: torch.randn(100_000) for name in "abc"}
    torch.save(old, "old.pth")
    change(old["b"])
    torch.save(old, "new.pth")
    status, draft = infer()
    assert status == 3 and '// unsure "b"' in draft, draft


# A fresh model shows by its shapes alone that its experts are stacked, in either direction.
def experts(depth):
    parts = {"up": (6, 4), "down": (4, 6)}
    apart = {
        f"h.{n}.experts.{e}.{name}.weight": torch.randn(shape)
        for n in range(depth)
        for e in range(3)
        for name, shape in parts.items()
    }
    stacked = {
        f"h.{n}.moe.{name}": torch.stack(
            [apart[f"h.{n}.experts.{e}.{name}.weight"] for e in range(3)]
        )
        for n in range(depth)
        for name in parts
    }
    return apart, stacked


for side in (0, 1):
    torch.save(experts(2)[side], "old.pth")
    torch.save(experts(2)[1 - side], "new.pth")
    status, draft = infer()
    assert status == 0, draft
    deeper = experts(4)
    torch.save(deeper[side], "old.pth")
    subprocess.run(["ckpt-opt", "old.pth", "--rules=draft.rules", "-o", "out.pth"], check=True)
    torch.testing.assert_close(torch.load("out.pth"), deeper[1 - side], rtol=0, atol=0, msg=draft)
