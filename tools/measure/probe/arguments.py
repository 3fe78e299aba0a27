"""Values to try for a constructor's parameter, chosen by its name and default."""

import importlib
import inspect
from typing import Any, Callable, Dict, List

from .release import nn, optim, torch

# Makes a fresh value for each call, since constructors change what they are given.
Maker = Callable[[], Any]

# Fits every count at once: channels, heads, groups, kernel sizes.
EXTENT = 4
NEVER_GIVEN = ("device", "dtype", "process_group", "multiprocessing_context")
# Their defaults would ask a process group.
ALWAYS_GIVEN = ("num_replicas", "rank")

data = importlib.import_module("torch.utils.data")


def constants(*values: Any) -> List[Maker]:
    def maker(value: Any) -> Maker:
        return lambda: value

    return [maker(value) for value in values]


def vector() -> Any:
    return torch.ones(EXTENT)


def matrix() -> Any:
    return torch.ones(EXTENT, EXTENT)


def linear() -> Any:
    return nn.Linear(EXTENT, EXTENT)


def optimizer() -> Any:
    return optim.SGD(linear().parameters(), lr=0.1, momentum=0.5)


def dataset() -> Any:
    return data.TensorDataset(matrix(), matrix())


def iterable_dataset() -> Any:
    return data.ChainDataset([])


def sampler() -> Any:
    return data.sampler.SequentialSampler(dataset())


BY_NAMES: Dict[str, List[Maker]] = {
    "activation norm module model parametrization custom_encoder custom_decoder": [linear],
    "encoder_layer": [lambda: nn.TransformerEncoderLayer(EXTENT, 2, EXTENT)],
    "decoder_layer": [lambda: nn.TransformerDecoderLayer(EXTENT, 2, EXTENT)],
    "weight pos_weight": [vector, matrix],
    "weights": constants([0.5] * EXTENT),
    "mask original data_tensor target_tensor": [matrix],
    "name": constants("weight"),
    "mode": constants("LSTM"),
    "dim rank": constants(0),
    "cutoffs milestones indices": constants([2], []),
    "unflattened_size": constants((2, 2)),
    "device_ids": constants([0, 1]),
    "params": [lambda: [nn.Parameter(matrix())], lambda: [nn.Parameter(vector())]],
    "lr momentum gamma base_lr max_lr swa_lr amount": constants(0.5),
    "lr_lambda": constants(float),
    "defaults": [dict],
    "optimizer": [optimizer],
    "dataset data_source": [dataset, iterable_dataset],
    "datasets": [lambda: [dataset()], lambda: [iterable_dataset()]],
    "sampler": [sampler],
    "drop_last": constants(False, True),
}
BY_NAME = {name: makers for names, makers in BY_NAMES.items() for name in names.split()}


def for_required(parameter: inspect.Parameter) -> List[Maker]:
    return BY_NAME.get(parameter.name, constants(EXTENT))


def alternatives(parameter: inspect.Parameter) -> List[Maker]:
    """Values that may lead a constructor down another branch."""
    default = parameter.default
    if parameter.name in NEVER_GIVEN:
        return []
    if isinstance(default, bool):
        return constants(not default)
    if parameter.name in BY_NAME:
        return BY_NAME[parameter.name]
    if default is None or (isinstance(default, (int, float)) and default == 0):
        return constants(2, 0.5)
    return []
