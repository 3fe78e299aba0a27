"""Whatever the input, ckpt-opt either converts it, or exits with 1 and a cause, writing nothing."""
# RUN: %python %s

import bz2
import gzip
import json
import lzma
import os
import subprocess
import unittest

from converting import fixture, on_disk, refuse, run

RELEASES = ("0.1.6", "0.1.10", "0.2-py2", "1.1", "2.13")


class BadInput(unittest.TestCase):
    def test_cut_short(self):
        for release in RELEASES[1:]:
            data = fixture(release, "module.BatchNorm2d")
            for size in [*range(20, len(data), len(data) // 12), len(data) - 1]:
                with self.subTest(release=release, size=size):
                    refuse(data[:size], says="cut short")

    def test_tar_cut_short(self):
        data = fixture("0.1.6", "module.BatchNorm2d")
        for size in range(300, len(data.rstrip(b"\0")), 512):
            with self.subTest(size):
                refuse(data[:size], says="cut short")

    def test_other_kinds_of_file(self):
        real = fixture("1.1", "value.views")
        for data, cause in [
            (b"", "the file is empty"),
            (gzip.compress(real), "compressed with gzip"),
            (bz2.compress(real), "compressed with bzip2"),
            (lzma.compress(real), "compressed with xz"),
            (b"\n<!DOCTYPE html><title>Quota exceeded</title>", 'web page titled "Quota exceeded"'),
            (b"version https://git-lfs.github.com/spec/v1\nsize 123\n", "file of 123 bytes"),
            (b'{"model": 1}', "JSON"),
            (b"\x89HDF\r\n\x1a\n", "HDF5"),
            (b'\2\0\0\0\0\0\1\0{"a":1}', "the length of its header, at byte 0, is damaged"),
            (b"GGUF\3\0\0\0", "GGUF"),
            (b"\x93NUMPY\1\0", "NumPy array"),
            (bytes(4096), "starts with zeros"),
            ("ckir 1 save<zip>(1)".encode("utf-16"), "must be saved as UTF-8"),
            (b"Not found\n", "neither a PyTorch checkpoint nor a whole pickle"),
        ]:
            with self.subTest(cause):
                refuse(data, says=cause)

    def test_paths_that_are_no_files(self):
        with on_disk(b"") as path:
            os.mkfifo(path.with_name("pipe"))
            for name, cause in [("none", b"No such file"), ("pipe", b"pipe"), ("", b"folder")]:
                done = run(path.parent / name)
                self.assertEqual(done.returncode, 1)
                self.assertIn(cause, done.stderr.split(b"error:")[1])

    def test_damaged_magic_number(self):
        """As a row of plain pickles, the stream would convert, without its tensors."""
        data = bytearray(fixture("1.1", "value.views"))
        data[5] ^= 1
        refuse(data, says="the magic number before byte 21 is damaged")
        refuse(b"\x80\x02\x8b\x0a\0\0\0" + fixture("1.1", "value.views")[4:15], says="magic number")

    def test_control_characters_stay_off_the_terminal(self):
        nasty = "\x1b[2J\x07\r\x9b\u202e".encode()
        text = b"X" + len(nasty).to_bytes(4, "little") + nasty
        name = b"ctorch." + nasty + b"\n" + nasty + b"\n"
        for data in [
            b"\x80\x02}" + text + name + b")R}" + text + text + b"sbs.",
            b"\x80\x02}" + text + b"ctorch._utils\n_rebuild_tensor\n(" + name + b"NNNtRs.",
            b"<title>" + nasty,
            b"/// " + nasty.replace(b"\r", b"") + b"\npass p { note 1 }",
            b'ckir 1 save<zip>(storage<0xu8>([], device = "\\x1b[2J"), record = "\\x07" base64"")',
            b'ckir 1 input "\\x1b[2J" ""',
        ]:
            with on_disk(data, nasty.decode()) as path:
                for command in [
                    "ckpt-opt",
                    "ckpt-opt --target=1.1",
                    "ckpt-opt --target=1.1 --json",
                    "ckpt-opt --map-location=cpu --diff",
                    "ckpt-info",
                    "ckpt-info --json",
                    "ckpt-info --tree --tensors --class-source --dot",
                    "ckpt-rules check",
                    "ckpt-rules doc",
                    "ckpt-opt --list-passes --rules",
                    "ckpt-opt --list-passes --json --rules",
                ]:
                    done = subprocess.run([*command.split(), path], capture_output=True)
                    shown = (done.stdout + done.stderr).decode().replace("\n", "")
                    self.assertTrue(shown.isprintable(), (command, shown))
                    if "--json" in command and done.stdout:
                        self.assertIn(
                            "\x9b\u202e", json.dumps(json.loads(done.stdout), ensure_ascii=False)
                        )


unittest.main()
