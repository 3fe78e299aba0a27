"""Runs the programs, with keyword arguments for their flags."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from ._errors import CannotCheck, Error, Refusal, UsageError

StrPath = Union[str, "os.PathLike[str]"]

if TYPE_CHECKING:
    from typing import TypedDict

    class EditOptions(TypedDict, total=False):
        """The options that do not depend on where a file is loaded."""

        source: str
        passes: Sequence[str]
        rules: Sequence[StrPath]
        assume: Mapping[str, str]
        assume_at: Mapping[str, str]
        accept: Sequence[str]
        strict: bool

    class Options(EditOptions, total=False):
        target: str
        env: StrPath
        python: str
        numpy: str
        weights_only: bool
        map_location: str

    class OutputOptions(Options, total=False):
        emit: str
        config: StrPath
        like: StrPath
        optimizer_of: StrPath
        max_shard_size: str | int
        verify: bool | str


def flags_for(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, value in options.items():
        flag = "--" + ("pass" if key == "passes" else key.replace("_", "-"))
        if isinstance(value, Mapping):
            flags += [f"{flag}={name}={each}" for name, each in value.items()]
        elif isinstance(value, (list, tuple)):
            flags += [f"{flag}={each}" for each in value]
        elif isinstance(value, float) and key != "tolerance":
            raise UsageError(f"{key} takes a string, since 1.10 and 1.1 are the same float")
        elif value is not None and value is not False:
            flags.append(flag if value is True else f"{flag}={value}")
    return flags


def word_for(path: StrPath) -> str:
    """Keeps a file's name from being taken for an option, a stream or a list of options."""
    name = os.fspath(path)
    return os.path.join(".", name) if name.startswith(("-", "@")) else name


def locate(program: str) -> str:
    """Every installation scheme puts scripts in the `bin` of a folder above the package."""
    folders = [str(folder / "bin") for folder in list(Path(__file__).resolve().parents)[1:5]]
    found = shutil.which(program, path=os.pathsep.join(folders)) or shutil.which(program)
    if found is None:
        raise Error(f"the program {program} is missing; install ckpt-opt again")
    return found


def execute(
    program: str, words: Sequence[str], sockets: Sequence[int] = ()
) -> subprocess.CompletedProcess[str]:
    """Raises for a failure that left no report."""
    # ckpt-verify links the PyTorch of the first python3 on the path.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    done = subprocess.run(
        [locate(program), *words],
        stdin=subprocess.DEVNULL,
        pass_fds=sockets,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "PATH": path},
    )
    if done.returncode not in (0, 1) or (done.returncode and not done.stdout):
        kind = {1: Refusal, 2: UsageError, 3: CannotCheck}.get(done.returncode, Error)
        raise kind(done.stderr.strip() or f"{program} ended with status {done.returncode}")
    return done


def report_of(program: str, words: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
    sockets = [options["mirror_socket"]] if "mirror_socket" in options else []
    done = execute(program, ["--json", *flags_for(options), *words], sockets)
    report: dict[str, Any] = json.loads(done.stdout)
    # The report is written before the output is put in its place, which can still fail.
    if done.returncode and report.get("status") == "done":
        raise Refusal(done.stderr.strip())
    return report
