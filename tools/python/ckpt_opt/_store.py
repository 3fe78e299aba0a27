"""A folder of any fsspec file system."""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import importlib
import json
import os
import posixpath
import re
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._errors import Error, UsageError
from ._programs import StrPath

# What stores call the fact that changes with a file's content, the most telling first.
MARKS = (
    "ETag",
    "etag",
    "generation",
    "CRC",
    "mtime",
    "LastModified",
    "Last-Modified",
    "last_modified",
    "modify",
    "created",
)
INDEX = re.compile(r"\.index(\.[^./]+)?\.json$")
# A store that is not asynchronous has one connection, which takes one request at a time.
CONNECTION = threading.RLock()


def fsspec_module(name: str) -> Any:
    try:
        return importlib.import_module(f"fsspec.{name}")
    except ImportError:
        raise Error("stores need fsspec; run: pip install 'ckpt-opt[fleet]'") from None


def mark_in(facts: Mapping[str, Any]) -> str:
    return next((str(facts[key]) for key in MARKS if facts.get(key)), "")


def is_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def options_for(url: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Options can stand under the name of a protocol, and are then for that one alone."""
    protocols = fsspec_module("registry").available_protocols()
    own = re.findall(r"(\w+):[:/]", url)
    shared = {key: value for key, value in options.items() if key not in protocols}
    keyed = {key: value for key, value in options.items() if key in protocols and key in own}
    return {**shared, **keyed} if "::" in url else {**shared, **next(iter(keyed.values()), {})}


@dataclass(frozen=True)
class Store:
    """Names are relative to `root`."""

    files: Any
    root: str
    # Whether a file without any mark is read to tell its version. If not, it counts as changed.
    hashes: bool = False
    # What follows the ? in the URL of a file, by its path. It is no part of its name.
    queries: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def at(url: StrPath, options: Mapping[str, Any], *, hashes: bool = False) -> Store:
        url = os.fspath(url)
        files, root = fsspec_module("core").url_to_fs(url, **options_for(url, options))
        # A cache would give what a file held before, and each task copies what it needs anyway.
        while isinstance(files, fsspec_module("implementations.cached").CachingFileSystem):
            files = files.fs
        path, _, query = root.partition("?") if is_web(root) else (root, "", "")
        return Store(files, path, hashes, {path: f"?{query}"} if query else {})

    @staticmethod
    def around(
        urls: Sequence[StrPath], options: Mapping[str, Any]
    ) -> tuple[Store, list[str], list[str]]:
        """The nearest folder that holds all of `urls`, and the folders and files that they name."""
        stores = [Store.at(url, options) for url in urls]
        if not stores or any(store.files != stores[0].files for store in stores):
            raise UsageError("the inputs must be one or more URLs of one file system")
        folders = {store.root.rstrip("/") or "/" for store in stores if store.is_folder()}
        files = {store.root for store in stores if not store.is_folder()}
        steps = [path.split("/") for path in [*folders, *map(posixpath.dirname, files)]]
        common = os.path.commonprefix(steps)
        root = "/" if common == [""] and steps[0][1:] else "/".join(common)
        queries = {path: query for store in stores for path, query in store.queries.items()}
        whole = Store(stores[0].files, root, queries=queries)
        return whole, sorted(map(whole.name_of, folders)), sorted(map(whole.name_of, files))

    def is_folder(self) -> bool:
        # To fsspec, a web address is a folder if what it downloads from there has a link in it.
        with self.turn():
            return self.root.endswith("/") if is_web(self.root) else self.files.isdir(self.root)

    def name_of(self, path: str) -> str:
        return path[len(self.root) :].strip("/")

    def path_of(self, name: str) -> str:
        # An object's key can be any text, and becomes a local path too.
        if {"", ".", ".."} & set(name.split("/")):
            raise Error(f"the name {name!r} could lead out of its folder")
        path = posixpath.join(self.root, name)
        return path + self.queries.get(path, "")

    def url_of(self, name: str) -> str:
        path = posixpath.join(self.root, name)
        return path if self.is_local() or is_web(path) else str(self.files.unstrip_protocol(path))

    def is_local(self) -> bool:
        return isinstance(self.files, fsspec_module("implementations.local").LocalFileSystem)

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Surrounds each request."""
        is_shared = not self.is_local() and not self.files.async_impl
        with CONNECTION if is_shared else contextlib.nullcontext():
            # A cached listing would hide what other workers have written.
            self.files.invalidate_cache()
            yield

    def place_of(self, name: str) -> str:
        """The same text for one file, by whichever store and links it is reached."""
        url = self.url_of(name)
        return os.path.realpath(url) if self.is_local() else url.rstrip("/")

    def facts_in(self, folder: str) -> dict[str, Mapping[str, Any]]:
        """What the store says of each file below a folder."""
        path = posixpath.join(self.root, folder).rstrip("/") or "/"
        with self.turn(), contextlib.suppress(FileNotFoundError):
            found = self.files.find(path + "/" * is_web(path), detail=True)
            return {
                self.name_of(file): facts for file, facts in found.items() if self.name_of(file)
            }
        return {}

    def facts_of(self, name: str) -> Mapping[str, Any] | None:
        """None if there is no such file."""
        with self.turn(), contextlib.suppress(FileNotFoundError):
            return dict(self.files.info(self.path_of(name)))
        return None

    def versions_in(self, folder: str) -> dict[str, str]:
        """Of the files below a folder. A page of links says nothing of its files."""
        return {
            name: (self.version_of(name) if is_web(self.root) else self.version_from(name, facts))
            or "unreadable"
            for name, facts in self.facts_in(folder).items()
        }

    def version_of(self, name: str) -> str | None:
        """None if there is no such file."""
        facts = self.facts_of(name)
        return None if facts is None else self.version_from(name, facts)

    def version_from(self, name: str, facts: Mapping[str, Any]) -> str | None:
        if not self.is_local():
            # The size alone proves nothing.
            mark = mark_in(facts) or (self.hash_of(name) if self.hashes else uuid.uuid4())
            return f"{facts.get('size')} {mark}"
        # As ckpt-opt has it, so that each goes on where the other has stopped.
        with contextlib.suppress(OSError):
            status = os.stat(posixpath.join(self.root, name))
            return f"{status.st_size} {status.st_mtime_ns}"
        return None

    def hash_of(self, name: str) -> str:
        digest = hashlib.sha256()
        with self.turn(), self.files.open(self.path_of(name), "rb") as file:
            for piece in iter(lambda: file.read(1 << 20), b""):
                digest.update(piece)
        return digest.hexdigest()

    def read(self, name: str, start: int | None = None, end: int | None = None) -> bytes:
        with self.turn():
            return bytes(self.files.cat_file(self.path_of(name), start=start, end=end))

    def text_of(self, name: str) -> str:
        """Empty if it cannot be read."""
        try:
            return self.read(name).decode(errors="replace")
        except (OSError, Error):
            return ""

    def shards_of(self, index: str, text: str) -> list[str]:
        """The names that an index lists. One that cannot be read is refused in its turn."""
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            names = json.loads(text)["weight_map"].values()
            listed = {name for name in names if "/" not in name and name.strip(".")}
            return [posixpath.join(posixpath.dirname(index), name) for name in sorted(listed)]
        return []

    def download(self, name: str, local: Path) -> None:
        path = self.path_of(name)
        local.parent.mkdir(parents=True, exist_ok=True)
        if self.is_local():
            local.symlink_to(path)
        else:
            with self.turn():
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
        """The file appears whole. A local one is renamed, and gains no reader."""
        path = self.path_of(name)
        if self.is_local():
            os.makedirs(posixpath.dirname(path), exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                staged.chmod(staged.stat().st_mode & os.stat(path).st_mode)
            staged.replace(path)
        else:
            self.put(staged, name)

    def put(self, local: Path, name: str) -> None:
        """Copies a file into the store."""
        path = self.path_of(name)
        with self.turn():
            if self.files.async_impl:
                self.files.put_file(str(local), path)
                return
            # On a server's disk, a file shows while it is written.
            self.files.makedirs(posixpath.dirname(path), exist_ok=True)
            hidden = posixpath.join(posixpath.dirname(path), f".ckpt-opt-{uuid.uuid4().hex}.part")
            self.files.put_file(str(local), hidden)
            self.files.mv(hidden, path)

    def remove(self, name: str) -> None:
        with self.turn(), contextlib.suppress(FileNotFoundError):
            self.files.rm_file(self.path_of(name))
