"""Writes RELEASE.pt2 with torch.export, and beside it the state dict that it loads as."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(2, 2), nn.Linear(2, 2, bias=False)
        self.second.weight = self.first.weight
        self.register_buffer("table", torch.arange(6, dtype=torch.int16).view(2, 3))
        self.register_buffer("column", self.table[:, 1])
        self.register_buffer("nothing", torch.zeros(0, 2, dtype=torch.bfloat16))
        self.register_buffer("scratch", torch.ones(2), persistent=False)

    def forward(self, x):
        return self.second(self.first(x)) * self.column + self.table.sum() + self.scratch


torch.manual_seed(0)
release = ".".join(torch.__version__.split(".")[:2])
program = torch.export.export(Net(), (torch.ones(2),))
# The traces of the calls would name the folders of whoever writes this.
for node in program.graph.nodes:
    node.meta.pop("stack_trace", None)
torch.export.save(program, f"{release}.pt2")
state = torch.export.load(f"{release}.pt2").state_dict
torch.save({key: tensor.detach() for key, tensor in state.items()}, f"{release}.pth")
