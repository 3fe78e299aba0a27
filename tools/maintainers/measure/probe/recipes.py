"""Objects that no guess at a constructor's arguments would make. A release lacks some of them."""

import contextlib
import importlib
import os
import tempfile
from typing import Any, Callable, Iterator, List

from . import arguments, samples
from .release import nn, torch


def find(name: str, *modules: str) -> Any:
    """`name` in the first of the modules that has it."""
    for module in modules:
        with contextlib.suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(module), name)
    raise ImportError(name)


@contextlib.contextmanager
def process_group() -> Iterator[None]:
    """One process, which meets itself through a file and listens only on the loopback interface."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        initialize = find("init_process_group", "torch.distributed")
        initialize("gloo", init_method=f"file://{folder}/store", rank=0, world_size=1)
        yield


def values() -> Iterator[Any]:
    yield torch.Size([2])
    yield torch.device("cpu")
    yield torch.__version__
    yield torch.Generator()


def uninitialized() -> Iterator[Any]:
    yield nn.parameter.UninitializedParameter()
    yield nn.parameter.UninitializedBuffer()


def dequantizing_stubs() -> Iterator[Any]:
    """prepare() gave one its qconfig long before its constructor took one."""
    stub = find("DeQuantStub", "torch.quantization")()
    yield stub
    stub.qconfig = arguments.qconfig("default_qat")
    yield stub


def grad_scalers() -> Iterator[Any]:
    for module in ("torch.cuda.amp", "torch.amp", "torch.cpu.amp"):
        with samples.two_gpus():
            scaler = find("GradScaler", module)()
        yield scaler
        yield find("GradScaler", module)(enabled=False)


def distributed_data_parallel() -> Iterator[Any]:
    with process_group():
        yield nn.parallel.DistributedDataParallel(arguments.linear())


def distributed_tensors() -> Iterator[Any]:
    def part(name: str) -> Any:
        return find(name, "torch.distributed.tensor", "torch.distributed._tensor")

    with process_group():
        mesh = part("DeviceMesh")("cpu", [0])
        for placement in (part("Shard")(0), part("Replicate")()):
            yield part("distribute_tensor")(arguments.matrix(), mesh, [placement])
        named = part("init_device_mesh")("cpu", (1, 1), mesh_dim_names=("a", "b"))
        yield named
        yield named["a"]
        yield part("Partial")()


def strided_shards() -> Iterator[Any]:
    yield find("_StridedShard", "torch.distributed.tensor.placement_types")(0, split_factor=2)


def sharded_tensors() -> Iterator[Any]:
    with process_group():
        packages = ("torch.distributed._shard.", "torch.distributed._")
        chunks = find("ChunkShardingSpec", *(f"{package}sharding_spec" for package in packages))
        empty = find("empty", *(f"{package}sharded_tensor" for package in packages))
        yield empty(chunks(dim=0, placements=["rank:0/cpu"]), 2, 2)


def distributed_checkpoints() -> Iterator[Any]:
    yield find("TensorProperties", "torch.distributed.checkpoint.metadata")()


def tensor_subclasses() -> Iterator[Any]:
    yield find("masked_tensor", "torch.masked")(arguments.vector(), arguments.vector() > 0)
    yield torch.nested.nested_tensor([arguments.matrix()], layout=torch.jagged)


def compiled_modules() -> Iterator[Any]:
    yield torch.compile(arguments.linear(), backend="eager")


ALL: List[Callable[[], Iterator[Any]]] = [
    values,
    uninitialized,
    dequantizing_stubs,
    grad_scalers,
    distributed_data_parallel,
    distributed_tensors,
    strided_shards,
    sharded_tensors,
    distributed_checkpoints,
    tensor_subclasses,
    compiled_modules,
]
