"""BERT-style LayerNorm keys. The "gamma" and "beta_head" outside any LayerNorm keep their names."""

import sys
from collections import OrderedDict

import torch
from torch import nn

# Observed in the release that wrote the file.
EXPECTED = [
    -0.486793,
    0.928254,
    0.769173,
    0.66225,
    0.0917525,
    0.919309,
    -0.532198,
    0.95566,
]


def numbers(tensor):
    return tensor.detach().double().reshape(-1).tolist()


def expect(seen):
    assert len(seen) == len(EXPECTED), "%d numbers, expected %d" % (len(seen), len(EXPECTED))
    for i, (got, want) in enumerate(zip(seen, EXPECTED)):
        assert abs(got - want) <= 1e-4 * max(1, abs(want)), "number %d: %g, not %g" % (i, got, want)


class LayerScale(nn.Module):
    def __init__(self):
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(4))

    def forward(self, x):
        return x * self.gamma


def named(**children):
    return nn.Sequential(OrderedDict(children))


def build():
    embeddings = named(word_embeddings=nn.Embedding(5, 4), LayerNorm=nn.LayerNorm(4))
    output = named(dense=nn.Linear(4, 4), LayerNorm=nn.LayerNorm(4))
    return named(
        bert=named(embeddings=embeddings, output=output),
        scale=LayerScale(),
        beta_head=nn.Linear(4, 2),
    )


def observe(model):
    return numbers(model.eval()(torch.tensor([4, 1, 2, 0])))


model = build()
model.load_state_dict(torch.load(sys.argv[1]))
expect(observe(model))
