"""`state-dict` gives what `state_dict()` gives, and that loads into a new model.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import torch
from rewriting import assert_refused, rewritten
from torch import nn


def build():
    shared, tied = nn.Linear(4, 4), nn.Linear(4, 4, bias=False)
    tied.weight = shared.weight
    tied.register_buffer("cache", torch.ones(2), persistent=False)
    tied.register_buffer("absent", None)
    model = nn.Sequential(
        shared,
        nn.BatchNorm1d(3),
        nn.utils.weight_norm(nn.Linear(4, 4)),
        nn.InstanceNorm1d(3, affine=True, track_running_stats=True),
        nn.utils.spectral_norm(nn.Linear(4, 4)),
        nn.InstanceNorm1d(3),
        nn.TransformerEncoderLayer(4, 2, 8),
        tied,
        shared,
    )
    model.scale = nn.Parameter(torch.randn(()), requires_grad=False)
    return model


torch.manual_seed(0)
model, x = build(), torch.randn(5, 3, 4)
with torch.no_grad():
    model(x)
saved = rewritten({"model": model, "part": model[1]}, "", "--pass=state-dict", "--strict")
assert list(saved["part"]) == list(model[1].state_dict())
found, wanted = saved["model"], model.state_dict()
assert list(found) == list(wanted)
assert all(type(found[key]) is torch.Tensor and not found[key].requires_grad for key in found)
assert found["0.weight"].data_ptr() == found["7.weight"].data_ptr()

fresh = build()
fresh.load_state_dict(found, strict=True)
assert all(torch.equal(tensor, wanted[key]) for key, tensor in fresh.state_dict().items())
assert torch.equal(fresh.eval()(x), model.eval()(x))

ring = nn.Sequential(nn.Sequential())
ring[0].add_module("inner", ring[0])
assert_refused(ring, "", "the module contains itself", "--pass=state-dict")
