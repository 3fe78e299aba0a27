# The Python API, under two real releases.
#
# REQUIRES: torch-1.9, torch-2.13, aten
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %{torch-1.9} %s %fixtures
# RUN: %{torch-2.13} %s %fixtures
import json
import os
import pickle
import shutil
import sys
import unittest
from pathlib import Path

import ckpt_opt
import torch
import zoo

FIXTURES = Path(sys.argv.pop())
OLD_MODEL = FIXTURES / "0.2-py2" / "module.autoencoder.pth"


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


class Loading(unittest.TestCase):
    def check(self, release, case, loaded):
        expected = json.loads((FIXTURES / release / "expected.json").read_text())[case]["numbers"]
        seen = torch.tensor(zoo.CASES[case].observe(loaded))
        self.assertTrue(torch.allclose(seen, torch.tensor(expected), rtol=1e-3, atol=1e-3))

    def test_a_whole_model_runs_and_its_file_is_untouched(self):
        before = OLD_MODEL.read_bytes()
        self.check("0.2-py2", "module.autoencoder", ckpt_opt.load(OLD_MODEL, weights_only=False))
        self.assertEqual(OLD_MODEL.read_bytes(), before)

    def test_weights_load_by_default(self):
        for release, case in (("0.1.10", "state_dict.cnn"), ("2.13", "resume.Adam")):
            self.check(release, case, ckpt_opt.load(FIXTURES / release / f"{case}.pth"))

    def test_a_whole_model_is_refused_by_default(self):
        with self.assertRaisesRegex(ckpt_opt.Refusal, "weights_only=False.*state-dict"):
            ckpt_opt.load(OLD_MODEL)
        weights = ckpt_opt.load(OLD_MODEL, passes=["state-dict"], map_location=torch.device("cpu"))
        zoo.AutoEncoder(torch.nn.BatchNorm2d).load_state_dict(weights)

    def test_nothing_is_run_by_default(self):
        torch.save({"w": torch.ones(1), "x": Trap()}, "trap.pth")
        for options in ({}, {"weights_only": None}):
            with self.assertRaisesRegex(ckpt_opt.Refusal, "mkdir"):
                ckpt_opt.load("trap.pth", **options)
        self.assertFalse(os.path.exists("sprung"))

    def test_a_plain_pickle(self):
        Path("plain.pkl").write_bytes(pickle.dumps({"w": torch.ones(2)}))
        for restricted in (True, False):
            self.assertEqual(ckpt_opt.load("plain.pkl", restricted)["w"].tolist(), [1, 1])


class Programs(unittest.TestCase):
    def test_convert_then_info_then_verify(self):
        shutil.copy(OLD_MODEL, "-old.pth")
        self.assertNotIn("2.13.0", ckpt_opt.info("-old.pth").loads_in)
        result = ckpt_opt.convert("-old.pth", Path("new.pth"), target="2.13", verify=True)
        self.assertIn("bn-track-stats", [finding.pass_name for finding in result.findings])
        self.assertEqual(ckpt_opt.info(result.output, target="2.13").loads_in, ("2.13.0",))
        report = ckpt_opt.verify("-old.pth", "new.pth")
        self.assertTrue(report)
        self.assertIn("AutoEncoder", report.unchecked[0].message)
        other = ckpt_opt.verify(OLD_MODEL, FIXTURES / "0.3" / "module.Linear.pth")
        self.assertFalse(other)
        self.assertEqual(other.differences[0].kind, "type")

    def test_losses_are_warnings(self):
        with self.assertWarnsRegex(ckpt_opt.LossWarning, "cannot tie weights") as caught:
            tied = FIXTURES / "1.6" / "state_dict.tied-language-model.pth"
            ckpt_opt.convert(tied, "tied.safetensors", target="safetensors")
        self.assertEqual(caught.filename, __file__)

    def test_each_failure_has_its_exception(self):
        same = FIXTURES / "2.13" / "module.Upsample-bilinear.pth"
        with self.assertRaisesRegex(ckpt_opt.Refusal, "aligns the corners") as caught:
            ckpt_opt.convert(same, "no.pth", target="0.3")
        self.assertEqual(caught.exception.findings[0].pass_name, "upsample-align-corners")
        self.assertFalse(os.path.exists("no.pth"))
        self.assertRaises(ckpt_opt.Refusal, ckpt_opt.info, "missing.pth")
        self.assertRaises(ckpt_opt.Refusal, ckpt_opt.verify, same, "missing.pth")
        self.assertRaises(ckpt_opt.UsageError, ckpt_opt.convert, same, "no.pth", target="soon")
        self.assertRaises(ckpt_opt.UsageError, ckpt_opt.convert, same, "no.pth", target=1.10)
        self.assertRaises(ckpt_opt.CannotCheck, ckpt_opt.verify, OLD_MODEL, OLD_MODEL, strict=True)


unittest.main()
