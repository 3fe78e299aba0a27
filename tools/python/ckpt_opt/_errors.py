"""The exceptions and the warning of the package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ._results import Finding, findings_in


class Error(Exception):
    """The base of the exceptions that this package raises."""


class Refusal(Error):
    """A file cannot be read or converted as asked. Nothing was written."""

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


class UsageError(Error, ValueError):
    """An option is at fault, not the checkpoint."""


class CannotCheck(Error):
    """Verification lacks what it needs, such as PyTorch or CUDA."""


class LossWarning(UserWarning):
    """A conversion guessed something, or left something out."""


def refusal_of(report: Mapping[str, Any], path: str) -> Refusal:
    errors = [finding for finding in findings_in(report["findings"]) if finding.severity == "error"]
    lines = [f"{path}: {error}" for error in errors]
    if report.get("accept"):
        lines.append(f"If you can live with that, add {report['accept']} to accept=.")
    return Refusal("\n".join(lines), errors)
