"""--stats and --diff give PyTorch's figures.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import json
import unittest

import torch
from commands import InFolder

torch.manual_seed(0)


class Numbers(InFolder):
    def test_stats(self):
        bad = torch.randn(3, 400_000).T
        bad[7, 2], bad[9, 0], bad[300_000, 1] = torch.inf, torch.nan, torch.nan
        given = {"half": torch.randn(5, 3).half(), "bad": bad, "n": torch.arange(-3, 9)}
        torch.save({**given, "sparse": torch.eye(2).to_sparse()}, "a.pth")
        listed = json.loads(self.succeeds("ckpt-info --stats --json a.pth"))["files"][0]["tensors"]
        entries = {entry["path"]: entry for entry in listed}
        for path, tensor in given.items():
            finite = tensor[tensor.isfinite()].double()
            for name in ("min", "max", "mean", "norm"):
                self.assertAlmostEqual(entries[path][name], getattr(finite, name)().item(), 6)
            self.assertEqual(entries[path]["nan"], tensor.isnan().sum())
            self.assertEqual(entries[path]["inf"], tensor.isinf().sum())
        self.assertEqual(entries["bad"]["first_bad"], [7, 2])
        self.assertFalse(entries["sparse"]["read"])
        self.assertIn("The first is at bad[7, 2].", self.succeeds("ckpt-info --stats a.pth"))

    def test_diff(self):
        a = {name: torch.randn(4, 6) for name in ("same", "near", "far", "gone", "flat")}
        b = {"same": a["same"].T.contiguous().T, "near": a["near"] + 0.01, "far": a["far"] * 3}
        torch.save(a, "a.pth")
        torch.save({**b, "flat": a["flat"].flatten(), "new": torch.ones(1)}, "b.pth")
        report = json.loads(self.succeeds("ckpt-info --diff --json a.pth b.pth"))
        self.assertEqual(
            [f"{entry['change']} {entry['path']}" for entry in report["tensors"]],
            ["added new", "removed gone", "reshaped flat", "moved far", "moved near"],
        )
        self.assertEqual(report["same"], 1)
        for entry in report["tensors"][3:]:
            old, step = a[entry["path"]], b[entry["path"]] - a[entry["path"]]
            self.assertAlmostEqual(entry["relative"], (step.norm() / old.norm()).item(), 5)
            self.assertAlmostEqual(entry["largest"], step.abs().max().item(), 5)
        self.assertEqual(self.succeeds("ckpt-info --diff a.pth a.pth"), "5 tensors are the same.\n")
        self.refuses("ckpt-info --diff a.pth", "two files", status=2)


unittest.main()
