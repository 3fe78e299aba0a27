"""Real releases judge both halves of the promise, on inputs that show each change of meaning.

What is converted computes what its writer did. What is refused, though --source names the writer,
would not have. Any RELEASE=PYTHON pairs can be given.
"""
# REQUIRES: torch-1.9, torch-2.13
# RUN: rm -rf %t && %python %s %t 1.9=%{torch-1.9} 2.13=%{torch-2.13} | FileCheck %s
# CHECK: refused by averaged-model-buffer-copy, averaged-model-multi-average, conv-3d-reflection,
# CHECK-SAME: cosine-similarity-broadcasting, cosine-similarity-eps, distance-last-dim,
# CHECK-SAME: dropout-unbatched, edge-pad-axes, embedding-bag-last-row, embedding-bag-lost-row,
# CHECK-SAME: kl-div-masked-target, loss-all-ignored, multi-label-last-dim,
# CHECK-SAME: threshold-inplace-gradient, transformer-fast-path, upsample-single-element

import json
import math
import subprocess
import sys
from pathlib import Path

from matrix import refusals, run

CHANGES = Path(__file__).parent / "Inputs" / "changes.py"
scratch = Path(sys.argv[1])
pythons = dict(pair.split("=", 1) for pair in sys.argv[2:])


def in_release(release, *words):
    return json.loads(subprocess.check_output([pythons[release], CHANGES, *words]))


def convert(source, output, *flags):
    """Returns the passes that refused."""
    done = run(["ckpt-opt", source, "--json", "-o", output, *flags])
    assert done.returncode in (0, 1), done.stderr
    return {refusal["pass"] for refusal in refusals(done)}


def conversions(writer, target, name):
    """Yields each output, with the passes whose refusals were accepted for it."""
    source, stem = scratch / writer / f"{name}.pth", scratch / target / f"{name}.from-{writer}"
    flags = [f"--target={target}"]
    if not convert(source, f"{stem}.undated", *flags):
        yield f"{stem}.undated", set()
    flags.append(f"--source={writer}")
    accepted = set()
    while refused := convert(source, f"{stem}.dated", *flags):
        if None in refused or refused & accepted:  # The target lacks the class.
            return
        accepted |= refused
        flags += [f"--accept={name}" for name in refused]
    yield f"{stem}.dated", accepted


def agree(got, want):
    return (
        isinstance(got, list)
        and len(got) == len(want)
        and all(
            math.isclose(a, b, abs_tol=1e-5) or (math.isnan(a) and math.isnan(b))
            for a, b in zip(got, want, strict=True)
        )
    )


written = {}
for release in pythons:
    (scratch / release).mkdir(parents=True)
    written[release] = in_release(release, "write", scratch / release)

faults, refusers, kept = [], set(), 0
for target in pythons:
    outputs = [
        (output, accepted, want)
        for writer, cases in written.items()
        for name, want in cases.items()
        for output, accepted in conversions(writer, target, name)
    ]
    results = in_release(target, "load", *(output for output, _, _ in outputs))
    for (output, accepted, want), got in zip(outputs, results, strict=True):
        refusers |= accepted
        kept += not accepted
        if accepted and agree(got, want):
            faults.append(f"{output}: needlessly refused by {sorted(accepted)}")
        elif not accepted and not agree(got, want):
            faults.append(f"{output}: computes {got}, and its writer {want}")

print(f"{kept} conversions kept their meaning; the others were refused by", end=" ")
print(", ".join(sorted(refusers)))
assert not faults, "\n".join(faults)
