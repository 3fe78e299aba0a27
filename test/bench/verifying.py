"""Times ckpt-verify beside torch.load twice and torch.equal, on a 1 GiB file in both containers."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from processes import Bench, measure, typical

IN_TORCH = """
import sys, time, torch
start = time.perf_counter()
a, b = map(torch.load, sys.argv[1:])
assert a.keys() == b.keys() and all(torch.equal(a[key], b[key]) for key in a)
print(time.perf_counter() - start)
"""


def verifying(bench: Bench, _: str) -> Iterator[str]:
    files = [bench.input("transformer", container) for container in ("stream", "zip")]
    commands = [[Path(bench.tool).with_name("ckpt-verify")], [bench.python, "-c", IN_TORCH]]
    runs = [[measure(*command, *files) for command in commands] for _ in range(bench.rounds)]
    tool, torch = (typical(list(column)) for column in zip(*runs, strict=True))
    inside = min(float(run[1].stdout) for run in runs)
    print(
        f"{'verify':12}{tool.seconds:7.3f} s {tool.mib:4.0f} MiB | PyTorch {torch.seconds:5.2f} s "
        f"{torch.mib:4.0f} MiB, or {inside:.2f} s without its start"
    )
    if tool.seconds > torch.seconds / 2:
        yield "more than half of PyTorch's time"
    # The peak is that of the larger of its two processes.
    if tool.mib > 512 / 2:
        yield "perhaps more than 512 MiB"
