"""GPU tensors written with pickle.dump, where even map_location does not help.

The device tags were set through torch.serialization.register_package; a GPU writes the same ones.
The result may be a plain pickle again or a file for torch.load.
"""

import pickle
import sys
import zipfile

import torch

# Observed in the release that wrote the file.
EXPECTED = [
    0.44328,
    1.4875,
    0.062371,
    1.26221,
    1.01319,
    -0.917787,
    2,
    0,
    1,
    1.26221,
    1.4875,
    1.01319,
]


def numbers(tensor):
    return tensor.detach().double().reshape(-1).tolist()


def expect(seen):
    assert len(seen) == len(EXPECTED), "%d numbers, expected %d" % (len(seen), len(EXPECTED))
    for i, (got, want) in enumerate(zip(seen, EXPECTED)):
        assert abs(got - want) <= 1e-4 * max(1, abs(want)), "number %d: %g, not %g" % (i, got, want)


def observe(results):
    assert results["split"] == "validation"
    assert results["labels"].dtype == torch.int64
    return numbers(results["scores"]) + numbers(results["labels"]) + numbers(results["history"][1])


if zipfile.is_zipfile(sys.argv[1]):
    results = torch.load(sys.argv[1], weights_only=False)
else:
    with open(sys.argv[1], "rb") as stream:
        results = pickle.load(stream)
    if isinstance(results, int):  # The magic number of torch.save's older container.
        results = torch.load(sys.argv[1], weights_only=False)
expect(observe(results))
