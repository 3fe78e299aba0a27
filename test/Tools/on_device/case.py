"""What the tests that run on a chosen device share."""

import argparse
import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import recorded
import torch

TOOLS = Path(__file__).resolve().parents[1]
ROOT = TOOLS.parents[1]
FIXTURES = ROOT / "test" / "Inputs" / "matrix"
OPTIONS = argparse.Namespace()  # cuda_tests.py fills it.


class OnDevice(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        torch.manual_seed(0)

    def save(self, name, value):
        torch.save(value, self.folder / name)
        return self.folder / name

    def run_verifier(self, *words):
        command = ["ckpt-verify", f"--device={OPTIONS.device}", "--json", *words]
        return subprocess.run(command, capture_output=True, text=True)

    def verify(self, status, *words):
        done = self.run_verifier(*words)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def differences(self, *words):
        return [(each["kind"], each["path"]) for each in self.verify(1, *words)["differences"]]

    def evaluate(self, jobs):
        """The evaluator's own numbers, for each job of evaluate.cpp."""
        command = ["evaluate", OPTIONS.device]
        text = subprocess.check_output(command, input=json.dumps(jobs, default=str), text=True)
        return recorded.objects_in(text)

    def convert(self, source, *words):
        result = self.folder / "converted"
        subprocess.run(["ckpt-opt", source, "--quiet", "-o", result, *words], check=True)
        return result
