"""A training checkpoint of a compiled model, resumed on a release without torch.compile.

The state dict is one entry of the checkpoint. Its tied weights must still share one storage.
"""

import sys

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    4.10118,
    0.258094,
    3.72383,
    3.3874,
    1.7626,
    7.91508,
    -0.311537,
    3.72908,
    2.03596,
    3.56024,
    7.87286,
    -0.291807,
    3.75262,
    1.89409,
    3.54593,
]


def numbers(tensor):
    return tensor.detach().double().reshape(-1).tolist()


def expect(seen):
    assert len(seen) == len(EXPECTED), "%d numbers, expected %d" % (len(seen), len(EXPECTED))
    for i, (got, want) in enumerate(zip(seen, EXPECTED)):
        assert abs(got - want) <= 1e-4 * max(1, abs(want)), "number %d: %g, not %g" % (i, got, want)


class TinyLM(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(5, 4)
        self.norm = nn.LayerNorm(4)
        self.head = nn.Linear(4, 5, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.norm(self.embed(tokens)))


def observe(model):
    return numbers(model.eval()(torch.tensor([3, 0, 4])))


saved = torch.load(sys.argv[1])
model = TinyLM()
model.load_state_dict(saved["model"])
expect(observe(model))
assert saved["model"]["head.weight"].data_ptr() == saved["model"]["embed.weight"].data_ptr()
assert (saved["iteration"], saved["config"]) == (1200, {"width": 4, "compile": True})
