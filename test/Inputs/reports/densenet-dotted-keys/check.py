"""A DenseNet from before the renaming of its layers, used as the encoder of a larger model.

Like the files of that time it has neither num_batches_tracked nor _metadata. "head.conv.1" is
a real Sequential outside any dense layer and keeps its name.
"""

import math
import sys
from collections import OrderedDict

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
    0.505305,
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


def named(**children):
    return nn.Sequential(OrderedDict(children))


def dense_layer():
    return named(
        norm1=nn.BatchNorm2d(2),
        relu1=nn.ReLU(),
        conv1=nn.Conv2d(2, 3, 1, bias=False),
        norm2=nn.BatchNorm2d(3),
        relu2=nn.ReLU(),
        conv2=nn.Conv2d(3, 2, 1, bias=False),
    )


def build():
    block = named(denselayer1=dense_layer(), denselayer12=dense_layer())
    head = named(conv=nn.Sequential(nn.Tanh(), nn.Conv2d(2, 1, 1)))
    return named(encoder=named(features=named(denseblock1=block)), head=head)


def observe(model):
    return numbers(model.eval()(wave(2, 2, 3, 3)))


model = build()
model.load_state_dict(torch.load(sys.argv[1]))
expect(observe(model))
