"""Times `ckpt-rules infer` on two files of 2 GiB, and on two of 100,000 keys."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

from processes import Bench, beside_copy, measure, misses

MOST_VS_CP, MOST_MIB, MOST_SECONDS = 3, 256, 5
# How many blocks of four tensors each pair has, and how wide they are.
SIZES = {"infer": (16, 4096), "infer-many": (25_000, 4)}


def save(part: str, old_path: str, new_path: str) -> None:
    """The new model renames all, transposes one matrix, and fuses two."""
    import torch

    blocks, width = SIZES[part]
    dtype = torch.float32 if part == "infer-many" else torch.bfloat16
    old, new = {}, {}
    for n in range(blocks):
        a, b, c, d = (torch.randn(width, width, dtype=dtype) for _ in range(4))
        old |= {
            f"h.{n}.{name}.weight": each for name, each in zip("abcd", (a, b, c, d), strict=True)
        }
        made = {"first": a, "second": b.T.contiguous(), "both": torch.cat([c, d])}
        new |= {f"layers.{n}.{name}.weight": each for name, each in made.items()}
    torch.save(old, old_path)
    torch.save(new, new_path)


def inferring(bench: Bench, name: str) -> Iterator[str]:
    folder = bench.folder / name
    old, new = folder / "old.pth", folder / "new.pth"
    if not new.exists():
        folder.mkdir(exist_ok=True)
        measure(bench.python, __file__, name, old, new)
    # It exits with 0 only if every key is settled.
    infer: list[object] = [
        Path(bench.tool).with_name("ckpt-rules"),
        "infer",
        old,
        new,
        "-o",
        bench.output,
    ]
    cp, tool = bench.against_copy(["cp", "-r", "--reflink=never", folder, bench.output], infer)
    bench.clear_output()
    print(beside_copy(name, tool, cp))
    if name == "infer-many" and tool.seconds > MOST_SECONDS:
        yield f"more than {MOST_SECONDS} seconds"
    if name == "infer":
        yield from misses(tool, cp, MOST_VS_CP, MOST_MIB)


if __name__ == "__main__":
    save(*sys.argv[1:])
