"""Has ckpt-opt plan a batch, from a listing of stores that it cannot reach itself.

Which files are checkpoints, what their outputs are called, and which are done is decided there.
"""

from __future__ import annotations

import contextlib
import json
import posixpath
import re
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import Error
from ._others import Other
from ._programs import report_of
from ._store import INDEX, Store

RECEIPTS = ".ckpt-opt"


@dataclass(frozen=True)
class Job:
    """One checkpoint. The fields from `done` on are those of Standing, in lib/Driver/Journal.h."""

    input: str
    shards: Sequence[str]
    output: str
    obstacle: str
    done: bool
    own: Mapping[str, str]
    receipt: str
    record: Mapping[str, str]


def entries_of(
    top: str, store: Store, versions: Mapping[str, str | None], texts: Mapping[str, str]
) -> dict[str, Any]:
    """A name without a version is a folder."""
    return {
        posixpath.join(top, name).rstrip("/"): {
            "place": store.place_of(name),
            "version": version,
            "text": texts.get(name, ""),
        }
        for name, version in {"": None, **versions}.items()
    }


def list_inputs(
    store: Store, folders: Sequence[str], files: Sequence[str], threads: ThreadPoolExecutor
) -> dict[str, Any]:
    versions: dict[str, str | None] = dict.fromkeys(folders)
    for folder in folders:
        versions.update(store.versions_in(folder))
    indexes = [name for name in {*versions, *files} if INDEX.search(name)]
    texts = dict(zip(indexes, threads.map(store.text_of, indexes)))
    shards = {shard for name, text in texts.items() for shard in store.shards_of(name, text)}
    unlisted = sorted({*files, *shards} - versions.keys())
    for name, version in zip(unlisted, threads.map(store.version_of, unlisted)):
        versions[name] = version or "absent"
    return entries_of("in", store, versions, texts)


def list_outputs(store: Store, threads: ThreadPoolExecutor) -> dict[str, Any]:
    """The receipts, and the files that they name."""

    def written(receipt: str) -> dict[str, str | None]:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, Error):
            return {name: store.version_of(name) for name in json.loads(receipt)["files"]}
        return {}

    versions = store.versions_in(RECEIPTS)
    texts = dict(zip(versions, threads.map(store.text_of, versions)))
    for files in threads.map(written, texts.values()):
        versions.update({name: version for name, version in files.items() if version})
    return entries_of("out", store, versions, texts)


def ask(listing: Mapping[str, Any], names: Sequence[str], options: Mapping[str, Any]) -> Any:
    with tempfile.TemporaryDirectory(prefix="ckpt-opt-") as scratch:
        Path(scratch, "listing").write_text(json.dumps(listing))
        # There may be more names than a command line takes.
        words = [re.sub(r"([\s\\'\"])", r"\\\1", f"in/{name}") for name in names]
        Path(scratch, "inputs").write_text("\n".join(words), "utf-8", "replace")
        where = {"listing": f"{scratch}/listing", "output_dir": "out"}
        return report_of("ckpt-opt", [f"@{scratch}/inputs"], {**options, **where})


def others_of(options: Mapping[str, Any]) -> list[Other]:
    """The checkpoints that the passes among the options read."""
    return [Other(**other) for other in ask({}, ["any"], options)["checkpoints"]]


def plan(
    source: Store,
    folders: Sequence[str],
    files: Sequence[str],
    destination: Store,
    options: Mapping[str, Any],
) -> tuple[list[Job], list[Other]]:
    with ThreadPoolExecutor() as threads:
        listing = list_inputs(source, folders, files, threads)
        listing.update(list_outputs(destination, threads))
    report = ask(listing, [*folders, *files], options)
    others = [Other(**other) for other in report["checkpoints"]]
    inputs = {place for other in others for place in other.places()}
    for job in report["jobs"]:
        for name in [job["output"], *job["own"]] if inputs and not job["obstacle"] else []:
            if destination.place_of(name) in inputs:
                job["obstacle"] = f"the output {name} is a checkpoint that a pass reads"
        job["input"], *job["shards"] = (n.split("/", 1)[1] for n in [job["input"], *job["shards"]])
    return [Job(**job) for job in report["jobs"]], others
