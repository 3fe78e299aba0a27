# Chunks of any layout join to the whole, and all that would leave a part of it open is refused.
#
# RUN: %python %s
import itertools
import os
import random
import resource
import struct
import unittest
from pathlib import Path

import safetensors_file
from folders import InFolder
from forged_dcp import Folder, many_ranks, saved_tensor


def number_at(index):
    return sum(position * 100**axis for axis, position in enumerate(index))


def chunk(offsets, sizes, file="__0_0.distcp", plus=0):
    cells = itertools.product(*(range(at, at + n) for at, n in zip(offsets, sizes, strict=True)))
    return file, offsets, sizes, saved_tensor(sizes, [number_at(cell) + plus for cell in cells])


def boxes(rng, offsets, sizes):
    """Cuts a box at random, and lets some of the pieces overlap."""
    axis = rng.randrange(len(sizes))
    if sizes[axis] < 2 or rng.random() < 0.2:
        return [(offsets, sizes)]
    cut = rng.randrange(1, sizes[axis])

    def part(start, end):
        moved = (*offsets[:axis], offsets[axis] + start, *offsets[axis + 1 :])
        return boxes(rng, moved, (*sizes[:axis], end - start, *sizes[axis + 1 :]))

    return part(0, cut + rng.randrange(2)) + part(cut, sizes[axis])


class Chunks(InFolder):
    def merged(self, folder, *flags, **options):
        self.works(folder, "--target=safetensors", *flags, "-o", "out.safetensors", **options)
        return {
            key: list(struct.unpack(f"<{len(data) // 4}f", data))
            for key, (_, _, data) in safetensors_file.read_all("out.safetensors").items()
        }

    def test_any_tiling_gives_the_whole(self):
        rng, folder, expected = random.Random(1), Folder("in"), {}
        for number in range(150):
            shape = tuple(rng.randrange(1, 7) for _ in range(rng.randrange(1, 4)))
            # An index cannot list two chunks that start at one place.
            pieces = boxes(rng, (0,) * len(shape), shape)
            if len(dict(pieces)) < len(pieces):
                continue
            rng.shuffle(pieces)
            folder.tensor(f"t{number}", shape, [chunk(*piece) for piece in pieces])
            expected[f"t{number}"] = [*map(number_at, itertools.product(*map(range, shape)))]
        self.assertGreater(len(expected), 50)
        self.assertEqual(self.merged(folder.save()), expected)
        for flags in ([], ["--emit=ckir", "-o", "-"]):
            Path("text.ckir").write_text(self.works("in", "--quiet", *flags))
            self.assertEqual(self.merged("text.ckir"), expected)

    def test_columns_across_tiles(self):
        widths = [1, 700, 333, *[7] * 9]
        starts = [0, *itertools.accumulate(widths)]
        for count in (3, len(widths)):
            pieces = [
                chunk((0, at), (400, n)) for at, n in zip(starts, widths[:count], strict=False)
            ]
            folder = Folder(f"in{count}").tensor("w", (400, starts[count]), pieces).save()
            cells = itertools.product(range(400), range(starts[count]))
            self.assertEqual(self.merged(folder), {"w": [*map(number_at, cells)]})

    def test_holes_overlaps_and_strays(self):
        top, other = chunk((0, 0), (2, 3)), "__1_0.distcp"
        for pieces, says in (
            ([top], '"w": no file holds its elements from [2, 0] on'),
            ([top, chunk((2, 0), (2, 2))], "from [2, 2] on"),
            ([], "from [0, 0] on"),
            ([top, chunk((1, 0), (3, 3), other, 1)], f'"__0_0.distcp" and "{other}" both hold'),
            ([top, chunk((2, 0), (3, 3), other)], f'for the tensor<3x3xf32> in "{other}"'),
            (
                [top, (other, (2, 0), (2, 3), saved_tensor((3, 2), [0] * 6))],
                "holds tensor<3x2xf32>",
            ),
            ([top, (other, (2, 0), (2, 3), bytes(99))], f'at byte 0 of "{other}"'),
        ):
            self.refuses(Folder("in").tensor("w", (4, 3), pieces).save(), says=says)

    def test_no_name_leaves_the_folder(self):
        for name in ("../secret", os.path.abspath("secret"), "sub/../../secret"):
            os.makedirs("in/sub", exist_ok=True)
            Folder("in").tensor("w", (1,), [chunk((0,), (1,), name)]).save()
            self.assertTrue(Path("secret").exists())
            self.refuses("in", says="lies outside its folder")
        os.mkdir("zero")
        Path("zero/latest").write_text("../in")
        self.refuses("zero", says="no folder beside it")

    def test_paths_that_meet_are_refused(self):
        for second, says in ((("a",), "same path"), (("a", "b"), "leads through another value")):
            self.refuses(Folder("in").value("a", {}).value("b", 1, path=second).save(), says=says)
        self.refuses(Folder("in").value("a", 1, path=("a", 1 << 40)).save(), says="its lists")

    def test_what_is_not_selected_is_not_read(self):
        folder = Folder("in").tensor("model.w", (2,), [chunk((0,), (2,))], ("model", "w"))
        ruined = ("__0_0.distcp", (0,), (2,), bytes(2000))
        folder.tensor("model.v", (2,), [ruined], ("model", "v"))
        folder.tensor("optim.m", (2,), [ruined], ("optim", "m")).save()
        self.refuses("in", says='"model.v"')
        wanted = ["--pass=select{path=model}", "--pass=keep{keys=w}"]
        self.assertEqual(self.merged("in", *wanted), {"w": [0, 1]})

    def test_ranks_with_an_index_each(self):
        for rank in range(2):
            file = f"__{rank}_0.distcp"
            folder = Folder("in").tensor("w", (3,), [chunk((rank,), (rank + 1,), file)])
            folder.value("epoch", 3, file).value("seed", rank, file).save(f"__{rank}.metadata")
        self.refuses("in", says='different values of "seed", and')
        self.assertEqual(self.merged("in", "--accept=other-ranks"), {"w": [0, 1, 2]})
        os.remove("in/__1.metadata")
        self.refuses("in", says='"__1.metadata" is missing')
        os.remove("in/__1_0.distcp")
        self.refuses("in", says='"__1.metadata" is missing')

    def test_more_ranks_than_open_files(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

        merged = self.merged(many_ranks("in", 1024, 3), preexec_fn=limit)
        rows = [rank for rank in range(1024) for _ in range(4)]
        self.assertEqual(merged, {f"layer{number}.weight": rows for number in range(3)})


unittest.main()
