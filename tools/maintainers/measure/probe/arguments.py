"""Values to try for a constructor's parameter, chosen by its name and default."""

import importlib
import inspect
from functools import partial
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


def layer(name: str, *values: int) -> Any:
    return getattr(nn, name)(*values)


def qconfig(name: str) -> Any:
    package = "torch.quantization" if name == "default_qat" else "torch.ao.quantization"
    return getattr(importlib.import_module(package), f"{name}_qconfig")


def distributions() -> Any:
    return importlib.import_module("torch.distributions")


def normal() -> Any:
    return distributions().Normal(vector(), vector())


BY_NAMES: Dict[str, List[Maker]] = {
    "activation norm module model parametrization custom_encoder custom_decoder": [linear],
    "encoder_layer": [lambda: nn.TransformerEncoderLayer(EXTENT, 2, EXTENT)],
    "decoder_layer": [lambda: nn.TransformerDecoderLayer(EXTENT, 2, EXTENT)],
    "weight pos_weight": [vector, matrix, lambda: nn.Parameter(vector())],
    "bias": [*constants(True), lambda: nn.Parameter(vector())],
    "weights": constants([0.5] * EXTENT),
    "mask original data_tensor target_tensor": [matrix],
    "name": constants("weight"),
    "mode": constants("LSTM"),
    "dim": constants(0, 2),
    "rank": constants(0),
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
    # Quantization.
    "qconfig": [
        partial(qconfig, name)
        for name in ("default_qat", "default_embedding_qat", "default_dynamic_qat")
    ],
    "conv": [partial(layer, f"Conv{rank}d", EXTENT, EXTENT, 1) for rank in (1, 2, 3)],
    "bn batch_norm": [partial(layer, f"BatchNorm{rank}d", EXTENT) for rank in (1, 2, 3)],
    "linear": [linear],
    "relu": [partial(layer, "ReLU")],
    "leaky_relu": [partial(layer, "LeakyReLU")],
    "tanh": [partial(layer, "Tanh")],
    "scale output_scale": constants(0.5),
    "zero_point output_zero_point": constants(0),
    # Distributions and their transforms.
    "loc concentration": [vector],
    "probs logits": [lambda: vector() / EXTENT],
    "covariance_matrix precision_matrix scale_tril cov_factor": [lambda: torch.eye(EXTENT)],
    "cov_diag temperature": [vector],
    "in_shape out_shape": [lambda: torch.Size([EXTENT])],
    "low": constants(0.5),
    "base_distribution component_distribution distribution": [normal],
    "mixture_distribution": [lambda: distributions().Categorical(vector())],
    "reinterpreted_batch_ndims": constants(1),
    "transform base_transform": [lambda: distributions().ExpTransform()],
    "transforms parts tseq": [lambda: [distributions().ExpTransform()]],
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
