"""A folder of any fsspec file system, and the checkpoints in it."""

from __future__ import annotations

import importlib
import json
import os
import posixpath
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import Error, UsageError
from ._programs import StrPath

INDEX = ".index.json"
# As in `ckpt-opt --output-dir`.
SUFFIXES = (".pth.tar", ".pt.tar", ".pth", ".pt", ".bin", ".ckpt", ".pkl", ".safetensors", INDEX)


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
    def listing(
        source: StrPath | Sequence[StrPath], options: Mapping[str, Any], outputs: Store
    ) -> tuple[Store, list[str]]:
        """The folder that holds all of `source`, and the names of its files in that.

        A folder that has `outputs` inside it is listed without them.
        """
        urls = [source] if isinstance(source, (str, os.PathLike)) else source
        stores = [Store.at(url, options) for url in urls]
        if not stores or any(store.files != stores[0].files for store in stores):
            raise UsageError("the inputs must be one or more URLs of one file system")
        files = stores[0].files
        folders = []
        paths: set[str] = set()
        for store in stores:
            if files.isdir(store.root):
                folders.append(store.root)
                paths.update(posixpath.join(store.root, n) for n in store.checkpoints(outputs))
            else:
                folders.append(posixpath.dirname(store.root))
                paths.add(store.root)
        root = posixpath.commonpath(folders)
        return Store(files, root), sorted(path[len(root) :].lstrip("/") for path in paths)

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

    def checkpoints(self, outputs: Store) -> list[str]:
        here, avoided = self.place_of("") + "/", outputs.place_of("") + "/"
        nested = avoided != here and avoided.startswith(here)
        names = [path[len(self.root) :].lstrip("/") for path in self.files.find(self.root)]
        return [
            name
            for name in names
            if name.lower().endswith(SUFFIXES)
            and "/." not in "/" + name
            and not (nested and (here + name).startswith(avoided))
        ]

    def version_of(self, name: str) -> str | None:
        """None if there is no such file."""
        try:
            facts = self.files.info(self.path_of(name))
        except FileNotFoundError:
            return None
        return repr([facts.get(key) for key in ("size", "ETag", "etag", "mtime", "generation")])

    def read(self, name: str) -> bytes:
        return bytes(self.files.cat_file(self.path_of(name)))

    def download(self, name: str, local: Path) -> None:
        path = self.path_of(name)
        local.parent.mkdir(parents=True, exist_ok=True)
        if self.is_local():
            local.symlink_to(path)
        else:
            self.files.get_file(path, str(local))

    def upload(self, local: Path, name: str) -> None:
        """An object appears whole by itself. A file does so by being renamed."""
        path = self.path_of(name)
        if not self.is_local():
            self.files.put_file(str(local), path)
            return
        hidden = Path(path).with_name(f".ckpt-opt-{uuid.uuid4().hex}.part")
        hidden.parent.mkdir(parents=True, exist_ok=True)
        self.files.put_file(str(local), str(hidden))
        hidden.replace(path)


def stem_of(name: str) -> str:
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), None)
    return stem_of(name[: -len(suffix)]) if suffix else name


def shards_of(store: Store, index: str) -> list[str]:
    """An index that cannot be read lists nothing here, and is refused in its turn."""
    try:
        files = set(json.loads(store.read(index))["weight_map"].values())
        return [posixpath.join(posixpath.dirname(index), f) for f in files if "/" not in f]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


@dataclass(frozen=True)
class Group:
    """Files that one run must see together: a sharded set, and those whose outputs could clash."""

    names: Sequence[str]
    # The places of those inputs, of any group, where its outputs might land.
    endangered: frozenset[str]


def groups_in(store: Store, names: Sequence[str], outputs: Store) -> list[Group]:
    owners = {name: name for name in names}
    for index in [name for name in names if name.endswith(INDEX)]:
        owners.update(dict.fromkeys(shards_of(store, index), index))
    groups: dict[str, list[str]] = {}
    # An output is a file with its input's stem, or lies in a folder of that name.
    near: dict[str, set[str]] = {}
    for name in sorted(owners):
        groups.setdefault(stem_of(owners[name]), []).append(name)
        place = store.place_of(name)
        for key in (stem_of(place), stem_of(posixpath.dirname(place))):
            near.setdefault(key, set()).add(place)
    return [
        Group(own, frozenset([*map(store.place_of, own), *near.get(outputs.place_of(stem), ())]))
        for stem, own in groups.items()
    ]
