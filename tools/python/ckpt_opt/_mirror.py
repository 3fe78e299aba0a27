"""Shows ckpt-opt the files of a store, and fetches only the ranges that it reads.

lib/Support/Mirror.h is the other half.
"""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import Error
from ._programs import StrPath
from ._store import INDEX, Store, mark_in

# Together, these bound the memory of a task.
LARGEST_REQUEST, REQUESTS_AT_ONCE = 16 << 20, 8


@dataclass(frozen=True)
class Source:
    """A file or a folder of a store, with the size and the mark of each file that it has."""

    store: Store
    name: str
    files: Mapping[str, tuple[int, str]]

    @staticmethod
    def at(url: StrPath, options: Mapping[str, Any]) -> Source:
        store, folders, files = Store.around([url], options)
        if store.is_local():
            return Source(store, [*folders, *files][0], {})
        found = store.facts_in("") if folders else {}
        names = [*found, *files]
        for index in filter(INDEX.search, files):
            names += store.shards_of(index, store.text_of(index))
        for name in names:
            if found.get(name, {}).get("size") is None:
                found[name] = store.facts_of(name) or {}
        sized = {n: (f["size"], mark_in(f)) for n, f in found.items() if f.get("size") is not None}
        return Source(store, [*folders, *files][0], sized)


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.places: dict[str, tuple[Store, str]] = {}
        # For each file, the ranges that are there: in order, and apart.
        self.present: dict[str, list[tuple[int, int]]] = {}

    def show(self, source: Source, label: str) -> str:
        """Returns the path under which ckpt-opt finds it."""
        if source.store.is_local():
            return source.store.url_of(source.name)
        (self.folder / label).mkdir(parents=True)
        for name, (size, _) in source.files.items():
            source.store.path_of(name)
            path = self.folder / label / name
            path.parent.mkdir(parents=True, exist_ok=True)
            # Nothing says who else may read it there, and an output follows its input.
            path.touch(0o600)
            os.truncate(path, size)
            self.places[str(path)] = source.store, name
        return str(self.folder / label / source.name)

    def claim(self, path: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
        """Yields the requests that fill what is missing of a range, which then counts as there."""
        joined: list[tuple[int, int]] = []
        gaps, at = [], start
        for low, high in self.present.get(path, []):
            if high < start or low > end:
                joined.append((low, high))
                continue
            gaps.append((at, low))
            start, at = min(start, low), max(at, high)
        gaps.append((at, end))
        self.present[path] = sorted([*joined, (start, max(at, end))])
        for low, high in gaps:
            for first in range(low, high, LARGEST_REQUEST):
                yield path, first, min(first + LARGEST_REQUEST, high)

    def fetch(self, path: str, start: int, end: int) -> None:
        store, name = self.places[path]
        content = store.read(name, start, end)
        # A web server may ignore the range, and send the whole file.
        if len(content) == os.path.getsize(path):
            start = 0
            self.present[path] = [(0, len(content))]
        elif len(content) != end - start:
            raise Error(f"{name} changed while it was read")
        with open(path, "r+b") as file:
            file.seek(start)
            file.write(content)

    def serve(self, connection: socket.socket) -> None:
        threads = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        wanted: list[tuple[str, int, int]] = []
        with connection, connection.makefile("rb") as lines, threads:
            for line in lines:
                if line.strip():
                    start, size, path = line.decode().split()
                    path = os.fsdecode(bytes.fromhex(path))
                    wanted += self.claim(path, int(start), int(start) + int(size))
                    continue
                list(threads.map(lambda request: self.fetch(*request), wanted))
                wanted = []
                connection.sendall(b"\n")

    @contextlib.contextmanager
    def serving(self) -> Iterator[dict[str, Any]]:
        """Gives the options for one run of ckpt-opt. An error of the store goes before its own."""
        ours, theirs = socket.socketpair()
        with ThreadPoolExecutor(1) as thread:
            served = thread.submit(self.serve, ours)
            try:
                with theirs:
                    yield {"mirror": self.folder, "mirror_socket": theirs.fileno()}
            finally:
                served.result()
