# convert_many keeps its inputs, and skips only what is done.
#
# REQUIRES: fleet
# RUN: rm -rf %t && mkdir %t && cd %t && %{fleet}/bin/python %s %fixtures
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import ckpt_opt
from fleet import contents_of

WEIGHTS = Path(sys.argv.pop()) / "0.3" / "state_dict.cnn.pth"


def place(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(WEIGHTS, name)


def statuses(inputs, output, **options):
    results = ckpt_opt.convert_many(inputs, output, **{"target": "2.13", **options})
    return [result.status for result in results]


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

    def test_the_program_takes_the_same_names_for_checkpoints(self):
        done = subprocess.run(["ckpt-opt", ".", "--output-dir=out"], capture_output=True, text=True)
        self.assertIn("end in " + ", ".join(ckpt_opt._store.SUFFIXES) + "\n", done.stderr)

    def test_a_new_cut_leaves_no_old_shard(self):
        place("in/a.pth")
        for output, size in (("out", 200), ("out", 2000), ("fresh", 2000)):
            self.assertEqual(statuses("in", output, max_shard_size=size), ["done"])
        self.assertEqual(contents_of(Path("out")), contents_of(Path("fresh")))


unittest.main()
