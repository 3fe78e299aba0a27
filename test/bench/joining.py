"""Times the merge of a distributed checkpoint of 2 GiB, which four ranks have saved."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from processes import Bench, beside_copy, measure, misses

MOST_VS_CP, MOST_MIB, RANKS = 1.3, 128, 4
# Half of the bytes are cut by rows and half by columns: the shape, and the dimension that is cut.
TENSORS = {"embed": ((32768, 2048), 0), "head": ((32768, 2048), 1)}
for block in range(12):
    TENSORS |= {f"{block}.up": ((8192, 2048), 0), f"{block}.down": ((2048, 8192), 1)}


def save_rank(rank: int, folder: str) -> None:
    import os

    import torch
    import torch.distributed as dist
    import torch.distributed.checkpoint as dcp
    from torch.distributed.tensor import DeviceMesh, DTensor, Shard

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{folder}.store", rank=rank, world_size=RANKS)
    torch.manual_seed(rank)
    mesh, state = DeviceMesh("cpu", list(range(RANKS))), {}
    for name, (shape, axis) in TENSORS.items():
        local = [extent // (RANKS if i == axis else 1) for i, extent in enumerate(shape)]
        state[name] = DTensor.from_local(torch.rand(local), mesh, [Shard(axis)])
    dcp.save(state, checkpoint_id=folder)
    dist.destroy_process_group()


def in_torch(action: str, *paths: str) -> None:
    import torch
    from torch.distributed.checkpoint.format_utils import dcp_to_torch_save

    if action == "save":
        torch.multiprocessing.start_processes(save_rank, paths, RANKS, start_method="fork")
    elif action == "merge":
        dcp_to_torch_save(*paths)
    else:
        ours, theirs = (torch.load(path, mmap=True) for path in paths)
        same = ours.keys() == theirs.keys() and all(ours[k].equal(theirs[k]) for k in theirs)
        print("same" * same)


def joining(bench: Bench, name: str) -> Iterator[str]:
    source, theirs = bench.folder.resolve() / "dcp", bench.folder / "theirs.pth"
    if not (source / ".metadata").exists():
        source.with_suffix(".store").unlink(missing_ok=True)
        measure(bench.python, __file__, "save", source)
    copy: list[object] = ["cp", "-r", "--reflink=never", source, bench.output]
    cp, tool = bench.against_copy(copy, [bench.tool, source, "-o", bench.output])
    torch = measure(bench.python, __file__, "merge", source, theirs)
    same = measure(bench.python, __file__, "compare", bench.output, theirs).stdout.strip()
    theirs.unlink()
    bench.clear_output()
    print(
        f"{beside_copy(name, tool, cp)} | PyTorch {torch.seconds:5.2f} s "
        f"{torch.mib:4.0f} MiB, {torch.seconds / tool.seconds:5.1f} times faster"
    )
    if not same:
        yield "the result differs from PyTorch's"
    yield from misses(tool, cp, MOST_VS_CP, MOST_MIB)


if __name__ == "__main__":
    in_torch(*sys.argv[1:])
