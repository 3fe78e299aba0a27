"""Nothing is dropped unasked.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import io
import json
import pickle
import tarfile
import unittest
import zipfile
from pathlib import Path

import torch
from commands import InFolder
from torch import nn

WEIGHTS = {"w": torch.ones(2)}
LABELS = b"labels" * 99


def append(name, content):
    with open(name, "ab") as file:
        file.write(content)


def add_entry(name, content="a b c"):
    with zipfile.ZipFile("in.pth", "a") as archive:
        archive.writestr(name, content)


class Losses(InFolder):
    def test_bytes_after_a_stream_can_still_be_read_after_it(self):
        torch.save(WEIGHTS, "in.pth", _use_new_zipfile_serialization=False)
        append("in.pth", LABELS)
        self.succeeds("in.pth --emit=ckir -o in.ckir")
        for command in ("in.pth", "in.pth --target=latest", "in.pth --weights-only", "in.ckir"):
            self.succeeds(f"{command} --strict -o out.pth")
            with open("out.pth", "rb") as file:
                torch.testing.assert_close(torch.load(file), WEIGHTS)
                self.assertEqual(file.read(), LABELS)
        self.needs("in.pth --target=0.1.9 -o out.pth", "594 bytes", "trailing-bytes")
        self.assertIn("594 bytes", self.succeeds("in.pth --target=safetensors -o a.safetensors"))

    def test_bytes_after_a_pickle_stay(self):
        Path("in.pkl").write_bytes(pickle.dumps([1], 2) + LABELS)
        self.succeeds("in.pkl --target=latest -o out.pkl")
        with open("out.pkl", "rb") as file:
            self.assertEqual((pickle.load(file), file.read()), ([1], LABELS))

    def test_bytes_after_an_archive(self):
        torch.save(WEIGHTS, "in.pth")
        self.succeeds("in.pth --target=0.1.9 -o tar.pth")
        for name in ("in.pth", "tar.pth"):
            append(name, bytes(100))
            self.succeeds(f"{name} --strict -o out.pth")
            append(name, LABELS)
            self.needs(f"{name} -o out.pth", "other data after the", "trailing-bytes")

    def test_other_entries_of_an_archive(self):
        for name in ("vocab.txt", "in/data/unused"):
            torch.save(WEIGHTS, "in.pth")
            add_entry(name)
            self.needs("in.pth --target=latest -o out.pth", name, "archive-entries")
        torch.save(WEIGHTS, "in.pth")
        self.succeeds("in.pth --target=0.1.9 -o tar.pth")
        add_entry("in/vocab.txt")
        add_entry("__MACOSX/in/._data.pkl")
        self.succeeds("in.pth --target=1.6 --strict -o out.pth")
        self.assertEqual(zipfile.ZipFile("out.pth").read("archive/vocab.txt"), b"a b c")
        self.needs("in.pth --target=1.4 -o out.pth", "vocab.txt", "archive-entries")
        with tarfile.open("tar.pth", "a") as archive:
            archive.addfile(tarfile.TarInfo("vocab.txt"), io.BytesIO())
        self.needs("tar.pth -o out.pth", "vocab.txt", "archive-entries")

    def test_attributes_of_tensors(self):
        for tensor in (torch.ones(2), nn.Parameter(torch.ones(2))):
            tensor.lr_scale = 0.1
            torch.save(tensor, "in.pth")
            self.needs("in.pth --target=1.13 -o out.pth", "attributes", "tensor-attributes")
            self.succeeds("in.pth --target=2.0 -o out.pth")
            self.assertEqual(torch.load("out.pth").lr_scale, 0.1)

    def test_metadata(self):
        text = 'ckir 1 save<safetensors>({w = tensor<f32>([1.0])}, metadata = "lora_alpha" "16")'
        Path("in.ckir").write_text(text)
        self.succeeds("in.ckir --max-shard-size=1kB -o set")
        for options in ("--target=latest", ""):
            self.needs(f"set {options} -o out.pth", "lora_alpha", "file-metadata")
        index = Path("set/model.safetensors.index.json")
        index.write_text(json.dumps({**json.loads(index.read_text()), "metadata": {"step": 5}}))
        self.needs("set -o out.safetensors", "metadata.step", "file-metadata")

    def test_only_a_schedulers_method_is_left_out_for_weights_only(self):
        torch.save({**WEIGHTS, "callback": Path("a").exists}, "in.pth")
        self.needs("in.pth --weights-only -o out.pth", "a bound method", "plain-data")

    def test_one_command_accepts_all_that_is_needed(self):
        weight = nn.Parameter(torch.tensor([1e9]))
        weight.lr_scale = 0.1
        torch.save([weight, nn.Upsample(scale_factor=2, mode="bilinear")], "in.pth")
        add_entry("vocab.txt")
        command = "in.pth '--pass=cast{to=float16}' --target=0.3 -o 'a b.pth'"
        names = ["upsample-align-corners", "tensor-attributes", "archive-entries", "cast"]
        self.assertEqual(self.refuses(command, "beyond the range").count("error:"), 4)
        said = self.run_program(f"{command} --json", 1)
        self.assertEqual(json.JSONDecoder().raw_decode(said)[0]["accept"], names)
        self.needs(command, "aligns the corners", *names)

    def test_no_command_is_offered_that_would_be_refused(self):
        torch.save([WEIGHTS, nn.SiLU()], "in.pth")
        add_entry("vocab.txt")
        self.assertNotIn("--accept", self.refuses("in.pth --target=1.6 -o out.pth", "vocab.txt"))


unittest.main()
