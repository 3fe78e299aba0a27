"""What travels with each task to a worker, which shares no disk with the caller."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._others import Copies
from ._passwords import Passwords
from ._programs import StrPath, execute, word_for
from ._store import INDEX, Store


@dataclass(frozen=True)
class Work:
    source: Store
    destination: Store
    options: Mapping[str, Any]
    packs: Sequence[bytes]
    passwords: Passwords
    others: Copies | None

    def options_in(self, folder: Path) -> dict[str, Any]:
        """Puts the rules and the passes' checkpoints into `folder`, and names them there."""
        packs = [folder / f"{number}.pack" for number in range(len(self.packs))]
        for pack, content in zip(packs, self.packs):
            pack.write_bytes(content)
        options = {**self.options, "rules": packs}
        if self.others:
            options["checkpoints_in"] = folder / "others"
            self.others.download(folder / "others")
        return options


def listed(paths: StrPath | Sequence[StrPath]) -> Sequence[StrPath]:
    return [paths] if isinstance(paths, (str, os.PathLike)) else paths


def packs_for(options: Mapping[str, Any]) -> list[bytes]:
    packs = []
    for rules in listed(options.get("rules") or []):
        with tempfile.TemporaryDirectory() as folder:
            execute("ckpt-rules", ["compile", word_for(rules), "-o", f"{folder}/pack"])
            packs.append(Path(folder, "pack").read_bytes())
    return packs


def files_of(folder: Path) -> list[str]:
    """The names below a folder. Those that make a checkpoint appear come last."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    return sorted(names, key=lambda name: (bool(INDEX.search(name)) or name == ".metadata", name))
