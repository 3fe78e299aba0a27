"""Times the passes that compute, on models of 2 GiB, beside cp and the script that they replace."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from processes import Bench, Sample, measure, typical

BASE, OTHERS = "base/model.safetensors", ("other1.safetensors", "other2.safetensors")
MAX_MIB = 128


@dataclass(frozen=True)
class Edit:
    source: str
    flag: str  # `{0}` is the folder of the inputs.
    copied: tuple[str, ...]  # What cp copies for the comparison.
    max_vs_cp: float
    min_vs_peer: float = 0


EDITS = {
    "merge": Edit(BASE, "merge-lora{{adapter={0}/adapter}}", (BASE,), 2.5, min_vs_peer=5),
    "average": Edit(
        BASE,
        "average{{with={0}/other1.safetensors,with={0}/other2.safetensors}}",
        (BASE, *OTHERS),
        1.5,
    ),
    "dequantize": Edit("float8.safetensors", "dequantize{{to=bfloat16}}", (BASE,), 1.5),
}
PARTS = [*EDITS, *(f"{name}-wide" for name in EDITS)]


def script(bench: Bench, *words: object) -> list[object]:
    return [bench.python, Path(__file__).with_name("adapting.py"), *words]


def inputs(bench: Bench, kind: str) -> Path:
    folder = bench.folder / f"llama-{kind}"
    if not folder.exists():
        measure(*script(bench, "make", kind, folder.with_suffix(".part")))
        folder.with_suffix(".part").rename(folder)
        os.sync()
    return folder


def computing(bench: Bench, part: str) -> Iterator[str]:
    """A part that ends in `-wide` has tensors of 1 GiB. It runs the peer once, as a check."""
    name, _, kind = part.partition("-")
    edit, folder = EDITS[name], inputs(bench, kind or "deep")
    ours = bench.folder / "out.safetensors"
    tool = [bench.tool, folder / edit.source, "--pass=" + edit.flag.format(folder), "-o", ours]
    bench.clear_output()
    samples: dict[str, list[Sample]] = {"cp": [], "tool": [], "peer": []}
    for first in [True] + [False] * (bench.rounds - 1):
        # One at a time, since the kernel slows down a writer of 6 GiB.
        copies = [
            bench.time(["cp", "--reflink=never", folder / each, ours], folder / each, ours)
            for each in edit.copied
        ]
        samples["cp"].append(Sample(sum(copy.seconds for copy in copies), 0))
        samples["tool"].append(bench.time(tool, folder / BASE, ours))
        if first or (edit.min_vs_peer and not kind):
            samples["peer"].append(measure(*script(bench, name, folder, bench.output)))
        if first:
            measure(*script(bench, "compare", ours, bench.output))
        ours.unlink()
        bench.clear_output()

    cp, mine, peer = map(typical, samples.values())
    vs_cp, vs_peer = mine.seconds / cp.seconds, peer.seconds / mine.seconds
    print(
        f"{part:16}{mine.seconds:6.3f} s {mine.mib:4.0f} MiB | cp {cp.seconds:5.3f} s, "
        f"{vs_cp:5.2f} times as long | peer {peer.seconds:5.2f} s {peer.mib:4.0f} MiB, "
        f"{vs_peer:5.1f} times faster"
    )
    if vs_cp > edit.max_vs_cp:
        yield f"more than {edit.max_vs_cp} times cp"
    if not kind and vs_peer < edit.min_vs_peer:
        yield f"less than {edit.min_vs_peer} times faster than peft"
    if mine.mib > MAX_MIB:
        yield f"more than {MAX_MIB} MiB"
