# REQUIRES: torch-2.13
# RUN: %{torch-2.13} %s %t
"""What --weights-only writes loads in the restricted loader, with the same values."""

import argparse
import collections
import pathlib
import pickle
import subprocess
import sys
import types

import numpy as np
import torch

source, output = sys.argv[1] + ".in", sys.argv[1] + ".out"


class Options(dict):
    pass


def convert(value, protocol=2, save=torch.save):
    with open(source, "wb") as file:
        save(value, file, pickle_protocol=protocol)
    command = ["ckpt-opt", source, "--target=2.13", "--weights-only", "-o", output]
    log = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
    return torch.load(output, weights_only=True), log


grid = np.arange(24).reshape(2, 3, 4)
arrays = [grid.astype(kind) for kind in ("f2", "f4", ">f8", "i1", "u2", ">i4", "?", "c8", ">c16")]
arrays += [np.asfortranarray(grid), grid[:, ::2], np.array(2.5), np.zeros((0, 3))]
scalars = [np.float32(0.1), np.float64(-1e300), np.float16(3), np.int8(-7), np.uint64(2**64 - 1)]
scalars += [np.bool_(True), np.complex64(1 - 2j), np.str_("réseau"), np.str_("")]
plain = [
    (argparse.Namespace(lr=np.float64(0.5), tags={"a"}), {"lr": 0.5, "tags": {"a"}}),
    (types.SimpleNamespace(depth=3), {"depth": 3}),
    (pathlib.PosixPath("/runs/a b"), "/runs/a b"),
    (pathlib.PureWindowsPath("C:/runs/1"), "C:\\runs\\1"),
    (frozenset({1, 2}), {1, 2}),
    ({frozenset({1}): 2}, {(1,): 2}),
    (collections.defaultdict(list, a=[1]), {"a": [1]}),
    (collections.deque([1, 2], 5), [1, 2]),
    (range(7, 0, -3), [7, 4, 1]),
    (Options(depth=3), {"depth": 3}),
    (np.array([["a", "bc"], ["é", ""]]), [["a", "bc"], ["é", ""]]),
    (np.array([{"k": 1}, None], dtype=object), [{"k": 1}, None]),
    (b"", b""),
    (bytearray(b"\xff"), bytearray(b"\xff")),
    (collections.Counter([3, 3]), collections.Counter([3, 3])),
]

for protocol in (2, 4, 5):
    loaded, log = convert([arrays, scalars, [old for old, _ in plain]], protocol)
    for tensor, array in zip(loaded[0], arrays, strict=True):
        assert tensor.numpy().dtype == array.dtype.newbyteorder("=")
        assert tensor.shape == array.shape and (tensor.numpy() == array).all()
    for value, scalar in zip(loaded[1], scalars, strict=True):
        assert type(value) is type(scalar.item()) and value == scalar.item()
    for value, (_, expected) in zip(loaded[2], plain, strict=True):
        assert type(value) is type(expected) and value == expected, (value, expected)
    assert "warning: argparse.Namespace became a dict" in log
    assert "warning: a NumPy array became a tensor" in log

# A scheduler's method leads back to the scheduler, and so lies on a cycle.
scheduler = torch.optim.lr_scheduler.StepLR(torch.optim.SGD([torch.ones(1)]), 1)
scheduler.anneal = scheduler.get_lr
loaded, log = convert(scheduler.state_dict())
assert {*loaded, "anneal"} == {*scheduler.state_dict()}
assert '"anneal", a bound method, is left out' in log

loaded, _ = convert([torch.ones(2)], 4, lambda value, file, **_: pickle.dump(value, file))
assert loaded[0].tolist() == [1, 1]
