"""A whole model whose class lived in the training script and is now paper.Classifier.

It was saved by 1.1, so its AvgPool2d lacks an attribute as well.
"""

import math
import sys
import types

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    0.160475,
    0.215269,
    0.517578,
    0.138097,
    4,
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


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 3, 3, padding=1)
        self.pool = nn.AvgPool2d(2)
        self.fc = nn.Linear(12, 2)
        self.temperature = 0.5

    def forward(self, x):
        return self.fc(self.pool(self.conv(x)).flatten(1)) / self.temperature


def observe(model):
    repr(model)
    return numbers(model.eval()(wave(2, 2, 4, 4))) + [len(model.state_dict())]


sys.modules["paper"] = types.ModuleType("paper")
sys.modules["paper"].Classifier = Classifier
model = torch.load(sys.argv[1], weights_only=False)
assert type(model) is Classifier
expect(observe(model))
