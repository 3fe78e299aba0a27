"""A test case that runs the programs in a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

CASES = Path(__file__).resolve().parents[1] / "Distributed" / "Inputs" / "cases"


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)

    def ends(self, status, *words, says="", program="ckpt-opt", **options):
        """Returns all that it has printed."""
        done = subprocess.run(
            [program, *map(str, words)], capture_output=True, text=True, timeout=300, **options
        )
        self.assertEqual(done.returncode, status, done.stdout[-2000:] + done.stderr)
        self.assertIn(says, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def works(self, *words, **options):
        return self.ends(0, *words, **options)

    def refuses(self, *words, says, output="refused"):
        before = sorted(os.listdir())
        said = self.ends(1, *words, "-o", output, says=says)
        self.assertEqual(sorted(os.listdir()), before)
        return said
