"""An output appears whole or not at all."""
# RUN: %python %s

import os
import resource
import signal
import subprocess
import unittest

from converting import convert, fixture, on_disk, run

GOOD = fixture("2.13", "module.autoencoder")
CONVERTED = convert(GOOD)


class Output(unittest.TestCase):
    def setUp(self):
        self.source = self.enterContext(on_disk(GOOD))
        self.target = self.source.with_name("out")

    def assert_untouched(self, done, cause):
        self.assertEqual(done.returncode, 1)
        self.assertIn(cause, done.stderr)
        self.assertEqual(self.target.read_bytes(), b"old")
        self.assertEqual(sorted(os.listdir(self.source.parent)), ["in", "out"])

    def test_damage_found_while_writing(self):
        self.target.write_bytes(b"old")
        last = GOOD.rindex(b"PK\7\10", 0, GOOD.index(b"/version"))
        self.source.write_bytes(GOOD[: last - 1] + b"?" + GOOD[last:])
        self.assert_untouched(run(self.source, "-o", self.target), b"its CRC is")

    def test_no_room(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.target.write_bytes(b"old")
        done = run(self.source, "-o", self.target, preexec_fn=limit)
        self.assert_untouched(done, b"File too large")

    def test_interrupted(self):
        """A sparse file takes long to copy, and no room to store."""
        size = 1 << 30
        with self.source.open("wb") as file:
            file.write(b"\x80\x02T" + size.to_bytes(4, "little"))
            file.seek(size, os.SEEK_CUR)
            file.write(b".")
        with subprocess.Popen(["ckpt-opt", self.source, "-o", self.target]) as process:
            while len(os.listdir(self.source.parent)) == 1 and process.poll() is None:
                pass
            process.terminate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(os.listdir(self.source.parent), ["in"])

    def test_in_place(self):
        self.source.chmod(0o640)
        run(self.source, "-o", self.source, check=True)
        self.assertEqual(self.source.read_bytes(), CONVERTED)
        self.assertEqual(self.source.stat().st_mode & 0o777, 0o640)

    def test_links(self):
        self.target.symlink_to("elsewhere")
        for _ in ("dangling", "whole"):
            run(self.source, "-o", self.target, check=True)
            self.assertTrue(self.target.is_symlink())
            self.assertEqual(self.source.with_name("elsewhere").read_bytes(), CONVERTED)

    def test_pipe(self):
        for name in ("-", "/dev/stdout"):
            self.assertEqual(run(self.source, "-o", name).stdout, CONVERTED)

    def test_unwritable_places(self):
        for path, cause in [
            (self.target / "x", b"No such file"),
            (self.source.parent, b"directory"),
        ]:
            done = run(self.source, "-o", path)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)


unittest.main()
