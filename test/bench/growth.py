"""Times jobs at two sizes: ten times the size may take at most eleven times as long."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from processes import Bench, Sample, measure, typical
from workloads import DOWN, RULES, WORKLOADS

MOST_TIME = 11


@dataclass(frozen=True)
class Job:
    command: list[object]
    status: int = 0


def converting(source: str, flags: tuple[str, ...], bench: Bench, scale: float) -> Job:
    return Job([bench.tool, bench.input(source, "zip", scale), *flags, "-o", bench.output])


def editing(source: str, name: str) -> Callable[[Bench, float], Job]:
    return partial(converting, source, (RULES, f"--pass={name}"))


def renaming_each_key(bench: Bench, scale: float) -> Job:
    rules = bench.folder / f"renames-{scale:g}.rules"
    lines = (f'rename key "row.{n}" -> "line.{n}"\n' for n in range(int(20_000 * scale)))
    rules.write_text(f"pass renames {{\n{''.join(lines)}}}\n")
    return converting("tiny_tensors", (f"--rules={rules}",), bench, scale / 5)


def many_files(bench: Bench, scale: float) -> Job:
    folder, one = bench.folder / f"files-{scale:g}", bench.input("tiny_tensors", "zip", 1e-4)
    folder.mkdir(exist_ok=True)
    for number in range(int(10_000 * scale)):
        shutil.copy(one, folder / f"{number}.pth")
    return Job([bench.tool, folder, *DOWN, f"--output-dir={bench.output}"])


def many_chunks(bench: Bench, scale: float) -> Job:
    folder = bench.folder / f"chunks-{scale:g}"
    if not (folder / ".metadata").exists():
        forge = Path(__file__).parents[1] / "Tools" / "forged_dcp.py"
        measure(sys.executable, forge, folder, 1024, int(100 * scale))
    return Job([bench.tool, folder, "-o", bench.output])


def verifying_columns(bench: Bench, scale: float) -> Job:
    files = [bench.input("columns", container, scale) for container in ("zip", "stream")]
    return Job([Path(bench.tool).with_name("ckpt-verify"), *files])


def finding_no_key(bench: Bench, scale: float) -> Job:
    return Job(editing("deep_keys", "misspelt")(bench, scale).command, status=1)


JOBS: dict[str, Callable[[Bench, float], Job]] = {
    **{
        name: partial(converting, WORKLOADS[name].source, WORKLOADS[name].flags)
        for name in ("many", "modules", "objects", "big-down")
    },
    "keys-under-match": editing("deep_model", "each-layer"),
    "rename-each-key": renaming_each_key,
    "reshape-views": editing("views", "transpose"),
    "split-views": editing("views", "halves"),
    "drop-in-loop": editing("tiny_tensors", "every-other"),
    "no-key-matches": finding_no_key,
    "many-files": many_files,
    "many-chunks": many_chunks,
    "verify-columns": verifying_columns,
}


def growth(job: str, bench: Bench, _: str) -> Iterator[str]:
    def run(sized: Job) -> Sample:
        bench.clear_output()
        return measure(*sized.command, status=sized.status)

    sizes = [JOBS[job](bench, scale) for scale in (0.1, 1)]
    runs = [[run(sized) for sized in sizes] for _ in range(bench.rounds)]
    bench.clear_output()
    tenth, whole = (typical(list(column)) for column in zip(*runs, strict=True))
    time, memory = whole.seconds / tenth.seconds, whole.mib / tenth.mib
    print(
        f"{job:18}{whole.seconds:7.3f} s at ten times the size: "
        f"{time:4.1f} times the time, {memory:4.1f} the memory"
    )
    if time > MOST_TIME or memory > (1.1 if job == "big-down" else MOST_TIME):
        yield "it grows too fast"
