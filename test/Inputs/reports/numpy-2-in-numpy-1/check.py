"""A label cache written next to NumPy 2 and read next to NumPy 1; the arrays stay arrays."""

import sys

import numpy
import torch

# Observed in the release that wrote the file.
EXPECTED = [
    0.44328,
    1.26221,
    1.4875,
    1.01319,
    0.062371,
    -0.917787,
    0.8125,
    17,
    -4.5,
    0.44328,
    1.26221,
    1.4875,
    1.01319,
]


def numbers(tensor):
    return tensor.detach().double().reshape(-1).tolist()


def expect(seen):
    assert len(seen) == len(EXPECTED), "%d numbers, expected %d" % (len(seen), len(EXPECTED))
    for i, (got, want) in enumerate(zip(seen, EXPECTED)):
        assert abs(got - want) <= 1e-4 * max(1, abs(want)), "number %d: %g, not %g" % (i, got, want)


def observe(cache):
    boxes = cache["boxes"]
    assert type(boxes) is numpy.ndarray and boxes.dtype == numpy.float32 and boxes.shape == (2, 3)
    assert type(cache["best"]) is numpy.float64 and type(cache["count"]) is numpy.int64
    assert cache["names"].tolist() == ["cat", "h\u00e9ron"]
    assert [len(row) for row in cache["ragged"]] == [1, 2]
    scalars = [cache["best"], cache["count"], cache["ragged"][1][1]]
    return boxes.reshape(-1).tolist() + [float(x) for x in scalars] + numbers(cache["anchors"])


expect(observe(torch.load(sys.argv[1])))
