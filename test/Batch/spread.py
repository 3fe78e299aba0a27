# The shards of one checkpoint are spread over workers. Each fetches little more than it writes, and
# on a Dask cluster that reads and writes S3 the result survives the loss of a worker.
#
# REQUIRES: fleet
# RUN: rm -rf %t && mkdir %t && cd %t && %{fleet}/bin/python %s
import os
import shutil
import signal
import threading
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ckpt_opt
import fsspec
from distributed import Client
from fleet import contents_of
from folders import CASES, InFolder
from forged_dcp import Folder, saved_tensor
from servers import local_cluster, s3_server, wait_until, web_server

ROWS, TENSORS = 1 << 16, 24
TENSOR_BYTES = ROWS * 2 * 4
SELECT = "select{path=model}"


def make_run(path, large=1):
    """Two ranks hold a column each of a model's tensors, and of as many of an optimizer."""
    folder = Folder(path)
    for part, number in ((part, n) for part in ("model", "optim") for n in range(TENSORS)):
        columns = [saved_tensor((ROWS, 1), [number * large + rank] * ROWS) for rank in range(2)]
        chunks = [(f"__{r}_0.distcp", (0, r), (ROWS, 1), data) for r, data in enumerate(columns)]
        folder.tensor(f"{part}.w{number}", (ROWS, 2), chunks, (part, f"w{number}"))
    return folder.save()


class Spread(InFolder):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("ignore", ckpt_opt.LossWarning)
        self.threads = self.enterContext(ThreadPoolExecutor(2))

    def check(self, url, path, **options):
        """The workers give what one process gives."""
        for folder in ("spread", "plain"):
            shutil.rmtree(folder, ignore_errors=True)
        ckpt_opt.convert(url, "spread", executor=self.threads, **options)
        ckpt_opt.convert(path, "plain", **options)
        self.assertEqual(contents_of(Path("spread")), contents_of(Path("plain")))
        self.assertEqual(sorted(os.listdir("spread")), sorted(os.listdir("plain")))

    def test_only_the_bytes_of_a_shard_are_fetched(self):
        make_run("store/dcp")
        self.works("store/dcp", "-o", "store/whole.pth")
        self.works("store/dcp", f"--pass={SELECT}", "--max-shard-size=4MB", "-o", "store/set")
        options = {"target": "safetensors", "max_shard_size": 6 * TENSOR_BYTES}
        ranges = []
        with web_server("store", ranges) as url:
            for name in ("dcp/", "whole.pth", "set/pytorch_model.bin.index.json"):
                ranges.clear()
                passes = [SELECT] * (name[:3] != "set") + ["cast{to=f64}"]
                self.check(f"{url}/{name}", f"store/{name}", passes=passes, **options)
                self.assertLess(sum(ranges), 1.3 * TENSORS * TENSOR_BYTES, name)
                self.assertGreater(sum(ranges), TENSORS * TENSOR_BYTES, name)

    def test_any_input_from_any_store(self):
        Path("base").mkdir()
        Path("base/config.json").write_text('{"model_type": "any", "dtype": "float16"}')
        Path("edit.rules").write_text('pass edit { rename key "{k*}" -> "new.{k}" }')
        options = {"emit": "pretrained", "config": "base", "max_shard_size": 100}
        with web_server(CASES) as url:
            for case in ("zero3-0.20-bf16-w3", "ranks-2.13-tp-w2x2", "dcp-2.13-zstd-w2"):
                self.check(f"{url}/{case}/", CASES / case, rules=["edit.rules"], **options)
        mean = f"average{{with={CASES}/ranks-2.13-tied-w2}}"
        self.check(*[CASES / "dcp-2.13-tied-w2"] * 2, passes=[mean], max_shard_size=100)

    def test_a_refusal_of_one_shard_leaves_nothing(self):
        make_run("dcp", large=3000)
        options = {"passes": [SELECT, "cast{to=f16}"], "max_shard_size": TENSOR_BYTES}
        for output in ("out", "memory://out"):
            with self.assertRaisesRegex(ckpt_opt.Refusal, "beyond the range of float16"):
                ckpt_opt.convert("dcp", output, executor=self.threads, **options)
        self.assertEqual(os.listdir("out") + fsspec.filesystem("memory").find("out"), [])
        with self.assertRaisesRegex(ckpt_opt.Refusal, "new or empty folder"):
            ckpt_opt.convert("dcp", "dcp", executor=self.threads, **options)
        with self.assertRaisesRegex(ckpt_opt.UsageError, "max_shard_size"):
            ckpt_opt.convert("dcp", "one.pth", executor=self.threads)

    def test_a_cluster_that_loses_a_worker(self):
        make_run("dcp")
        options = {"passes": [SELECT], "target": "safetensors", "max_shard_size": TENSOR_BYTES}
        ckpt_opt.convert("dcp", "plain", **options)
        with s3_server() as access, local_cluster() as cluster, Client(cluster) as client:
            s3 = fsspec.filesystem("s3", use_listings_cache=False, **access)
            wait_until(lambda: s3.exists("store") or s3.mkdir("store"))
            s3.put("dcp", "store/dcp", recursive=True)
            victim, seen = next(iter(client.run(os.getpid).values())), []

            def kill_one():
                wait_until(lambda: len(s3.find("store/out")) > TENSORS // 4)
                os.kill(victim, signal.SIGKILL)
                seen.extend(s3.find("store/out"))

            threading.Thread(target=kill_one, daemon=True).start()
            where = {"executor": client.get_executor(pure=False), "storage_options": access}
            result = ckpt_opt.convert("s3://store/dcp", "s3://store/out", **where, **options)
            self.assertEqual(result.output, "s3://store/out")
            self.assertTrue(0 < len(seen) < TENSORS, "the worker was not killed on the way")
            self.assertFalse([name for name in seen if name.endswith(".json")])
            s3.get("store/out", "cluster", recursive=True)
        self.assertEqual(contents_of(Path("cluster")), contents_of(Path("plain")))


if __name__ == "__main__":
    unittest.main()
