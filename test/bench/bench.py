"""Times ckpt-opt beside cp and PyTorch, in turns, and exits with 1 if a target is missed.

A part is a workload's name, or one of:
  grow-JOB  a tenth of a job beside the whole; `grow` stands for all of these
  merge, average, dequantize   arithmetic on 2 GiB; with `-wide`, on tensors of 1 GiB
  ranks     the merge of a distributed checkpoint of 2 GiB
  verify    ckpt-verify on the 1 GiB file, beside torch.load and torch.equal
  huge      one tensor above 4 GiB, to a stream and back; needs 9 GB of disk
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from arithmetic import PARTS, computing
from growth import JOBS, growth
from inferring import SIZES, inferring
from joining import joining
from processes import Bench, Sample, measure, typical
from translating import translating
from verifying import verifying
from workloads import DOWN, UP, WORKLOADS

SIGNATURES = {"zip": b"PK\x03\x04", "stream": b"\x80\x02\x8a\x0a", "safetensors": b""}


def race(bench: Bench, name: str) -> Iterator[str]:
    """Each of these prints its figures, and yields the targets that it misses."""
    workload = WORKLOADS[name]
    source = bench.input(workload.source, "zip" if workload.from_zip else "stream")
    output = bench.folder / ("out.safetensors" if workload.writes == "safetensors" else "out.pth")
    commands: dict[str, list[object]] = {
        "cp": ["cp", "--reflink=never", source, output],
        "tool": [bench.tool, source, *workload.flags, "-o", output],
        "best": bench.in_torch("best", name, source, output),
        "usual": bench.in_torch("usual", name, source, output),
    }
    samples: dict[str, list[Sample]] = {who: [] for who in commands}
    results = set()
    for first in [True] + [False] * (bench.rounds - 1):
        for who, command in commands.items():
            # The usual recipe can take minutes, and matters only where it might be the faster.
            if (
                who == "usual"
                and not first
                and samples[who][0].seconds > 1.2 * samples["best"][0].seconds
            ):
                continue
            samples[who].append(bench.time(command, source, output))
            if first and who in ("tool", "best"):
                with output.open("rb") as file:
                    fits = file.read(4).startswith(SIGNATURES[workload.writes])
                results.add(fits and bench.fingerprint(workload.writes, output))
    output.unlink()

    cp, tool, *recipes = map(typical, samples.values())
    torch = min(recipes, key=lambda sample: sample.seconds)
    vs_cp, vs_torch = tool.seconds / cp.seconds, torch.seconds / tool.seconds
    print(
        f"{name:12}{tool.seconds:7.3f} s {tool.mib:4.0f} MiB | cp {cp.seconds:5.3f} s, "
        f"{vs_cp:5.2f} times as long | PyTorch {torch.seconds:5.2f} s {torch.mib:4.0f} MiB, "
        f"{vs_torch:5.1f} times faster"
    )
    if len(results) != 1:
        yield "the result differs from PyTorch's"
    if vs_cp > workload.max_vs_cp:
        yield f"more than {workload.max_vs_cp} times cp"
    if vs_torch < workload.min_vs_torch:
        yield f"less than {workload.min_vs_torch} times faster than PyTorch"
    if tool.mib > workload.max_mib:
        yield f"more than {workload.max_mib} MiB"


def huge(bench: Bench, _: str) -> Iterator[str]:
    path = bench.input("one_tensor", "zip")
    expected = bench.fingerprint("zip", path)
    for flags, container in ((DOWN, "stream"), (UP, "zip")):
        output = bench.folder / f"huge-{container}.pth"
        sample = measure(bench.tool, path, *flags, "-o", output)
        path.unlink()
        path = output
        print(f"huge to {container:6}{sample.seconds:5.1f} s {sample.mib:4.0f} MiB")
        if bench.fingerprint(container, path) != expected:
            yield f"the {container} differs from the input"
    path.unlink()


def main() -> int:
    parts = {
        **dict.fromkeys(WORKLOADS, race),
        **{f"grow-{job}": partial(growth, job) for job in JOBS},
        **dict.fromkeys(PARTS, computing),
        "ranks": joining,
        "script": translating,
        **dict.fromkeys(SIZES, inferring),
        "verify": verifying,
        "huge": huge,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--python", required=True, help="has torch, transformers and peft")
    parser.add_argument("--tool", required=True, metavar="CKPT_OPT")
    parser.add_argument("--folder", required=True, type=Path, help="keeps 24 GB of inputs")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    if "grow" in args.parts:
        args.parts.remove("grow")
        args.parts += [f"grow-{job}" for job in JOBS]
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    # Without cached bytecode, importing torch takes more than twice as long.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    args.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.python, args.tool, args.folder, args.rounds)

    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    misses = [
        f"{name}: {miss}" for name in args.parts or parts for miss in parts[name](bench, name)
    ]
    for miss in misses:
        print("missed:", miss)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
