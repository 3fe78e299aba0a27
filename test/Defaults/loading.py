"""ckpt_opt.load returns values as what they were, or refuses.

REQUIRES: torch-1.9, torch-2.13
RUN: %{torch-1.9} %s
RUN: %{torch-2.13} %s
"""

import collections
import pathlib
import pickle
import types
import unittest
import warnings
import zipfile
from argparse import Namespace

import ckpt_opt
import numpy as np
import torch
from commands import InFolder


class Settings(dict):
    pass


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def reloaded(value, protocol=2, **options):
    torch.save(value, "in.pth", pickle_protocol=protocol)
    with warnings.catch_warnings():
        warnings.simplefilter("error", ckpt_opt.LossWarning)
        return ckpt_opt.load("in.pth", **options)


class Loading(InFolder):
    def test_values_keep_their_types(self):
        values = [
            Namespace(lr=0.1, data=pathlib.Path("/a/b"), inner=types.SimpleNamespace(x={1, 2})),
            collections.defaultdict(list, {pathlib.PurePosixPath("k"): [range(1, 9, 2)]}),
            collections.deque([1, (2, frozenset([3]))], 5),
            collections.Counter("aab"),
            [b"", b"\0\xff", bytearray(b"x"), 1j, np.float32(0.5), np.int64(3), np.str_("é")],
        ]
        for protocol in (2, pickle.HIGHEST_PROTOCOL):
            self.assertEqual(repr(reloaded(values, protocol)), repr(values))

    def test_arrays_keep_their_types(self):
        arrays = [
            np.arange(6, dtype=np.uint32).reshape(2, 3).T,
            np.arange(3, dtype=">f8"),
            np.zeros((0, 2), bool),
            np.array(["a", "bc"]),
            np.array([[1], None], object),
        ]
        for protocol in (2, pickle.HIGHEST_PROTOCOL):
            for found, array in zip(reloaded(arrays, protocol), arrays):  # noqa: B905 (Python 3.8)
                self.assertEqual((repr(found), found.flags.writeable), (repr(array), True))

    def test_sharing_and_cycles_survive(self):
        args, weights = Namespace(), torch.nn.Linear(1, 1).state_dict()
        args.me, args.weights = args, weights
        first, second, found = reloaded((args, [args], weights))
        self.assertTrue(first is second[0] is first.me and first.weights is found)
        self.assertEqual(found._metadata, weights._metadata)

    def test_what_cannot_be_made_again_is_refused(self):
        for value in (Settings(a=1), collections.defaultdict(Settings, a=1)):
            with self.assertRaisesRegex(ckpt_opt.Refusal, r"only as a dict(.|\n)*'plain-data'"):
                reloaded(value)
            self.assertEqual(ckpt_opt.load("in.pth", accept=["plain-data"]), {"a": 1})
        for value in (np.zeros(1, "f4,i4"), Call(list, ((1,),)), Call(set, (range(10**15),))):
            self.assertRaises(ckpt_opt.Refusal, reloaded, value)

    def test_what_lies_around_the_checkpoint_is_no_obstacle(self):
        torch.save({"w": 1}, "in.pth")
        with zipfile.ZipFile("in.pth", "a") as archive:
            archive.writestr("vocab.txt", "a b")
        self.assertEqual(ckpt_opt.load("in.pth"), {"w": 1})


unittest.main()
