"""An output appears whole or not at all."""
# RUN: %python %s

import os
import resource
import signal
import struct
import subprocess
import unittest

from converting import convert, fixture, on_disk, run

GOOD = fixture("2.13", "module.autoencoder")
CONVERTED = convert(GOOD)


def is_writing(process):
    with open(f"/proc/{process.pid}/io") as io:
        return int(io.read().split("wchar:")[1].split()[0]) > 0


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
        large = convert(f'ckir 1 save<zip>(storage<{3 << 20}xu8>(base64"{"QUFB" * (1 << 20)}"))')
        self.source.write_bytes(large.replace(b"AAAAPK", b"AAA?PK"))
        self.assert_untouched(run(self.source, "-o", self.target), b"its CRC is")

    def test_no_room(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.target.write_bytes(b"old")
        done = run(self.source, "-o", self.target, preexec_fn=limit)
        self.assert_untouched(done, b"File too large")

    def start_long_copy(self):
        """A sparse file takes long to copy, and no room to store. The copy is left stopped."""
        size = (1 << 30) + 100
        with self.source.open("wb") as file:
            file.write(b"\x80\x02T" + size.to_bytes(4, "little"))
            file.seek(size, os.SEEK_CUR)
            file.write(b".")
        self.target.write_bytes(b"old")
        command = ["ckpt-opt", self.source, "-o", self.target]
        process = self.enterContext(subprocess.Popen(command, stderr=subprocess.PIPE))
        while process.poll() is None and not is_writing(process):
            pass
        process.send_signal(signal.SIGSTOP)
        return process

    def resume(self, process):
        process.send_signal(signal.SIGCONT)
        messages = process.communicate()[1]
        return subprocess.CompletedProcess(process.args, process.returncode, None, messages)

    def test_interrupted(self):
        for number in (signal.SIGTERM, signal.SIGKILL):
            process = self.start_long_copy()
            process.send_signal(number)
            self.assertEqual(self.resume(process).returncode, -number)
            self.assertEqual(self.target.read_bytes(), b"old")
            left = set(os.listdir(self.source.parent)) - {"in", "out"}
            # Only a file system without unnamed files keeps the hidden one.
            self.assertTrue(not left or (number == signal.SIGKILL and not self.has_unnamed_files()))

    def has_unnamed_files(self):
        try:
            os.close(os.open(self.source.parent, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            return False
        return True

    def test_input_that_shrinks(self):
        """A cut within the last page raises no signal, and reads as zeros."""
        for size in (1000, (1 << 30) + 50):
            process = self.start_long_copy()
            os.truncate(self.source, size)
            self.assert_untouched(self.resume(process), b"shrank")

    def test_in_place(self):
        self.source.chmod(0o640)
        run(self.source, "-o", self.source, check=True)
        self.assertEqual(self.source.read_bytes(), CONVERTED)
        self.assertEqual(self.source.stat().st_mode & 0o777, 0o640)

    def test_owner_and_acl_are_kept(self):
        name, anyone = "system.posix_acl_access", 2**32 - 1
        # The owner, user 4321, the group, the mask and the others.
        entries = [(1, 6, anyone), (2, 4, 4321), (4, 0, anyone), (16, 4, anyone), (32, 0, anyone)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
        try:
            os.setxattr(self.source, name, acl)
            os.chown(self.source, 1234, 5678)
        except OSError as error:
            self.skipTest(f"it needs root, and a file system with ACLs: {error}")
        run(self.source, "-o", self.source, check=True)
        self.assertEqual(os.getxattr(self.source, name), acl)
        self.assertEqual((self.source.stat().st_uid, self.source.stat().st_gid), (1234, 5678))

    def test_full_disk(self):
        done = run(self.source, "-o", "/dev/full")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"No space left", done.stderr)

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
