"""Converts a store of files on the workers of any executor."""

from __future__ import annotations

import contextlib
import json
import os
import posixpath
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._api import warn_of_losses
from ._errors import CannotCheck, Refusal, UsageError
from ._others import copies_in
from ._passwords import Passwords
from ._plan import Job, plan
from ._programs import StrPath, report_of
from ._results import Conversion, Finding, conversion_in
from ._store import Store
from ._work import Work, files_of, listed, packs_for

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._programs import OutputOptions


def refused(job: Job, cause: str) -> Conversion:
    return Conversion("refused", job.input, None, (Finding("error", cause),))


def convert_locally(work: Work, job: Job, output: Path) -> Conversion:
    with tempfile.TemporaryDirectory(prefix="ckpt-opt-") as folder:
        inputs = Path(folder, "in")
        # A job is a file, an index with its shards, or a folder with its files.
        is_folder = any(name.startswith(posixpath.join(job.input, "")) for name in job.shards)
        for name in job.shards if is_folder else [job.input, *job.shards]:
            work.source.download(name, inputs / name)
        words = [str(inputs / job.input), "-o", str(output)]
        result = conversion_in(report_of("ckpt-opt", words, work.options_in(Path(folder))))
    return replace(result, input=job.input, output=result.output and job.output)


def deliver(store: Store, job: Job, output: Path) -> list[str]:
    """Puts a staged file or sharded set in its place, and returns the names of its files."""
    files = {job.output: output}
    if output.is_dir():
        files = {posixpath.join(job.output, name): output / name for name in files_of(output)}
    strange = [name for name in files if store.version_of(name) not in (None, job.own.get(name))]
    for name in strange:
        # A task that was cut off has left this very result, but no receipt.
        if not store.holds(name, files[name]):
            raise Refusal(f"{name} is there already and holds something else; remove it")
    for name in filter(store.is_read_only, job.own):
        raise Refusal(f"cannot replace {name}: it is read-only")
    for name, staged in files.items():
        if name not in strange:
            store.upload(staged, name)
    # Loaders that go by the folder would take the shards of an earlier cut too.
    for name, version in job.own.items():
        if name not in files and store.version_of(name) == version:
            store.remove(name)
    return list(files)


def perform(work: Work, job: Job) -> Conversion:
    """One task. The receipt goes last, so a task that was cut off is simply done again."""
    store = work.destination
    # An executor may log what a task raises.
    with work.passwords.hidden(), store.staging(job.output) as staging:
        output = staging / "out" / posixpath.basename(job.output)
        output.parent.mkdir()
        result = convert_locally(work, job, output)
        if result.status != "done":
            return result
        files = {name: store.version_of(name) for name in deliver(store, job, output)}
    with work.passwords.hidden(), store.staging(job.receipt) as staging:
        (staging / "receipt").write_text(json.dumps({**job.record, "files": files}))
        store.upload(staging / "receipt", job.receipt)
    return result


def perform_all(work: Work, jobs: Sequence[Job], executor: Executor) -> list[Conversion]:
    results = [refused(job, job.obstacle) for job in jobs if job.obstacle]
    jobs = [job for job in jobs if not job.obstacle]
    results += [Conversion("skipped", job.input, job.output) for job in jobs if job.done]
    futures = [(job, executor.submit(perform, work, job)) for job in jobs if not job.done]
    try:
        for job, future in futures:
            try:
                results.append(future.result())
            except (UsageError, CannotCheck):
                raise
            except Exception as error:  # Each store and each executor has its own kinds.
                cause = work.passwords.hide(f"{type(error).__name__}: {error}")
                results.append(refused(job, cause))
    finally:
        for _, future in futures:
            future.cancel()
    return sorted(results, key=lambda result: result.input.split("/"))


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
    if options.get("emit") in ("pretrained", "python"):
        raise UsageError(
            f'convert_many does not take emit="{options["emit"]}"; call convert for each model'
        )
    passwords = Passwords([*listed(inputs), output_dir])
    with passwords.hidden(), ThreadPoolExecutor(os.cpu_count()) as threads:
        target = Store.at(output_dir, storage_options or {}, hashes=True)
        origin, folders, files = Store.around(listed(inputs), storage_options or {})
        packs = packs_for(options)
        jobs, others = plan(origin, folders, files, target, options)
        if not jobs:
            raise UsageError(f"found no checkpoint in {inputs}")
        travel = executor and others and not all(job.done or job.obstacle for job in jobs)
        with copies_in(target, others) if travel else contextlib.nullcontext() as copies:
            work = Work(origin, target, options, packs, passwords, copies)
            results = perform_all(work, jobs, executor or threads)

    def shown(store: Store, name: str) -> str:
        return passwords.hide_in_url(store.url_of(name))

    results = [
        replace(r, input=shown(origin, r.input), output=r.output and shown(target, r.output))
        for r in results
    ]
    for result in results:
        warn_of_losses(result)
    return results
