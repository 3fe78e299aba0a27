# Four real ranks each save their own file, and the merge gives what full_tensor() gives.
#
# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s
import itertools
import os
import subprocess
import warnings

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed._shard import sharded_tensor, sharding_spec

try:
    from torch.distributed import tensor as dt

    HAS_PARTIAL = hasattr(dt, "Partial")
except ImportError:
    HAS_PARTIAL = False
if not HAS_PARTIAL:
    from torch.distributed import _tensor as dt

RANKS = 4


def distributed_tensors(rank):
    mesh = dt.DeviceMesh("cpu", torch.arange(RANKS).view(2, 2))
    choices = [dt.Shard(0), dt.Shard(1), dt.Replicate()]
    for shape, how in itertools.product([(8, 6), (5, 7)], itertools.product(choices, repeat=2)):
        whole = torch.randn(shape)
        yield f"{shape} {how}", dt.distribute_tensor(whole, mesh, how), whole
    large = torch.randn(300, 200)
    yield "large replicas", dt.distribute_tensor(large, mesh, [dt.Replicate(), dt.Shard(1)]), large
    for reduction in ("sum", "avg", "max") if HAS_PARTIAL else ():
        local = torch.arange(6.0).view(2, 3) * (rank - 1)
        tensor = dt.DTensor.from_local(local, mesh, [dt.Partial(reduction), dt.Shard(1)])
        parts = [
            torch.cat([torch.arange(6.0).view(2, 3) * (r - 1) for r in pair], 1)
            for pair in ((0, 1), (2, 3))
        ]
        reduce = {"sum": torch.sum, "avg": torch.mean, "max": torch.amax}[reduction]
        yield reduction, tensor, reduce(torch.stack(parts), 0)


def fsdp_over_tensor_parallel():
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module

    mesh = dt.init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    for rows in (8, 10):
        layer = torch.nn.Linear(3, rows)
        whole = layer.weight.detach().clone()
        fully_shard(parallelize_module(layer, mesh["tp"], ColwiseParallel()), mesh=mesh["dp"])
        yield f"strided {rows}", layer.state_dict()["weight"], whole


def sharded_tensors():
    places = [f"rank:{rank}/cpu" for rank in range(RANKS)]
    grid = [
        sharding_spec.ShardMetadata([row, column], [3, 2], place)
        for (row, column), place in zip(itertools.product((0, 3), (0, 2)), reversed(places))  # noqa: B905
    ]
    specs = [sharding_spec.ChunkShardingSpec(axis, places) for axis in (0, 1)]
    for number, spec in enumerate([*specs, sharding_spec.EnumerableShardingSpec(grid)]):
        whole, tensor = torch.randn(6, 4), sharded_tensor.zeros(spec, 6, 4)
        for shard in tensor.local_shards():
            (row, column), (height, width) = shard.metadata.shard_offsets, shard.tensor.shape
            shard.tensor.copy_(whole[row : row + height, column : column + width])
        yield f"sharded {number}", tensor, whole


def save(rank):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=RANKS)
    torch.manual_seed(0)
    made = [*distributed_tensors(rank), *sharded_tensors()]
    if torch.__version__ >= "2.8":
        made += fsdp_over_tensor_parallel()
    state = {name: tensor for name, tensor, _ in made}
    torch.save({"model": state, "mean": torch.tensor([rank])}, f"ranks/rank{rank}.pt")
    torch.save({"w": torch.tensor([rank])}, f"plain/model_rank_{rank}.pt")
    state = {name: tensor for name, tensor in state.items() if name not in ("sum", "avg", "max")}
    dcp.save_state_dict({"model": state}, dcp.FileSystemWriter("dcp"))
    if rank == 0:
        torch.save({name: whole for name, _, whole in made}, "expected.pt")
    dist.destroy_process_group()


def merge(folder):
    done = subprocess.run(["ckpt-opt", folder, "-o", "out.pt"], capture_output=True, text=True)
    return None if done.returncode else torch.load("out.pt", weights_only=True), done.stderr


warnings.simplefilter("ignore")
for folder in ("ranks", "plain", "dcp"):
    os.mkdir(folder)
torch.multiprocessing.start_processes(save, nprocs=RANKS, start_method="fork")
expected = torch.load("expected.pt")

merged, said = merge("ranks")
assert 'plain tensors differ in "mean"' in said and merged["mean"].item() == 0, said
torch.testing.assert_close(merged["model"], expected, rtol=0, atol=0)

merged, said = merge("dcp")
assert merged and len(merged["model"]) >= len(expected) - 3, said
torch.testing.assert_close(
    merged["model"], {k: expected[k] for k in merged["model"]}, rtol=0, atol=0
)

merged, said = merge("plain")
assert not merged and "nothing says how to join them" in said, said
os.remove("ranks/rank3.pt")
merged, said = merge("ranks")
assert not merged and '"rank3.pt" is missing' in said, said
