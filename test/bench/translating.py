"""Times the translation of a TorchScript archive of 1 GiB."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from processes import Bench, beside_copy, measure, misses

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
    print(beside_copy(name, tool, cp))
    if not same:
        yield "the package computes something else"
    yield from misses(tool, cp, MOST_VS_CP, MOST_MIB)


if __name__ == "__main__":
    in_torch(*sys.argv[1:])
