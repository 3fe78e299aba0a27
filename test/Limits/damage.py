"""Thousands of damaged fixtures: each converts or is refused, within the caps, and whole.

TRIALS sets how many of each kind of damage there are, and SEED which.
"""
# RUN: %python %s

import io
import os
import random
import re
import struct
import tempfile
import unittest
import zipfile
from pathlib import Path

from capped import SANITIZED, run_capped
from converting import FIXTURES, convert, run
from damaging import damaged, rezipped

TRIALS = int(os.environ.get("TRIALS", 100 if SANITIZED else 700))
TESTS = FIXTURES.parents[1]
PATHS = sorted(FIXTURES.glob("*/*.pth"))[::9]
PATHS += sorted(TESTS.glob("Script/Inputs/*.pt")) + sorted(TESTS.glob("Inputs/reports/*/input.*"))
PATHS += sorted(TESTS.glob("Shards/Inputs/*.safetensors")) * 5
FILES = [path.read_bytes() for path in PATHS]
TEXTS = [
    convert(path.read_bytes(), "--emit=ckir") for path in sorted(FIXTURES.glob("*/*views.pth"))
]
COMMANDS = [
    ["ckpt-opt"],
    ["ckpt-opt", "--emit=ckir"],
    ["ckpt-opt", "--target=2.13", "--map-location=cpu"],
    ["ckpt-opt", "--pass=state-dict", "--target=safetensors"],
    ["ckpt-opt", "--pass=cast{to=f16}"],
    ["ckpt-info", "--target=1.9"],
    ["ckpt-info", "--tree", "--tensors"],
]


ZIPS = [data for data in FILES if data.startswith(b"PK")]
ZIPS += [rezipped(data, zipfile.ZIP_DEFLATED) for data in ZIPS[::4]]


def content_of(data, entry):
    start = (
        entry.header_offset + 30 + sum(struct.unpack_from("<HH", data, entry.header_offset + 26))
    )
    return range(start, start + entry.compress_size)


class Damage(unittest.TestCase):
    def setUp(self):
        self.rng = random.Random(os.environ.get("SEED", "") + self.id())
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.source, self.target = self.folder / "in", self.folder / "out"

    def attempt(self, data, command):
        """The output, if the command wrote one, and its messages, if it refused."""
        self.source.write_bytes(data)
        writes = command[0] == "ckpt-opt"
        done, messages = run_capped(*command, self.source, *["-o", self.target] * writes)
        self.assertEqual(sorted(os.listdir(self.folder)), ["in", "out"][: 1 + (done and writes)])
        output = self.target.read_bytes() if done and writes else None
        self.target.unlink(missing_ok=True)
        return output, "" if done else messages

    def trials(self, files):
        return ((self.rng.choice(files), self.rng.choice(COMMANDS)) for _ in range(TRIALS))

    def test_cuts(self):
        """Only the zeros at the end of a tar can go unmissed."""
        for data, command in self.trials(FILES):
            size = self.rng.randrange(len(data.rstrip(b"\0")))
            with self.subTest(file=PATHS[FILES.index(data)], size=size):
                _, refusal = self.attempt(data[:size], command)
                self.assertRegex(refusal, r"byte \d+" if size else "empty")

    def test_flipped_bits_under_a_crc(self):
        for data, command in self.trials(ZIPS):
            entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
            entry = self.rng.choice([entry for entry in entries if entry.file_size])
            flipped = bytearray(data)
            flipped[self.rng.choice(content_of(data, entry))] ^= 1 << self.rng.randrange(8)
            with self.subTest(record=entry.filename, command=command):
                _, refusal = self.attempt(flipped, command)
                if not re.search(f'record "{re.escape(entry.filename)}" at byte', refusal):
                    # Deflate has padding, and several ways to spell the same bytes.
                    self.assertIsNone(zipfile.ZipFile(io.BytesIO(flipped)).testzip(), refusal)

    def test_zips_convert_as_they_were_or_not_at_all(self):
        outcomes = set()
        for data, _ in self.trials(ZIPS):
            with self.subTest(file=ZIPS.index(data)):
                output, _ = self.attempt(damaged(data, self.rng), ["ckpt-opt"])
                outcomes.add(output is None)
                if output:
                    self.assertEqual(output, convert(data))
        self.assertEqual(outcomes, {True, False})

    def test_damage_that_no_checksum_shows(self):
        outcomes = set()

        def change(name, content):
            return damaged(content, self.rng) if name.endswith(("data.pkl", ".json")) else content

        for trial, (data, command) in enumerate(self.trials(FILES + TEXTS * 3)):
            is_zip = data.startswith(b"PK")
            data = rezipped(data, zipfile.ZIP_STORED, change) if is_zip else damaged(data, self.rng)
            with self.subTest(trial=trial, command=command):
                output, _ = self.attempt(data, command)
                outcomes.add(output is None)
                if output:
                    self.source.write_bytes(output)
                    self.assertEqual(run(self.source, "--dry-run").returncode, 0)
        self.assertEqual(outcomes, {True, False})

    def test_rules_and_packs(self):
        rules = TESTS.parent / "rules" / "libraries" / "torchvision.rules"
        run_capped("ckpt-rules", "compile", rules, "-o", self.target)
        pack, outcomes = self.target.read_bytes(), set()
        for trial in range(TRIALS // 4):
            with self.subTest(trial=trial):
                self.source.write_bytes(
                    damaged(pack if trial % 2 else rules.read_bytes(), self.rng)
                )
                outcomes.add(run_capped("ckpt-rules", "test", self.source)[0])
        self.assertEqual(outcomes, {True, False})
        self.source.write_bytes(pack.replace(b"rename", b"Rename"))
        self.assertIn("fails its CRC", run_capped("ckpt-rules", "check", self.source)[1])


unittest.main()
