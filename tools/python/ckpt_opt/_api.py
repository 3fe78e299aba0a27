"""One function for each of the programs."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from ._errors import LossWarning, UsageError, refusal_of
from ._programs import StrPath, report_of, word_for
from ._results import (
    Conversion,
    Difference,
    Info,
    Verification,
    conversion_in,
    findings_in,
)
from ._spread import spread

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._programs import Options, OutputOptions


def warn_of_losses(conversion: Conversion) -> None:
    """Points at the caller of the public function that calls this."""
    for finding in conversion.findings:
        if finding.severity == "warning":
            warnings.warn(f"{conversion.input}: {finding}", LossWarning, stacklevel=3)


def convert_quietly(path: StrPath, output: StrPath, options: Mapping[str, Any]) -> Conversion:
    report = report_of("ckpt-opt", [word_for(path), "-o", word_for(output)], options)
    if report["status"] != "done":
        raise refusal_of(report, report["input"])
    return conversion_in(report)


def convert(
    path: StrPath,
    output: StrPath,
    *,
    executor: Executor | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: Unpack[OutputOptions],
) -> Conversion:
    """Writes the converted file, or raises Refusal. Each guess or loss is a LossWarning.

    With an executor, the paths are fsspec URLs, and each shard of the result is a task.
    """
    if executor:
        result = spread(path, output, executor, storage_options or {}, options)
    elif storage_options:
        raise UsageError("storage_options goes with an executor")
    else:
        result = convert_quietly(path, output, options)
    warn_of_losses(result)
    return result


def info(
    path: StrPath,
    *,
    target: str | None = None,
    env: StrPath | None = None,
    weights_only: bool = False,
) -> Info:
    """Describes a file, or raises Refusal if it cannot be read."""
    options = {"target": target, "env": env, "weights_only": weights_only}
    (file,) = report_of("ckpt-info", [word_for(path)], options)["files"]
    if not file["readable"]:
        raise refusal_of(file, file["path"])
    verdicts = [file["target"]] if file["target"] else file["timeline"]
    return Info(
        format=file["format"],
        content=file["content"],
        written_by=tuple(file["written_by"]["releases"]),
        loads_in=tuple(verdict["release"] for verdict in verdicts if verdict["works"]),
        fix=file["fix"],
        findings=findings_in(file["findings"]),
        details=file,
    )


def verify(
    a: StrPath,
    b: StrPath,
    *,
    device: str = "cpu",
    env_a: StrPath | None = None,
    env_b: StrPath | None = None,
    input: StrPath | None = None,
    code: StrPath | None = None,
    tolerance: float | None = None,
    **options: Unpack[Options],
) -> Verification:
    """Compares two files. The options are those with which `convert` made the second."""
    running = {"env_a": env_a, "env_b": env_b, "input": input, "code": code, "tolerance": tolerance}
    report = report_of(
        "ckpt-verify", [word_for(a), word_for(b)], {"device": device, **running, **options}
    )
    differences = tuple(
        Difference(
            each["kind"],
            each["path"],
            each["message"],
            each["max_absolute_error"],
            each["max_relative_error"],
        )
        for each in report["differences"]
    )
    return Verification(not differences, differences, findings_in(report["unchecked"]), report)
