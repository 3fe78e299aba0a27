"""The four stories: each file fails where it is needed, and works after one command."""
# REQUIRES: torch-1.9, torch-2.13
# RUN: %python %s %tools/in_release.py %{torch-1.9} %{torch-2.13}

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from converting import FIXTURES, convert, fixture

SCRIPT, TORCH_1_9, TORCH_2_13 = sys.argv[1:]
AUTOENCODER = "module.autoencoder"


def judge(python, files):
    """Takes (data, source release, case); compares with the numbers that the source recorded."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for index, (data, release, case) in enumerate(files):
            path = Path(folder, str(index))
            path.write_bytes(data)
            numbers = json.loads((FIXTURES / release / "expected.json").read_text())[case][
                "numbers"
            ]
            jobs.append({"case": case, "path": str(path), "lenient": True, "numbers": numbers})
        printed = subprocess.check_output(
            [python, SCRIPT, "probe"], input=json.dumps(jobs).encode()
        )
    return [": ".join(filter(None, verdict)) for verdict in json.loads(printed)]


def down_and_up(source, case, target):
    return convert(convert(fixture(source, case), f"--target={target}"), "--target=2.13")


class Stories(unittest.TestCase):
    def test_in_2_13(self):
        """The autoencoder from Python 2 on a GPU; then what went to old targets and came back."""
        on_cpu = fixture("0.2-py2", AUTOENCODER)
        on_gpu = on_cpu.replace(b"U\x03cpu", b"U\x06cuda:0")
        fixed = convert(on_gpu, "--target=torch-2.13", "--map-location=cpu")
        files = [(data, "0.2-py2", AUTOENCODER) for data in (on_gpu, on_cpu, fixed)]
        files += [
            (down_and_up(source, case, target), source, case)
            for source, target in [("0.4", "0.3.1"), ("0.1.12", "0.1.10"), ("0.1.12", "0.1.9")]
            for case in (AUTOENCODER, "module.tied-language-model", "value.views")
        ]
        without_gpu, unconverted, *converted = judge(TORCH_2_13, files)
        self.assertRegex(without_gpu, "^broken.*CUDA")
        self.assertRegex(unconverted, "^broken.*track_running_stats")
        self.assertEqual(converted, ["ok"] * 10)

    def test_data_loader(self):
        data = fixture("1.6", "loader.workers")
        files = [(f, "1.6", "loader.workers") for f in (data, convert(data, "--target=torch-1.9"))]
        before, after = judge(TORCH_1_9, files)
        self.assertIn("'DataLoader' object has no attribute", before)
        self.assertEqual(after, "ok")


unittest.main(argv=sys.argv[:1])
