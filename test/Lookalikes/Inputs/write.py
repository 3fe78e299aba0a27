"""Saves the same functions and classes, by value, with dill and with cloudpickle."""

import collections
import functools
import pickle
import types
from collections.abc import Callable

import cloudpickle
import dill
import torch


def scaled(factor: torch.Tensor) -> Callable[[int], torch.Tensor]:
    def power(n: int) -> torch.Tensor:
        return factor if n == 1 else factor * power(n - 1)

    return power


class Shifted(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.shift = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
        self.norm = torch.nn.LayerNorm(2)
        self.act = lambda x: x.relu()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.act(x + self.shift)


value = {
    "model": Shifted(),
    "power": scaled(torch.tensor([2.0, 3.0])),
    "counts": collections.defaultdict(lambda: 7),
    "round": functools.partial(round, ndigits=1),
}
cloud = types.SimpleNamespace(__name__="cloud", Pickler=cloudpickle.Pickler, dump=pickle.dump)
torch.save(value, "dill.pth", pickle_module=dill)
torch.save(value, "cloudpickle.pth", pickle_module=cloud)
with open("cloudpickle.pkl", "wb") as file:
    cloudpickle.dump(value, file)
