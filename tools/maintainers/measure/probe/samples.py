"""Builds instances of a class that it has never seen, in as many variants as it can find."""

import contextlib
import inspect
import itertools
from typing import Any, Callable, Dict, Iterator, List, Optional
from unittest import mock

from . import arguments
from .arguments import EXTENT, Maker
from .release import autograd, nn, optim, torch

Recipe = Dict[str, Maker]
Parameters = List[inspect.Parameter]


def named_parameters(function: Callable[..., Any]) -> Parameters:
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def constructor_parameters(cls: type) -> Parameters:
    """Those of the first __init__ that names any, as some only pass theirs on."""
    for base in cls.__mro__:
        constructor = vars(base).get("__init__")
        if inspect.isfunction(constructor):
            signature = inspect.signature(constructor).parameters
            named = named_parameters(constructor)[1:]
            if named or len(signature) == 1:
                return named
    return []


@contextlib.contextmanager
def two_gpus() -> Iterator[None]:
    """DataParallel sets most of its attributes only where there are GPUs."""
    properties = mock.Mock(total_memory=1, multi_processor_count=1)
    with mock.patch.multiple(
        torch.cuda,
        create=True,
        is_available=lambda: True,
        device_count=lambda: 2,
        get_device_properties=lambda _: properties,
    ):
        yield


def attempt(target: Callable[..., Any], recipe: Recipe) -> Optional[Any]:
    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        values = {name: make() for name, make in recipe.items()}
        if "schedulers" in values:  # They must drive the optimizer that is passed beside them.
            driven = values.get("optimizer") or arguments.optimizer()
            values["schedulers"] = [optim.lr_scheduler.StepLR(driven, 2) for _ in range(2)]
        if "device_ids" in values:
            stack.enter_context(two_gpus())
        return target(**values)
    return None


def variations(recipe: Recipe, parameters: Parameters) -> Iterator[Recipe]:
    yield recipe
    for parameter in parameters:
        for make in arguments.alternatives(parameter):
            yield {**recipe, parameter.name: make}


def starting_points(parameters: Parameters) -> Iterator[Recipe]:
    required = [p for p in parameters if p.default is p.empty or p.name in arguments.ALWAYS_GIVEN]
    # Large defaults (a Transformer's) cost time and change no names.
    shrunk = [p.name for p in parameters if type(p.default) is int and p.default > EXTENT]
    names = [p.name for p in required] + shrunk
    choices = [*map(arguments.for_required, required), *[arguments.constants(EXTENT)] * len(shrunk)]
    for makers in itertools.product(*choices):
        yield from variations(dict(zip(names, makers)), parameters)


def call_variously(target: Callable[..., Any], parameters: Parameters) -> List[Any]:
    """Finds one call that works, then changes one argument at a time."""
    for recipe in starting_points(parameters):
        if attempt(target, recipe) is not None:
            results = (attempt(target, varied) for varied in variations(recipe, parameters))
            return [result for result in results if result is not None]
    return []


def dense_loss(weight: Any) -> Any:
    return (weight * weight * weight * weight).sum()


def sparse_loss(weight: Any) -> Any:
    table = nn.Embedding(EXTENT, EXTENT, sparse=True)
    table.weight = weight
    return table(autograd.Variable(torch.LongTensor([0]))).sum()


def train(optimizer: Any, loss_of: Callable[[Any], Any]) -> None:
    def closure() -> Any:
        optimizer.zero_grad()
        loss = loss_of(optimizer.param_groups[0]["params"][0])
        loss.backward()
        return loss

    optimizer.step(closure)


def step_optimizer(optimizer: Any) -> None:
    try:
        train(optimizer, dense_loss)
    except RuntimeError:
        optimizer.param_groups[0]["params"][0].grad = None
        train(optimizer, sparse_loss)


def take_step(instance: Any) -> None:
    """Optimizers and schedulers make part of their state on the first step, if they can take it."""
    if isinstance(instance, optim.Optimizer):
        with contextlib.suppress(Exception):
            step_optimizer(instance)
    elif hasattr(instance, "optimizer") and hasattr(instance, "step"):
        with contextlib.suppress(Exception):
            instance.step(*[1.0 for p in named_parameters(instance.step) if p.default is p.empty])


def instances(cls: type) -> Iterator[Any]:
    """Each variant as it is new, and after a step if it takes any."""
    parameters = constructor_parameters(cls)
    for instance in (
        call_variously(cls, parameters)
        # A subclass that passes its arguments on may put one of its own first, as LSTM does.
        or call_variously(cls, parameters[1:])
        # Unnamed arguments, as StackDataset takes.
        or call_variously(lambda: cls(arguments.dataset()), [])
    ):
        yield instance
        if hasattr(instance, "step"):
            take_step(instance)
            yield instance


def decorated_modules(utility: Callable[..., Any]) -> List[Any]:
    """Modules on which a function such as weight_norm has left its hooks."""

    def twice(**values: Any) -> Any:
        utility(**values)
        return utility(**values)

    parameters = named_parameters(utility)
    return call_variously(utility, parameters) + call_variously(twice, parameters)
