"""A training checkpoint from cuda:2, resumed without a GPU and without map_location.

The device tags were set through torch.serialization.register_package; a GPU writes the same ones.
A note that merely mentions the device is the user's data and stays as it is.
"""

import math
import sys

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    0.470125,
    -0.517185,
    0.264322,
    0.176881,
    0.350386,
    -0.244102,
    -0.197228,
    0.375643,
    -0.316657,
    0.344126,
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


def start():
    model = nn.Linear(4, 2)
    return model, torch.optim.Adam(model.parameters(), 0.05)


def step(model, optimizer):
    optimizer.zero_grad()
    model(wave(3, 4)).pow(2).sum().backward()
    optimizer.step()
    return numbers(model.weight) + numbers(model.bias)


saved = torch.load(sys.argv[1])
model, optimizer = start()
model.load_state_dict(saved["model"])
optimizer.load_state_dict(saved["optimizer"])
expect(step(model, optimizer))
assert saved["note"] == "cuda:2"
assert saved["first_row"].data_ptr() == saved["model"]["weight"].data_ptr()
assert saved["first_row"].device.type == "cpu"
