"""A test case whose every test runs the programs in an empty folder."""

import os
import shlex
import subprocess
import tempfile
import unittest
import warnings
import zlib
from pathlib import Path


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        self.addCleanup(os.umask, os.umask(0o022))
        os.chdir(folder.name)
        warnings.simplefilter("ignore")

    def run_program(self, command, status):
        """Takes the words of a shell, without the program's name if that is ckpt-opt."""
        words = shlex.split(command)
        program = [] if words[0].startswith("ckpt-") else ["ckpt-opt"]
        done = subprocess.run(program + words, capture_output=True, timeout=120)
        said = (done.stdout + done.stderr).decode(errors="replace")
        self.assertEqual(done.returncode, status, said)
        return said

    def succeeds(self, command):
        return self.run_program(command, 0)

    def refuses(self, command, cause, status=1):
        """It must leave every file as it was."""
        before = self.files()
        said = self.run_program(command, status)
        self.assertIn(cause, said)
        self.assertEqual(self.files(), before)
        return said

    def needs(self, command, cause, *names):
        """The refusal must offer a command that accepts just these names, and that works."""
        offered = self.refuses(command, cause).rpartition("run: ")[2]
        accepts = [f"--accept={name}" for name in names]
        self.assertEqual(shlex.split(offered), ["ckpt-opt", *shlex.split(command), *accepts])
        self.assertIn("warning: accepted: ", self.succeeds(offered))

    def rules(self, statements):
        Path("p.rules").write_text(f"pass p {{\n{statements}\n}}\n")
        return "--rules=p.rules"

    @staticmethod
    def files():
        files = filter(Path.is_file, Path().rglob("*"))
        return {path: zlib.crc32(path.read_bytes()) for path in files}
