"""Converts PyTorch checkpoints between releases, without running them."""

from ._api import convert, info, verify
from ._errors import CannotCheck, Error, LossWarning, Refusal, UsageError
from ._fleet import convert_many
from ._load import load
from ._results import Conversion, Difference, Finding, Info, Verification

__all__ = [
    "CannotCheck",
    "Conversion",
    "Difference",
    "Error",
    "Finding",
    "Info",
    "LossWarning",
    "Refusal",
    "UsageError",
    "Verification",
    "convert",
    "convert_many",
    "info",
    "load",
    "verify",
]
