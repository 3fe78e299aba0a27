"""Spreads the shards of one result over the workers of an executor."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from ._errors import Refusal, UsageError, refusal_of
from ._mirror import Mirror, Source
from ._others import copies_in
from ._passwords import Passwords
from ._plan import others_of
from ._programs import StrPath, report_of
from ._results import Conversion, Finding, conversion_in
from ._store import Store
from ._work import Work, files_of, packs_for

# For --only-shard: all the other files, and an empty one in the place of each shard.
NO_SHARD = "-"


def run(work: Work, sources: Mapping[str, Source], shard: str, output: Path) -> Conversion:
    with tempfile.TemporaryDirectory(prefix="ckpt-opt-") as folder:
        mirror = Mirror(Path(folder, "mirror"))
        paths = {label: mirror.show(source, label) for label, source in sources.items()}
        options = {**work.options_in(Path(folder)), "config": paths.get("config")}
        with mirror.serving() as served:
            words = [paths["input"], "-o", str(output)]
            report = report_of("ckpt-opt", words, {**options, **served, "only_shard": shard})
    if report["status"] != "done":
        shown = work.passwords.hide_in_url(work.source.url_of(sources["input"].name))
        raise refusal_of(report, shown)
    return conversion_in(report)


def write_shard(work: Work, sources: Mapping[str, Source], shard: str) -> Sequence[Finding]:
    """One task. It gives the same bytes however often it runs."""
    with work.passwords.hidden(), work.destination.staging(shard) as staging:
        result = run(work, sources, shard, staging / "out")
        work.destination.upload(staging / "out" / shard, shard)
    return result.findings


def write_shards(
    work: Work, sources: Mapping[str, Source], shards: Sequence[str], executor: Executor
) -> list[Finding]:
    futures = [executor.submit(write_shard, work, sources, shard) for shard in shards]
    try:
        # Even after a failure: a task that went on would add its shard when the others are gone.
        wait(futures)
        return [finding for future in futures for finding in future.result()]
    finally:
        for future in futures:
            future.cancel()


def check_options(options: Mapping[str, Any]) -> None:
    is_sharded = options.get("max_shard_size") and not options.get("emit")
    if not is_sharded and options.get("emit") != "pretrained":
        raise UsageError('an executor writes shards, and needs max_shard_size or emit="pretrained"')
    if options.get("verify"):
        raise UsageError(
            "verify reads the whole checkpoint; call it afterwards, without an executor"
        )


def spread(
    path: StrPath,
    output: StrPath,
    executor: Executor,
    storage_options: Mapping[str, Any],
    options: Mapping[str, Any],
) -> Conversion:
    check_options(options)
    urls = {"input": path, **({"config": options["config"]} if options.get("config") else {})}
    passwords = Passwords([*urls.values(), output])
    with passwords.hidden(), contextlib.ExitStack() as stack:
        sources = {label: Source.at(url, storage_options) for label, url in urls.items()}
        origin, target = sources["input"], Store.at(output, storage_options)
        shown = [
            passwords.hide_in_url(s.url_of(n))
            for s, n in ((origin.store, origin.name), (target, ""))
        ]
        if target.facts_in(""):
            raise Refusal(f"{shown[1]} holds files, and the result goes into a new or empty folder")
        work = Work(origin.store, target, options, packs_for(options), passwords, None)
        stack.callback(remove_leftovers, target)
        staged = stack.enter_context(target.staging("files")) / "out"
        result = run(work, sources, NO_SHARD, staged)
        names = files_of(staged)
        shards = [name for name in names if is_placeholder(staged / name)]
        others = others_of({**options, "config": None})
        try:
            with copies_in(target, others) if others else contextlib.nullcontext() as copies:
                found = write_shards(replace(work, others=copies), sources, shards, executor)
            for label, url in urls.items():
                if Source.at(url, storage_options).files != sources[label].files:
                    raise Refusal(f"{shown[0]} changed while it was read")
            for name in names:
                if name not in shards:
                    target.upload(staged / name, name)
        except BaseException:
            for name in reversed(names):
                target.remove(name)
            raise
    known = {finding.message for finding in result.findings}
    later = {finding.message: finding for finding in found if finding.message not in known}
    return Conversion("done", shown[0], shown[1].rstrip("/"), (*result.findings, *later.values()))


def is_placeholder(path: Path) -> bool:
    return path.suffix in (".safetensors", ".bin") and path.stat().st_size == 0


def remove_leftovers(target: Store) -> None:
    """Those of a worker that was killed."""
    for leftover in list(Path(target.root).rglob(".ckpt-opt-*.part")) if target.is_local() else ():
        shutil.rmtree(leftover, ignore_errors=True)
