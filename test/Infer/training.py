# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s
"""A port in the middle of training takes the same next step, in a model with another order."""

import subprocess

import torch
from torch import nn


class Old(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.ln = nn.Linear(3, 3), nn.Linear(3, 3), nn.LayerNorm(3)

    def forward(self, x):
        return self.ln(self.b(self.a(x).tanh()))


class New(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.second, self.first = nn.LayerNorm(3), nn.Linear(3, 3), nn.Linear(3, 3)

    def forward(self, x):
        return self.norm(self.second(self.first(x).tanh()))


def optimizer_for(model):
    trained = [p for p in model.parameters() if p.requires_grad]
    groups = [[p for p in trained if p.ndim == ndim] for ndim in (2, 1)]
    return torch.optim.AdamW([{"params": groups[0]}, {"params": groups[1], "weight_decay": 0}], 0.1)


def step(model, optimizer):
    optimizer.zero_grad()
    (model(x) * x).sum().backward()
    optimizer.step()
    return model(x)


def port(*options):
    words = ["ckpt-opt", "run.pth", "--like=fresh.pth", "-o", "ported.pth", *options]
    return subprocess.run(words, capture_output=True, text=True)


def save_run(model):
    optimizer = optimizer_for(model)
    step(model, optimizer)
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "run.pth")
    return step(model, optimizer)


torch.manual_seed(0)
x, new = torch.randn(5, 3), New()
torch.save(new.state_dict(), "fresh.pth")
expected = save_run(Old())
assert "the result lacks keys of fresh.pth" in port().stderr
names = {"a": "first", "b": "second", "ln": "norm"}
renames = [f'rename key "{old}.{{w}}" -> "{now}.{{w}}"' for old, now in names.items()]
with open("port.rules", "w") as file:
    file.write("pass port {\n" + "\n".join(renames) + "\n}\n")
done = port("--rules=port.rules")
assert done.returncode == 0, done.stderr
ported, optimizer = torch.load("ported.pth"), optimizer_for(new)
assert list(ported["model"]) == list(new.state_dict())
new.load_state_dict(ported["model"])
optimizer.load_state_dict(ported["optimizer"])
assert step(new, optimizer).equal(expected)

# With one of two equal layers frozen, nothing says whose moments these are.
frozen = Old()
frozen.a.requires_grad_(False)
save_run(frozen)
done = port("--rules=port.rules")
assert done.returncode == 1 and "optimizer" in done.stderr, done.stderr
