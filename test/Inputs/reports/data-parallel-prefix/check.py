"""Weights saved through DataParallel, loaded into the bare model.

Only the leading "module." may go ("gate_module." stays), and _metadata must be renamed along with
the keys: without its version record, Gain takes the file for an old one and converts it again.
"""

import math
import sys

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    4.39492,
    -2.26576,
    2.18071,
    -4.65849,
    4.37599,
    -2.66377,
    3.75144,
    -1.96223,
    2.51911,
    3,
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


class Gain(nn.Module):
    """Version 1 stored the factor; version 2 stores its logarithm."""

    _version = 2

    def __init__(self):
        super().__init__()
        self.factor = nn.Parameter(torch.ones(3))

    def _load_from_state_dict(self, state, prefix, metadata, *rest):
        key = prefix + "factor"
        if key in state and metadata.get("version", 1) < 2:
            state[key] = state[key].abs().log()
        super()._load_from_state_dict(state, prefix, metadata, *rest)

    def forward(self, x):
        return x * self.factor.exp()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate_module = nn.Linear(4, 3)
        self.norm = nn.BatchNorm1d(3)
        self.gain = Gain()

    def forward(self, x):
        return self.gain(self.norm(self.gate_module(x)))


def observe(model):
    return numbers(model.eval()(wave(3, 4))) + numbers(model.norm.num_batches_tracked)


model = Net()
model.load_state_dict(torch.load(sys.argv[1]))
expect(observe(model))
