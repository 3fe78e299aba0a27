"""Training options that hold paths, written under Python 3.13 and read under Python 3.8."""

import pathlib
import sys

import torch

# Observed in the release that wrote the file.
EXPECTED = [
    0.44328,
    1.26221,
    1.4875,
    1.01319,
    0.062371,
    -0.917787,
    0.02,
]


def numbers(tensor):
    return tensor.detach().double().reshape(-1).tolist()


def expect(seen):
    assert len(seen) == len(EXPECTED), "%d numbers, expected %d" % (len(seen), len(EXPECTED))
    for i, (got, want) in enumerate(zip(seen, EXPECTED)):
        assert abs(got - want) <= 1e-4 * max(1, abs(want)), "number %d: %g, not %g" % (i, got, want)


def observe(saved):
    options = saved["options"]
    assert options.save_dir / "last.pt" == pathlib.Path("runs/train/exp2/last.pt")
    assert options.sources == [pathlib.Path("data/a.yaml"), pathlib.Path(".")]
    return numbers(saved["weight"]) + [options.lr]


expect(observe(torch.load(sys.argv[1])))
