"""What each release wrote opens whole. Inputs has a folder for each, which is never edited.

A text is named after the fixture, or the file beside it, that the release made it from.

RUN: %python %s %S/Inputs
"""

import subprocess
import sys
import unittest
from pathlib import Path

from converting import FIXTURES, run

INPUTS = Path(sys.argv.pop())


def frozen(pattern):
    files = sorted(INPUTS.glob(f"*/{pattern}"))
    assert files, pattern
    return files


def written(path):
    return run(path, "-o", "-", check=True).stdout


class Releases(unittest.TestCase):
    def test_a_text_gives_the_checkpoint_that_it_was_made_from(self):
        for text in frozen("texts/*.ckir"):
            if "@" in text.name:
                origin = FIXTURES / (text.stem.replace("@", "/") + ".pth")
            else:
                origin = text.with_name("kinds.pth" if text.stem == "printed" else text.stem)
            with self.subTest(text):
                self.assertEqual(written(text), written(origin))

    def test_rules_and_their_packs_pass_all_their_examples(self):
        for rules in frozen("rules/*.rules"):
            pack = rules.parent.with_name("packs") / f"{rules.stem}.pack"
            reports = [
                subprocess.run(["ckpt-rules", "test", file], capture_output=True, text=True)
                for file in (rules, pack)
            ]
            with self.subTest(rules):
                self.assertRegex(reports[0].stdout, r"examples: [1-9]\d* passed, 0 failed")
                self.assertEqual(reports[1].stdout, reports[0].stdout)


unittest.main()
