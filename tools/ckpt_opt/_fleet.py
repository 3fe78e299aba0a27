"""Converts a store of files on the workers of any executor."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import posixpath
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._api import warn_of_losses
from ._errors import CannotCheck, Refusal, UsageError
from ._programs import StrPath, execute, flags_for, report_of, word_for
from ._results import Conversion, Finding, conversion_in
from ._store import Group, Store, groups_in

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._programs import OutputOptions

# In the destination. Each file in it records one finished group.
RECEIPTS = ".ckpt-opt"


@dataclass(frozen=True)
class Work:
    """What every task needs. Workers share no disk with the caller, so rules travel as packs."""

    source: Store
    destination: Store
    options: Mapping[str, Any]
    packs: Sequence[bytes]
    call: str = field(default_factory=lambda: uuid.uuid4().hex)

    def stamp(self, names: Sequence[str]) -> str:
        """Changes with the options, the rules, the program and the inputs."""
        settings = [sorted(flags_for(self.options)), self.packs, version_of_program()]
        inputs = [(self.source.place_of(name), self.source.version_of(name)) for name in names]
        return hashlib.sha256(repr([settings, inputs]).encode()).hexdigest()


@functools.lru_cache(maxsize=1)
def version_of_program() -> str:
    return execute("ckpt-opt", ["--version"]).stdout


def convert_locally(work: Work, names: Sequence[str], scratch: Path) -> list[Conversion]:
    """The paths in the results are relative."""
    inputs, outputs = scratch / "in", scratch / "out"
    for name in names:
        work.source.download(name, inputs / name)
    packs = [scratch / f"{number}.pack" for number in range(len(work.packs))]
    for pack, content in zip(packs, work.packs):
        pack.write_bytes(content)
    folder = outputs / posixpath.dirname(names[0])
    options = {**work.options, "rules": packs, "output_dir": folder}
    report = report_of("ckpt-opt", [str(inputs / name) for name in names], options)
    return [
        replace(
            result,
            input=os.path.relpath(result.input, inputs),
            output=result.output and os.path.relpath(result.output, outputs),
        )
        for result in map(conversion_in, report["files"])
    ]


def recalled(result: Mapping[str, Any], by_this_call: bool) -> Conversion:
    """A worker can finish a task and die with its answer, which must not turn into "skipped"."""
    if not by_this_call:
        return Conversion("skipped", result["input"], result["output"])
    findings = tuple(Finding(**finding) for finding in result["findings"])
    return Conversion("done", result["input"], result["output"], findings)


def files_of(results: Sequence[Conversion], folder: Path) -> list[str]:
    """The index of a sharded set goes last, since it is what makes the set appear."""
    files = []
    for output in [folder / result.output for result in results if result.output]:
        parts = list(output.iterdir()) if output.is_dir() else [output]
        files += sorted(parts, key=lambda part: part.suffix == ".json")
    return [os.path.relpath(file, folder) for file in files]


def convert_group(work: Work, group: Group) -> list[Conversion]:
    """One task. The receipt goes last, so a task that was cut off is simply done again."""
    store, names = work.destination, group.names
    receipt = posixpath.join(RECEIPTS, hashlib.sha256(os.fsencode(names[0])).hexdigest()[:32])
    stamp = work.stamp(names)
    untouched = []
    if store.version_of(receipt):
        last = json.loads(store.read(receipt))
        untouched = [name for name, version in last["files"] if store.version_of(name) == version]
        if last["stamp"] == stamp and len(untouched) == len(last["files"]):
            return [recalled(result, last["call"] == work.call) for result in last["results"]]

    with tempfile.TemporaryDirectory(prefix="ckpt-opt-") as folder:
        scratch = Path(folder)
        results = convert_locally(work, names, scratch)
        files = files_of(results, scratch / "out")
        if any(store.place_of(name) in group.endangered for name in files):
            raise Refusal("its output would replace an input; choose another output_dir")
        for name in files:
            store.upload(scratch / "out" / name, name)
        # Loaders that go by the folder would take the shards of an earlier cut too.
        sets = {result.output for result in results}
        for name in set(untouched) - set(files):
            if posixpath.dirname(name) in sets and store.place_of(name) not in group.endangered:
                store.files.rm_file(store.path_of(name))
        if all(result.status == "done" for result in results):
            record = {
                "stamp": stamp,
                "call": work.call,
                "files": [(name, store.version_of(name)) for name in files],
                "results": [asdict(result) for result in results],
            }
            (scratch / "receipt").write_text(json.dumps(record))
            store.upload(scratch / "receipt", receipt)
    return results


def compiled(rules: StrPath) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        execute("ckpt-rules", ["compile", word_for(rules), "-o", f"{folder}/pack"])
        return Path(folder, "pack").read_bytes()


def convert_many(
    inputs: StrPath | Sequence[StrPath],
    output_dir: StrPath,
    *,
    executor: Executor | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: Unpack[OutputOptions],
) -> list[Conversion]:
    """Does what `ckpt-opt --output-dir` does, on fsspec URLs: of a folder, or of several files.

    Returns an outcome for each checkpoint, in the order of their names. One that is refused raises
    nothing and does not stop the rest. Without an executor, it uses threads.
    """
    target = Store.at(output_dir, storage_options or {})
    origin, names = Store.listing(inputs, storage_options or {}, target)
    groups = groups_in(origin, names, target)
    if not groups:
        raise UsageError(f"found no checkpoint in {inputs}")
    rules = options.get("rules") or []
    packs = [
        compiled(file) for file in ([rules] if isinstance(rules, (str, os.PathLike)) else rules)
    ]
    work = Work(origin, target, {**options, "rules": None}, packs)

    results: list[Conversion] = []
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        futures = [(executor or threads).submit(convert_group, work, group) for group in groups]
        try:
            for group, future in zip(groups, futures):
                try:
                    results += future.result()
                except (UsageError, CannotCheck):
                    raise
                except Exception as error:  # Each store and each executor has its own kinds.
                    cause = Finding("error", f"{type(error).__name__}: {error}")
                    results += [Conversion("refused", name, None, (cause,)) for name in group.names]
        finally:
            for future in futures:
                future.cancel()
    results = [
        replace(r, input=origin.url_of(r.input), output=r.output and target.url_of(r.output))
        for r in sorted(results, key=lambda result: result.input.split("/"))
    ]
    for result in results:
        warn_of_losses(result)
    return results
