"""Damaged folders of many ranks: each converts or is refused, within the caps, and whole.

TRIALS sets how many of each kind of damage there are, and SEED which.
"""
# RUN: %python %s

import os
import random
import shutil
import unittest
import zipfile
from pathlib import Path

from capped import SANITIZED, run_capped
from damaging import damaged, rezipped
from folders import CASES, InFolder

TRIALS = int(os.environ.get("TRIALS", 50 if SANITIZED else 300))
FOLDERS = [path for path in sorted(CASES.iterdir()) if path.is_dir() and "damaged" not in path.name]
COMMANDS = [
    ["ckpt-opt", "-o", "out"],
    ["ckpt-opt", "--emit=dcp", "--target=2.1", "--dry-run", "-o", "out"],
    ["ckpt-opt", "--pass=cast{to=f16}", "--emit=ckir", "-o", "out"],
    ["ckpt-info", "--target=2.5"],
]


class Damage(InFolder):
    def trials(self, wanted):
        """Yields a copy of a folder, and one of its files to damage."""
        self.rng = random.Random(os.environ.get("SEED", "") + self.id())
        files = [file for folder in FOLDERS for file in sorted(folder.rglob("*")) if wanted(file)]
        for file in self.rng.choices([file for file in files if file.is_file()], k=TRIALS):
            name, *rest = file.relative_to(CASES).parts
            if not Path(name).exists():
                shutil.copytree(CASES / name, name)
                run_capped("ckpt-opt", name, "-o", f"{name}.pth")
            yield name, Path(name, *rest)
            shutil.copyfile(file, Path(name, *rest))
            Path("out").unlink(missing_ok=True)

    def test_under_a_checksum_it_converts_as_it_was_or_not_at_all(self):
        outcomes = set()
        for name, file in self.trials(lambda file: file.suffix in (".distcp", ".pt")):
            data = file.read_bytes()
            cut = data[: self.rng.randrange(len(data))]
            file.write_bytes(
                self.rng.choice([cut, damaged(data, self.rng), damaged(data, self.rng)])
            )
            done, said = run_capped("ckpt-opt", name, "-o", "out")
            outcomes.add(done)
            if done:
                self.assertEqual(Path("out").read_bytes(), Path(f"{name}.pth").read_bytes())
            else:
                self.assertIn(file.name, said)
        self.assertEqual(outcomes, {True, False})

    def test_damage_that_no_checksum_shows(self):
        def change(name, content):
            return damaged(content, self.rng) if name.endswith("data.pkl") else content

        outcomes = set()
        for name, file in self.trials(lambda file: file.suffix != ".distcp"):
            data = file.read_bytes()
            is_zip = data.startswith(b"PK")
            file.write_bytes(
                rezipped(data, zipfile.ZIP_STORED, change) if is_zip else damaged(data, self.rng)
            )
            outcomes.add(run_capped(*self.rng.choice(COMMANDS), name)[0])
            if Path("out").exists():
                self.assertTrue(run_capped("ckpt-opt", "out", "--dry-run")[0])
        self.assertEqual(outcomes, {True, False})


unittest.main()
