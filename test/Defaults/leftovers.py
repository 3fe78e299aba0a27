"""What select or a rule has removed leaves the file, also where it shared a storage.

REQUIRES: torch-2.13, aten
RUN: %{torch-2.13} %s
"""

import random
import struct
import unittest
import zipfile
from pathlib import Path

import torch
from commands import InFolder

SECRET = 4242.0
SELECT = "--pass=select{path=public}"


def sharing(views):
    """For each pair of views, which elements are one."""
    places = [
        torch.arange(view.untyped_storage().nbytes())
        .as_strided(view.shape, view.stride(), view.storage_offset())
        .flatten()
        + view.untyped_storage().data_ptr() * 10**4
        for view in views
    ]
    return [(a[:, None] == b).tolist() for a in places for b in places]


def random_view(whole, rng):
    view = whole
    for axis in range(whole.dim()):
        first = rng.randrange(whole.shape[axis])
        part = slice(first, rng.randint(first, whole.shape[axis]) + 1, rng.choice([1, 1, 2]))
        view = view[(slice(None),) * axis + (rng.choice([part, slice(None)]),)]
    ways = [view, view.permute(2, 0, 1), view[0], view.expand(2, *view.shape), view[:0]]
    return rng.choice([*ways, view.unfold(2, min(2, view.shape[2]), 1)])


class Leftovers(InFolder):
    def check(self, options, packed=None):
        self.succeeds(f"in.pth {options} -o out.pth --verify")
        self.assertEqual(Path("out.pth").read_bytes().count(packed or struct.pack("<f", SECRET)), 0)
        return torch.load("out.pth", weights_only=False)

    def test_any_views_keep_their_elements_and_their_sharing(self):
        rng, public, private = random.Random(0), [], []
        for _ in range(300):
            whole = torch.full((4, 5, 6), SECRET)
            public.append([random_view(whole, rng) for _ in range(rng.randint(1, 3))])
            for view in public[-1]:
                places = torch.arange(120).as_strided(
                    view.shape, view.stride(), view.storage_offset()
                )
                whole.view(-1)[places.flatten()] = places.flatten().float()
            private.append(whole)
        torch.save({"public": public, "private": private}, "in.pth")
        for options in (SELECT, f"{SELECT} --target=1.1"):
            found = self.check(options)
            torch.testing.assert_close(found, public, atol=0, rtol=0)
            self.assertEqual(list(map(sharing, found)), list(map(sharing, public)))

    def test_every_way_to_remove(self):
        both = torch.cat([torch.ones(4), torch.full((96,), SECRET)])
        torch.save({"public": {"w": both[:4]}, "private": {"x": both[4:], "y": both[:2]}}, "in.pth")
        for statements in (
            'drop key "x"',
            'fill key "x" with 0',
            'slice key "x" "n" to n[0:0]',
            "match dict d where has d.private\ndrop d.private",
        ):
            self.assertEqual(self.check(self.rules(statements))["public"]["w"].tolist(), [1] * 4)
        self.assertEqual(self.check(SELECT)["w"].untyped_storage().nbytes(), 16)
        cast = "--pass=cast{to=float64}"
        for options in (f"{cast} {SELECT}", f"{SELECT} {cast}"):
            self.check(options, struct.pack("<d", SECRET))

    def test_a_copy_keeps_whole_storages(self):
        torch.save({"w": torch.arange(9.0)[2:4]}, "in.pth")
        self.assertEqual(self.check(self.rules('rename key "w" -> "v"'))["v"].storage_offset(), 2)

    def test_finely_interleaved_views_can_only_be_copied(self):
        whole = torch.tensor([1, 2, SECRET]).repeat(10**6, 1)
        torch.save({"public": [whole[:, 0], whole[:, 1]], "private": whole}, "in.pth")
        self.needs(f"in.pth {SELECT} -o out.pth", "interleaved", "shared-storage")
        found = self.check(f"{SELECT} --accept=shared-storage")
        torch.testing.assert_close(found, [whole[:, 0], whole[:, 1]])

    def test_select_leaves_out_what_lies_around_the_checkpoint(self):
        torch.save({"public": 1}, "in.pth")
        with zipfile.ZipFile("in.pth", "a") as archive:
            archive.writestr("in/notes.txt", "confidential")
        self.check(SELECT, b"confidential")


unittest.main()
