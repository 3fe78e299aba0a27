"""A folder of any fsspec file system."""

from __future__ import annotations

import contextlib
import filecmp
import importlib
import os
import posixpath
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import Error, UsageError
from ._programs import StrPath

# What stores call the fact that changes with a file's content, the most telling first.
MARKS = (
    "ETag",
    "etag",
    "generation",
    "mtime",
    "LastModified",
    "last_modified",
    "modify",
    "created",
)


@dataclass(frozen=True)
class Store:
    """Names are relative to `root`."""

    files: Any
    root: str

    @staticmethod
    def at(url: StrPath, options: Mapping[str, Any]) -> Store:
        try:
            fsspec = importlib.import_module("fsspec")
        except ImportError:
            raise Error("convert_many needs fsspec; run: pip install 'ckpt-opt[fleet]'") from None
        # A cached listing would hide what other workers have written.
        return Store(*fsspec.url_to_fs(os.fspath(url), **{"use_listings_cache": False, **options}))

    @staticmethod
    def around(
        urls: Sequence[StrPath], options: Mapping[str, Any]
    ) -> tuple[Store, list[str], list[str]]:
        """The nearest folder that holds all of `urls`, and the folders and files that they name."""
        stores = [Store.at(url, options) for url in urls]
        if not stores or any(store.files != stores[0].files for store in stores):
            raise UsageError("the inputs must be one or more URLs of one file system")
        paths = {store.root for store in stores}
        folders = set(filter(stores[0].files.isdir, paths))
        root = posixpath.commonpath([*folders, *map(posixpath.dirname, paths - folders)])
        whole = Store(stores[0].files, root)
        return (
            whole,
            sorted(map(whole.name_of, folders)),
            sorted(map(whole.name_of, paths - folders)),
        )

    def name_of(self, path: str) -> str:
        return path[len(self.root) :].strip("/")

    def path_of(self, name: str) -> str:
        # An object's key can be any text, and becomes a local path too.
        if {"", ".", ".."} & set(name.split("/")):
            raise Error(f"the name {name!r} could lead out of its folder")
        return posixpath.join(self.root, name)

    def url_of(self, name: str) -> str:
        path = posixpath.join(self.root, name)
        return path if self.is_local() else str(self.files.unstrip_protocol(path))

    def is_local(self) -> bool:
        return bool(getattr(self.files, "local_file", False))

    def place_of(self, name: str) -> str:
        """The same text for one file, by whichever store and links it is reached."""
        url = self.url_of(name)
        return os.path.realpath(url) if self.is_local() else url.rstrip("/")

    def versions_in(self, folder: str, depth: int | None = None) -> dict[str, str]:
        """Of the files below a folder."""
        path = posixpath.join(self.root, folder).rstrip("/") or "/"
        return {
            self.name_of(file): self.version_from(file, facts) or "unreadable"
            for file, facts in self.files.find(path, maxdepth=depth, detail=True).items()
        }

    def version_of(self, name: str) -> str | None:
        """None if there is no such file."""
        path = self.path_of(name)
        try:
            return self.version_from(path, self.files.info(path))
        except FileNotFoundError:
            return None

    def version_from(self, path: str, facts: Mapping[str, Any]) -> str | None:
        if not self.is_local():
            # The size alone proves nothing, so a file without any mark always counts as changed.
            mark = next((facts[key] for key in MARKS if facts.get(key)), None) or uuid.uuid4()
            return f"{facts.get('size')} {mark}"
        # As ckpt-opt has it, so that each goes on where the other has stopped.
        with contextlib.suppress(OSError):
            status = os.stat(path)
            return f"{status.st_size} {status.st_mtime_ns}"
        return None

    def text_of(self, name: str) -> str:
        """Empty if it cannot be read."""
        try:
            return bytes(self.files.cat_file(self.path_of(name))).decode(errors="replace")
        except (OSError, Error):
            return ""

    def download(self, name: str, local: Path) -> None:
        path = self.path_of(name)
        local.parent.mkdir(parents=True, exist_ok=True)
        if self.is_local():
            local.symlink_to(path)
        else:
            self.files.get_file(path, str(local))
            # Nothing says who else may read it there, and an output follows its input.
            local.chmod(0o600)

    def is_read_only(self, name: str) -> bool:
        path = Path(self.path_of(name))
        return self.is_local() and path.exists() and not path.stat().st_mode & 0o222

    def holds(self, name: str, local: Path) -> bool:
        with tempfile.TemporaryDirectory(prefix="ckpt-opt-") as folder:
            self.download(name, Path(folder, "copy"))
            return filecmp.cmp(Path(folder, "copy"), local, shallow=False)

    @contextlib.contextmanager
    def staging(self, name: str) -> Iterator[Path]:
        """A folder in which to write what `upload` is to put at `name`, or below it."""
        beside = posixpath.dirname(self.path_of(name)) if self.is_local() else None
        if beside:
            os.makedirs(beside, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", ".ckpt-opt-", beside) as folder:
            yield Path(folder)

    def upload(self, staged: Path, name: str) -> None:
        """An object appears whole by itself. A file is renamed, and gains no reader."""
        path = self.path_of(name)
        if self.is_local():
            os.makedirs(posixpath.dirname(path), exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                staged.chmod(staged.stat().st_mode & os.stat(path).st_mode)
            staged.replace(path)
        else:
            self.files.put_file(str(staged), path)
