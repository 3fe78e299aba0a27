"""Times the translation of a TorchScript archive of 1 GiB."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from processes import Bench, measure

MOST_VS_CP, MOST_MIB = 1.3, 128


def in_torch(action: str, archive: str, package: str = "") -> None:
    import importlib
    from pathlib import Path

    import torch
    from torch import nn

    if action == "save":
        layers = [nn.TransformerEncoderLayer(1024, 8, 6144) for _ in range(16)]
        torch.jit.script(nn.Sequential(*layers).eval()).save(archive)
        return
    sys.path.insert(0, str(Path(package).parent))
    x = torch.rand(3, 1, 1024)
    ours = importlib.import_module(Path(package).name).load()
    print("same" * ours(x).allclose(torch.jit.load(archive)(x), atol=1e-5))


def translating(bench: Bench, name: str) -> Iterator[str]:
    source, package = bench.folder / "script.pt", bench.folder / "package"
    if not source.exists():
        measure(bench.python, __file__, "save", source)
    copy: list[object] = ["cp", "--reflink=never", source, bench.output]
    convert: list[object] = [bench.tool, source, "--emit=python", "-o", bench.output]
    cp, tool = bench.against_copy(copy, convert)
    bench.output.rename(package)
    same = measure(bench.python, __file__, "compare", source, package).stdout.strip()
    package.rename(bench.output)
    bench.clear_output()
    print(
        f"{name:12}{tool.seconds:7.3f} s {tool.mib:4.0f} MiB | cp {cp.seconds:5.3f} s, "
        f"{tool.seconds / cp.seconds:5.2f} times as long"
    )
    if not same:
        yield "the package computes something else"
    if tool.seconds > MOST_VS_CP * cp.seconds or tool.mib > MOST_MIB:
        yield f"more than {MOST_VS_CP} times cp, or than {MOST_MIB} MiB"


if __name__ == "__main__":
    in_torch(*sys.argv[1:])
