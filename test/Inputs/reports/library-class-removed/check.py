"""A whole model that names a class torchvision has removed; a plain Sequential does the same.

torchvision is not needed: an empty module stands for a release that lacks the class.
"""

import math
import sys
import types

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    3.06626,
    2.00754,
    0,
    0,
    0,
    0,
    0,
    0,
    1.3846,
    0.361504,
    0.660993,
    0.183251,
    0,
    0,
    0,
    0,
    0.962182,
    1.76801,
    3.08694,
    1.96682,
    0,
    0,
    0,
    0,
    0,
    0,
    1.39935,
    0.380278,
    0.675255,
    0.164504,
    0,
    0,
    0,
    0,
    1.03265,
    1.77598,
    1.67639,
    1.0752,
    0,
    0,
    0,
    0,
    0,
    0,
    0.744121,
    0,
    0.175125,
    0,
    0,
    0,
    0,
    0,
    0.443157,
    1.1507,
    0.275653,
    0.231794,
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


def observe(model):
    repr(model)
    seen = numbers(model.eval()(wave(2, 2, 3, 3)))
    return seen + numbers(model.train()(wave(2, 2, 3, 3))[0]) + numbers(model[0][1].running_mean)


for name in ("torchvision", "torchvision.models", "torchvision.models.mobilenet"):
    sys.modules[name] = types.ModuleType(name)
model = torch.load(sys.argv[1], weights_only=False)
assert [type(block) for block in model] == [nn.Sequential] * 2
expect(observe(model))
