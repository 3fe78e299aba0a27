"""Times whole processes, and makes the inputs that they share."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Sample:
    seconds: float
    mib: float  # It counts mapped pages, and Linux starts it at this script's own peak.
    stdout: str = ""


def measure(*words: object, status: int = 0) -> Sample:
    command = [str(word) for word in words]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        _, ending, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(ending)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode != status:
            raise SystemExit(f"{' '.join(command)} exits with {child.returncode}:\n{stderr.read()}")
        return Sample(seconds, usage.ru_maxrss / 1024, stdout.read())


def typical(samples: list[Sample]) -> Sample:
    return Sample(median(s.seconds for s in samples), max(s.mib for s in samples))


def beside_copy(name: str, tool: Sample, cp: Sample) -> str:
    return (
        f"{name:12}{tool.seconds:7.3f} s {tool.mib:4.0f} MiB | cp {cp.seconds:5.3f} s, "
        f"{tool.seconds / cp.seconds:5.2f} times as long"
    )


def misses(tool: Sample, cp: Sample, most_vs_cp: float, most_mib: float) -> Iterator[str]:
    if tool.seconds > most_vs_cp * cp.seconds or tool.mib > most_mib:
        yield f"more than {most_vs_cp} times cp, or than {most_mib} MiB"


@dataclass(frozen=True)
class Bench:
    python: str
    tool: str
    folder: Path
    rounds: int

    @property
    def output(self) -> Path:
        """A file or a folder that a job may write."""
        return self.folder / "output"

    def clear_output(self) -> None:
        if self.output.is_dir():
            shutil.rmtree(self.output)
        self.output.unlink(missing_ok=True)

    def in_torch(self, *words: object) -> list[object]:
        return [self.python, Path(__file__).with_name("in_torch.py"), *words]

    def fingerprint(self, container: str, path: Path) -> str:
        return measure(*self.in_torch("fingerprint", container, path)).stdout

    def input(self, source: str, container: str, scale: float = 1) -> Path:
        """It is kept for the next run, synced, and in the page cache."""
        path = self.folder / f"{source}-{scale:g}-{container}.pth"
        if not path.exists():
            unfinished = path.with_suffix(".part")
            measure(*self.in_torch("make", source, scale, container, unfinished))
            unfinished.rename(path)
        with path.open("rb") as file:
            os.fsync(file.fileno())
            while file.read(1 << 20):
                pass
        return path

    def against_copy(self, copy: list[object], command: list[object]) -> tuple[Sample, Sample]:
        """The typical runs of two commands that write `output`, which may be a folder."""

        def time(words: list[object]) -> Sample:
            # As in `time`, an untimed copy takes back the memory that the host has been handed.
            self.clear_output()
            measure(*copy)
            self.clear_output()
            return measure(*words)

        copies, runs = zip(*((time(copy), time(command)) for _ in range(self.rounds)), strict=True)
        return typical(list(copies)), typical(list(runs))

    def time(self, command: list[object], source: Path, output: Path) -> Sample:
        # A virtual machine hands idle memory back to its host, and whoever writes first afterwards
        # can take five times as long. An untimed copy pays for that instead.
        output.unlink(missing_ok=True)
        measure("cp", "--reflink=never", source, output)
        output.unlink()
        return measure(*command)
