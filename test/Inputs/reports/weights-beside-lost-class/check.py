"""The weights are wanted; the class of the object stored next to them is lost for good."""

import math
import sys

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    0.836177,
    0.338807,
    -0.534305,
    -0.943958,
    -0.964709,
    -0.648225,
    0.173119,
    0.251674,
    0.245975,
    0.317773,
    -0.54848,
    -0.833403,
    -0.963761,
    -0.621855,
    0.887801,
    0.252581,
    0.244753,
    0.155287,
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


def build():
    return nn.Sequential(nn.Conv1d(2, 3, 3), nn.BatchNorm1d(3), nn.Tanh())


def observe(model):
    return numbers(model.eval()(wave(2, 2, 5))) + numbers(model[1].num_batches_tracked)


model = build()
model.load_state_dict(torch.load(sys.argv[1]))
expect(observe(model))
assert len(torch.load(sys.argv[1], weights_only=True)) == 7
