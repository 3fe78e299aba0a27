"""Weights of a model that takes the newest weight_norm on offer, moved to a release before 2.1.

One convolution is normalised along dim=2, so its magnitude has shape (1, 1, 3).
"""

import math
import sys

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    0.182515,
    0.137723,
    0.022257,
    -0.47701,
    -0.149229,
    0.347915,
    -0.128787,
    -0.0175176,
    0.0550603,
    0.310056,
    -0.217447,
    -0.543939,
]


def wave(*shape):
    values = [1.5 * math.sin(0.7 * i + 0.3) for i in range(torch.Size(shape).numel())]
    return torch.tensor(values).view(shape)


def numbers(tensor):
    return tensor.detach().double().reshape(-1).tolist()


def expect(seen):
    assert len(seen) == len(EXPECTED), "%d numbers, expected %d" % (len(seen), len(EXPECTED))
    for i, (got, want) in enumerate(zip(seen, EXPECTED)):
        assert abs(got - want) <= 1e-4 * max(1, abs(want)), "number %d: %g, not %g" % (i, got, want)


def build():
    weight_norm = getattr(nn.utils.parametrizations, "weight_norm", nn.utils.weight_norm)
    return nn.Sequential(
        weight_norm(nn.Conv1d(2, 4, 3)), nn.Tanh(), weight_norm(nn.Conv1d(4, 2, 3, groups=2), dim=2)
    )


def observe(model):
    return numbers(model.eval()(wave(2, 2, 7)))


model = build()
model.load_state_dict(torch.load(sys.argv[1]))
expect(observe(model))
