# convert_many keeps its inputs, and skips only what is done.
#
# REQUIRES: fleet
# RUN: rm -rf %t && mkdir %t && cd %t && %{fleet}/bin/python %s %fixtures
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ckpt_opt
import fsspec
from fleet import contents_of
from folders import CASES
from fsspec.implementations.memory import MemoryFileSystem
from servers import sftp_server, web_server

WEIGHTS = Path(sys.argv.pop()) / "0.3" / "state_dict.cnn.pth"


def place(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(WEIGHTS, name)


def statuses(inputs, output, **options):
    results = ckpt_opt.convert_many(inputs, output, **{"target": "2.13", **options})
    return [result.status for result in results]


class SizesOnly(MemoryFileSystem):
    """It says nothing of a file but its size."""

    protocol = "sizes"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.replace("sizes://", "memory://"))

    def info(self, path, **options):
        return {**super().info(path), "created": None}

    def find(self, path, detail=False, **options):
        names = super().find(path)
        return {name: self.info(name) for name in names} if detail else names


fsspec.register_implementation("sizes", SizesOnly)


class Stores(unittest.TestCase):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(tempfile.mkdtemp(dir="."))

    def test_no_input_is_replaced(self):
        place("in/a.pth", "in/in/a.pth", "in/x/b.pth", "in/y/b.pth")
        before = contents_of(Path("in"))
        os.symlink("in", "link")
        for output in ("in", "link"):
            self.assertEqual(statuses("in", output), ["refused"] * 4)
        self.assertEqual(statuses("in", "."), ["done", "refused", "done", "done"])
        self.assertEqual(statuses(["in/a.pth", "in/in/a.pth"], "in"), ["refused"] * 2)
        os.mkdir("crossed")
        os.symlink("../in/y", "crossed/x")
        self.assertEqual(statuses("in", "crossed"), ["done", "done", "refused", "done"])
        self.assertEqual(contents_of(Path("in")), before)

    def test_a_checkpoint_of_a_pass_travels_and_is_watched(self):
        class Elsewhere(ThreadPoolExecutor):
            """The caller's file is out of a task's reach."""

            def submit(self, task, *arguments):
                os.rename("other.pth", "hidden")
                future = super().submit(task, *arguments)
                future.result()
                os.rename("hidden", "other.pth")
                return future

        place("in/a.pth", "other.pth")
        options = {"passes": ["average{with=other.pth}"], "executor": Elsewhere()}
        for output in ("out", "memory://mixed"):
            self.assertEqual(statuses("in", output, **options), ["done"])
            self.assertEqual(statuses("in", output, **options), ["skipped"])
            os.utime("other.pth")
            self.assertEqual(statuses("in", output, **options), ["done"])
        self.assertEqual(sorted(os.listdir("out")), [".ckpt-opt", "a.pth"])
        self.assertEqual(len(fsspec.filesystem("memory").find("mixed")), 2)
        before = contents_of(Path("out"))
        self.assertEqual(statuses("in", "out", passes=["average{with=out/a.pth}"]), ["refused"])
        self.assertEqual(contents_of(Path("out")), before)

    def test_outputs_may_lie_beside_or_below_the_inputs(self):
        place("in/a.pth")
        self.assertEqual(statuses("in", "in/out"), ["done"])
        self.assertEqual(statuses("in", "in/out"), ["skipped"])
        self.assertEqual(statuses(["in/a.pth"], "in", target="safetensors"), ["done"])

    def test_another_file_of_one_name_size_and_time_is_not_skipped(self):
        place("one/a.pth", "two/a.pth")
        self.assertEqual(statuses("one", "out") + statuses("two", "out"), ["done", "done"])

    def test_a_listed_file_needs_no_usual_name(self):
        place("in/model", "in/.hidden.pth", "in/net.weights")
        self.assertEqual(statuses(list(Path("in").iterdir()), "out"), ["done"] * 3)
        self.assertLessEqual(set(os.listdir("in")), set(os.listdir("out")))

    def test_only_its_own_unchanged_outputs_are_replaced(self):
        place("in/a.pth", "in/b.pth", "in/c.pth", "out/a.pth", "other/c.pth")
        self.assertEqual(statuses("in", "out"), ["refused", "done", "done"])
        Path("out/b.pth").write_text("trained further")
        self.assertEqual(statuses("in", "out", target="1.1"), ["refused", "refused", "done"])
        self.assertEqual(statuses("other", "out"), ["refused"])
        self.assertEqual(Path("out/a.pth").read_bytes(), WEIGHTS.read_bytes())
        self.assertEqual(Path("out/b.pth").read_text(), "trained further")

    def test_a_protected_output_stays_so(self):
        place("in/a.pth", "in/b.pth")
        statuses("in", "out")
        os.chmod("out/a.pth", 0o444)
        os.chmod("out/b.pth", 0o600)
        self.assertEqual(statuses("in", "out", target="1.1"), ["refused", "done"])
        self.assertEqual(os.stat("out/b.pth").st_mode & 0o777, 0o600)

    def test_a_file_of_the_same_size_is_not_the_same(self):
        memory = fsspec.filesystem("memory")
        for _ in range(2):
            memory.pipe("/runs/a.pth", WEIGHTS.read_bytes())
            self.assertEqual(statuses("memory://runs", "memory://new"), ["done"])
        self.assertEqual(statuses("memory://runs", "memory://new"), ["skipped"])
        memory.pipe("/new/a.pth", bytes(memory.size("/new/a.pth")))
        self.assertEqual(statuses("memory://runs", "memory://new", target="1.1"), ["refused"])

    def test_a_store_that_gives_only_sizes(self):
        memory, outputs = fsspec.filesystem("memory"), set()
        for last in (b"\0", b"\1"):
            memory.pipe("/bare/a.pth", WEIGHTS.read_bytes()[:-1] + last)
            self.assertEqual(statuses("sizes://bare", "sizes://bare-out"), ["done"])
            outputs.add(memory.cat("/bare-out/a.pth"))
        self.assertEqual(len(outputs), 2)
        place("in/a.pth")
        self.assertEqual(
            statuses("in", "sizes://kept") + statuses("in", "sizes://kept"), ["done", "skipped"]
        )
        memory.pipe("/kept/a.pth", bytes(memory.size("/kept/a.pth")))
        self.assertEqual(statuses("in", "sizes://kept"), ["refused"])

    def test_a_cache_gives_no_stale_file(self):
        memory = fsspec.filesystem("memory")
        for last in (b"\0", b"\1"):
            Path("a.pth").write_bytes(WEIGHTS.read_bytes()[:-1] + last)
            memory.put("a.pth", "/cached/a.pth")
            urls = ["simplecache::memory://cached", "simplecache::memory://cached-out"]
            self.assertEqual(statuses(*urls) + statuses(["a.pth"], "out"), ["done"] * 2)
            self.assertEqual(memory.cat("/cached-out/a.pth"), Path("out/a.pth").read_bytes())

    def test_inputs_on_the_web(self):
        place("in/a.pth", "in/deep/b.pth")
        shutil.copytree(Path(__file__).parents[1] / "Shards" / "Inputs" / "gpt2", "in/gpt2")
        statuses("in", "plain")
        with web_server("in") as url:
            files = [
                f"{url}/a.pth?token=1",
                f"{url}/deep/b.pth",
                f"{url}/gpt2/model.safetensors.index.json",
            ]
            for inputs, output in ((files, "files"), (f"{url}/", "folder")):
                self.assertEqual(statuses(inputs, output), ["done"] * 3)
                self.assertEqual(statuses(inputs, output), ["skipped"] * 3)
                self.assertEqual(contents_of(Path(output)), contents_of(Path("plain")))
            self.assertEqual(statuses([f"{url}/absent.pth"], "none"), ["refused"])

    def test_sftp(self):
        place("in/a.pth", "in/deep/b.pth", "in/deep/c.pth")
        statuses("in", "plain")
        with sftp_server() as (url, options):
            for status in ("done", "skipped"):
                found = statuses(f"{url}/in", f"{url}/out", storage_options=options)
                self.assertEqual(found, [status] * 3)
        self.assertEqual(contents_of(Path("out")), contents_of(Path("plain")))

    def test_a_distributed_checkpoint_is_one_job(self):
        fsspec.filesystem("memory").put(str(CASES / "dcp-2.13-tied-w2"), "/steps/1", recursive=True)
        for url, output in (("memory://steps", "all"), ("memory://steps/1", "one")):
            self.assertEqual(statuses(url, output) + statuses(url, output), ["done", "skipped"])
            self.assertEqual(list(contents_of(Path(output))), ["1.pth"])
        self.assertEqual(statuses("memory://steps", "dcp", emit="dcp"), ["done"])
        self.assertTrue(Path("dcp/1/.metadata").exists())

    def test_the_program_keeps_the_same_journal(self):
        place("in/a.pth", "in/deep/it's b.pt")
        subprocess.run(["ckpt-opt", "in", "--output-dir=out", "--target=2.13"], check=True)
        self.assertEqual(statuses("in", "out"), ["skipped"] * 2)
        self.assertEqual(statuses(["in/deep/it's b.pt", "in"], "out", target="1.1"), ["done"] * 2)
        said = subprocess.check_output(["ckpt-opt", "in", "--output-dir=out", "--target=1.1"])
        self.assertIn(b"2 skipped", said)

    def test_an_index_brings_its_shards(self):
        shutil.copytree(Path(__file__).parents[1] / "Shards" / "Inputs" / "gpt2", "in")
        for status in ("done", "skipped"):
            self.assertEqual(statuses("in/model.safetensors.index.json", "out"), [status])

    def test_no_output_is_more_readable_than_its_input(self):
        place("in/a.pth")
        os.chmod("in/a.pth", 0o600)
        fsspec.filesystem("memory").pipe("/store/a.pth", WEIGHTS.read_bytes())
        statuses("in", "out/file"), statuses("in", "out/set", max_shard_size=2000)
        statuses("memory://store", "out/remote")
        modes = {name: os.stat(f"out/{name}").st_mode & 0o777 for name in contents_of(Path("out"))}
        self.assertEqual([mode for name, mode in modes.items() if "/." not in name], [0o600] * 4)

    def test_errors_hide_a_password(self):
        """This store lives in memory, and takes the whole URL for a path."""
        url = "memory://me:hunter2@store"
        with self.assertRaisesRegex(ckpt_opt.UsageError, r"me:\*\*\*@store") as caught:
            fsspec.filesystem("memory").pipe(f"{url}/notes.txt", b"")
            statuses(url, "out")
        self.assertNotIn("hunter2", "".join(traceback.format_exception(caught.exception)))
        results = ckpt_opt.convert_many(f"{url}/missing.pth", "out")
        self.assertEqual((results[0].status, "hunter2" in repr(results)), ("refused", False))

    def test_a_new_cut_leaves_no_old_shard(self):
        place("in/a.pth")
        for output, size in (("out", 200), ("out", 2000), ("fresh", 2000)):
            self.assertEqual(statuses("in", output, max_shard_size=size), ["done"])
        self.assertEqual(contents_of(Path("out")), contents_of(Path("fresh")))


unittest.main()
