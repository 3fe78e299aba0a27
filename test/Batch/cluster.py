# A thousand files give the same outputs and the same summary in one call of ckpt-opt, on threads,
# and on a Dask cluster that reads and writes S3 and loses a worker on the way.
#
# REQUIRES: fleet
# RUN: rm -rf %t && mkdir %t && cd %t && %{fleet}/bin/python %s %S/../Shards/Inputs/gpt2
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ckpt_opt
import fsspec
from distributed import Client
from fleet import contents_of, make_store
from servers import local_cluster, s3_server, wait_until

# The store has layers whose meaning has changed, and nothing here runs them.
ACCEPT = [
    "cosine-similarity-broadcasting",
    "cosine-similarity-eps",
    "loss-all-ignored",
    "loss-broadcasting",
    "softmin-sign",
]
OPTIONS = {"target": "2.13", "accept": ACCEPT}


class Forgetful(ThreadPoolExecutor):
    """Loses the first answer of each task, as a worker does that dies just after its work."""

    def submit(self, task, *arguments):
        return super().submit(lambda: [task(*arguments) for _ in range(2)][1])


def summary_of(results, source, destination):
    return [
        (
            result.status,
            result.input.removeprefix(source),
            result.output and result.output.removeprefix(destination),
            [finding.message for finding in result.findings],
        )
        for result in results
    ]


def on_one_machine():
    damaged = make_store(Path("in"))
    shutil.copytree(sys.argv[1], "in/gpt2")
    command = ["ckpt-opt", "in", "--output-dir=plain", "--target=2.13", "-j2", "--json"]
    command += [f"--accept={name}" for name in ACCEPT]
    report = json.loads(subprocess.run(command, capture_output=True).stdout)
    results = map(ckpt_opt._results.conversion_in, report["files"])
    summary = summary_of(results, "in/", "plain/")
    assert len(summary) == 1001
    assert sorted(name for status, name, *_ in summary if status != "done") == sorted(damaged)

    with Forgetful(2) as threads:
        results = ckpt_opt.convert_many("in", "threads", executor=threads, **OPTIONS)
    assert summary_of(results, f"{Path.cwd()}/in/", f"{Path.cwd()}/threads/") == summary
    assert contents_of(Path("threads")) == contents_of(Path("plain"))
    return summary


def on_a_cluster(summary, options, client):
    s3 = fsspec.filesystem("s3", use_listings_cache=False, **options)
    wait_until(lambda: s3.exists("store") or s3.mkdir("store"))
    s3.put("in", "store/in", recursive=True)
    victim = next(iter(client.run(os.getpid).values()))
    seen = []

    def kill_one():
        wait_until(lambda: len(s3.find("store/out/0.1.10")) > 20)
        os.kill(victim, signal.SIGKILL)
        seen.append(len(s3.find("store/out/.ckpt-opt")))

    def convert():
        return ckpt_opt.convert_many(
            "s3://store/in",
            "s3://store/out",
            executor=client.get_executor(pure=False),
            storage_options=options,
            **OPTIONS,
        )

    killer = threading.Thread(target=kill_one, daemon=True)
    killer.start()
    first = summary_of(convert(), "s3://store/in/", "s3://store/out/")
    assert seen and seen[0] < 900, "the worker was not killed on the way"
    assert first == summary, [
        pair for pair in zip(first, summary, strict=True) if pair[0] != pair[1]
    ]
    s3.get("store/out", "cluster", recursive=True)
    assert contents_of(Path("cluster")) == contents_of(Path("plain"))

    s3.rm("store/out/0.3/module.Conv2d.pth")
    s3.pipe("store/out/0.3/module.Linear.pth", b"trained further")
    second = [result.status for result in convert()]
    assert [second.count(status) for status in ("done", "skipped", "refused")] == [1, 989, 11]
    assert s3.cat("store/out/0.3/module.Linear.pth") == b"trained further"


if __name__ == "__main__":
    warnings.simplefilter("ignore", ckpt_opt.LossWarning)
    summary = on_one_machine()
    with s3_server() as options, local_cluster() as cluster, Client(cluster) as client:
        on_a_cluster(summary, options, client)
