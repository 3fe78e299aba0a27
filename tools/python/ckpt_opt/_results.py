"""What the functions return: the programs' JSON, as objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    """One message, with the first of the `count` places that it is about."""

    severity: str
    """"change", "note", "warning" or "error"."""
    message: str
    path: str | None = None
    count: int = 1
    pass_name: str | None = None
    help: str | None = None

    def __str__(self) -> str:
        place = f", at {self.path}" if self.path else ""
        return self.message + place + (f"; {self.help}" if self.help else "")


@dataclass(frozen=True)
class Conversion:
    """What became of one file."""

    status: str
    """"done"; from `convert_many`, also "skipped" or "refused"."""
    input: str
    output: str | None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Info:
    """What a file is, and which PyTorch loads it."""

    format: str
    content: str
    written_by: tuple[str, ...]
    """The releases that could have written it."""
    loads_in: tuple[str, ...]
    """The releases that load it as it is; given a target, that one or none."""
    fix: str | None
    """A command that converts it, if it needs one."""
    findings: tuple[Finding, ...]
    details: Mapping[str, Any] = field(repr=False)
    """Its entry in `ckpt-info --json`."""

    @property
    def unknown_in(self) -> tuple[str, ...]:
        """The releases for which the answer is neither yes nor no."""
        verdicts = [self.details["target"]] if self.details["target"] else self.details["timeline"]
        return tuple(verdict["release"] for verdict in verdicts if verdict["answer"] == "unknown")

    @property
    def unchecked(self) -> tuple[str, ...]:
        """The classes and functions that are not PyTorch's, for which `loads_in` does not speak."""
        return tuple(self.details["unchecked"])


@dataclass(frozen=True)
class Difference:
    """One way in which two files differ."""

    kind: str
    path: str
    message: str
    max_absolute_error: float | None
    max_relative_error: float | None


@dataclass(frozen=True)
class Verification:
    """True if all that was checked is equal."""

    equivalent: bool
    differences: tuple[Difference, ...]
    unchecked: tuple[Finding, ...]
    details: Mapping[str, Any] = field(repr=False)
    """All of `ckpt-verify --json`."""

    def __bool__(self) -> bool:
        return self.equivalent


def findings_in(entries: list[dict[str, Any]]) -> tuple[Finding, ...]:
    return tuple(
        Finding(e["severity"], e["message"], e["path"], e["count"], e["pass"], e["help"])
        for e in entries
    )


def conversion_in(report: dict[str, Any]) -> Conversion:
    findings = findings_in(report["findings"])
    return Conversion(report["status"], report["input"], report["output"], findings)
