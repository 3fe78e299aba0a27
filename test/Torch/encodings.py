"""Each kind of tensor is to its new release what it was to the one that saved it."""
# REQUIRES: torch-1.9, torch-2.13
# RUN: %python %s %tools/tensors.py %{torch-1.9} %{torch-2.13}

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from converting import attempt, convert, through_text

SCRIPT, OLD, NEW = sys.argv[1:]
NEW_DTYPES = ("complex32", "quint2x4", "uint", "float8", "float4", "bits")
# What 1.9 cannot hold, and a word of the reason.
REFUSED = {
    "conj": "conjugated",
    "neg": "negated",
    "meta": "meta tensors",
    "csr": "torch.sparse_csr",
    "csc": "torch.sparse_csc",
    "nested": "_rebuild_nested_tensor",
}
LOSE_ATTRIBUTES = ("attributes", "parameter-attributes", "coo-attributes")
# Before 0.4 these are the only kinds of tensor.
ANCIENT = (
    "views storage special-floats empty needs-gradient parameter double long int short char byte"
)


def read(python, files):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        return json.loads(subprocess.check_output([python, SCRIPT, "read", folder]))


def write(python):
    """The files that a release can load again, and what it sees in them."""
    with tempfile.TemporaryDirectory() as folder:
        seen = json.loads(subprocess.check_output([python, SCRIPT, "write", folder]))
        seen = {name: value for name, value in seen.items() if "error" not in value}
        return {name: Path(folder, name).read_bytes() for name in seen}, seen


OLD_FILES, OLD_SEEN = write(OLD)
NEW_FILES, NEW_SEEN = write(NEW)


class Encodings(unittest.TestCase):
    def check(self, python, cases):
        """Takes each file, by name, with what must be seen in it."""
        seen = read(python, {name: data for name, (data, _) in cases.items()})
        for name, (_, expected) in cases.items():
            with self.subTest(name):
                self.assertEqual(seen[name], expected)

    def test_the_releases_built_the_cases(self):
        for name in [*REFUSED, *LOSE_ATTRIBUTES, *ANCIENT.split(), "subclass", "per-channel"]:
            self.assertIn(name + ".pth", NEW_FILES)
        for prefix in NEW_DTYPES:
            self.assertTrue(any(name.startswith(prefix) for name in NEW_FILES), prefix)
        self.assertIn("views.pkl", OLD_FILES)

    def test_into_2_13(self):
        cases = {}
        for name, data in OLD_FILES.items():
            cases["up-" + name] = convert(data, "--target=2.13"), OLD_SEEN[name]
        for name, data in NEW_FILES.items():
            cases["same-" + name] = convert(data, "--target=2.13"), NEW_SEEN[name]
            cases["text-" + name] = through_text(data), NEW_SEEN[name]
            if Path(name).stem not in ANCIENT.split():
                continue
            for release in ("0.1.6", "0.1.9", "0.1.10", "0.3.1", "0.4.1", "1.1"):
                old = through_text(convert(data, f"--target={release}"))
                cases[f"{release}-{name}"] = convert(old, "--target=2.13"), NEW_SEEN[name]
        self.check(NEW, cases)

    def test_into_1_9(self):
        cases = {}
        for name, data in NEW_FILES.items():
            case = Path(name).stem
            output, messages = attempt(data, "--target=1.9")
            with self.subTest(name):
                if case in REFUSED or case.startswith(NEW_DTYPES):
                    self.assertIsNone(output)
                    self.assertIn(REFUSED.get(case, "cannot load tensors of " + case), messages)
                elif case in LOSE_ATTRIBUTES:
                    self.assertIsNone(output)
                    flags = "--target=1.9", "--accept=tensor-attributes"
                    output = convert(data, *flags, says="'s attributes")
                    cases[name] = output, dict(NEW_SEEN[name], label=None)
                else:
                    self.assertNotIn("warning", messages)
                    cases[name] = output, NEW_SEEN[name]
        self.check(OLD, cases)


unittest.main(argv=sys.argv[:1])
