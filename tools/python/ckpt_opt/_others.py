"""Brings the checkpoints that pass options name to workers, which share no disk with the caller."""

from __future__ import annotations

import contextlib
import os
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ._store import Store


@dataclass(frozen=True)
class Other:
    """The files of one checkpoint option, on the caller's disk."""

    folder: str
    names: Sequence[str]

    def places(self) -> set[str]:
        return {os.path.realpath(Path(self.folder, name)) for name in self.names}


@dataclass(frozen=True)
class Copies:
    """Lies in `store`, as `--checkpoints-in` wants it: a numbered folder for each option."""

    store: Store
    names: Sequence[str]

    def download(self, folder: Path) -> None:
        for name in self.names:
            self.store.download(name, folder / name)


@contextlib.contextmanager
def copies_in(destination: Store, others: Sequence[Other]) -> Iterator[Copies]:
    """The destination is the one place that every worker is known to reach."""
    store = Store(destination.files, destination.path_of(f".ckpt-opt-{uuid.uuid4().hex}.part"))
    files = {
        f"{number}/{name}": Path(other.folder, name)
        for number, other in enumerate(others)
        for name in other.names
    }
    if store.is_local():
        os.makedirs(store.root, mode=0o700)
    try:
        for name, local in files.items():
            store.put(local, name)
        yield Copies(store, list(files))
    finally:
        with store.turn(), contextlib.suppress(FileNotFoundError):
            store.files.rm(store.root, recursive=True)
