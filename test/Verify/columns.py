"""Columns of one large matrix are compared by their own elements.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import unittest

import torch
from commands import InFolder


def columns(matrix):
    return {f"column.{index}": matrix[:, index] for index in (0, 7, 199)}


class Columns(InFolder):
    def test_against_dense_copies(self):
        matrix = torch.rand(300, 200)
        torch.save(columns(matrix), "views.pth")
        self.succeeds("views.pth --target=safetensors --accept=shared-storage -o a.safetensors")
        self.assertIn("tensors: 3 of 3", self.succeeds("ckpt-verify views.pth a.safetensors"))

    def test_only_their_own_elements_count(self):
        matrix = torch.rand(300, 200)
        torch.save(columns(matrix), "a.pth")
        matrix[123, 8] += 1
        torch.save(columns(matrix), "b.pth")
        self.succeeds("ckpt-verify a.pth b.pth")
        matrix[123, 7] += 1
        torch.save(columns(matrix), "b.pth")
        said = self.refuses(
            "ckpt-verify a.pth b.pth", "1 of 300 elements differ, the first at [123]"
        )
        self.assertIn("column.7", said)


unittest.main()
