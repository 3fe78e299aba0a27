"""The package "models" has become "detector.nets".

Its submodules move with it; "models_extra" and a string that reads "models.blocks" do not. The
model is stored in half precision, and its Upsample and GELU are older than the target's.
"""

import math
import sys
import types

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    0.676488,
    0.676488,
    0.771339,
    0.777975,
    0.676488,
    0.676488,
    0.771339,
    0.777975,
    0.707212,
    0.707212,
    0.405939,
    -0.412579,
    -0.580775,
    -0.580775,
    -0.519309,
    0.171782,
    -0.580775,
    -0.580775,
    -0.519309,
    0.171782,
    0.600196,
    0.600196,
    0.667113,
    0.629529,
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


def squash(x):
    return x / (1 + x.abs())


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 1)
        self.act = nn.GELU()

    def forward(self, x):
        return x + self.act(self.conv(x))


class Shift(nn.Module):
    def forward(self, x):
        return x + 0.25


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(Block(), nn.Upsample(scale_factor=1.5), Shift())
        self.finish = squash
        self.origin = "models.blocks"

    def forward(self, x):
        return self.finish(self.body(x))


def publish(module, *things):
    parts = module.split(".")
    for end in range(1, len(parts) + 1):
        name = ".".join(parts[:end])
        sys.modules.setdefault(name, types.ModuleType(name))
    for thing in things:
        thing.__module__ = module
        setattr(sys.modules[module], thing.__name__, thing)


def observe(model):
    assert model.origin == "models.blocks"
    assert model.body[0].conv.weight.dtype == torch.float16
    return numbers(model.float().eval()(wave(1, 2, 2, 3)))


publish("detector.nets", Detector)
publish("detector.nets.blocks", Block, squash)
publish("models_extra", Shift)
expect(observe(torch.load(sys.argv[1], weights_only=False)["model"]))
