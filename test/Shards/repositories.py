# A folder for from_pretrained keeps its other files, and gets the names that its library looks for.
# `make real-repositories` has the libraries themselves load such folders.
#
# REQUIRES: aten
# RUN: %python %s
import json
import os
import shutil
import unittest
from pathlib import Path

import safetensors_file
from folders import CASES, InFolder

CONFIG = (
    '{\n  "model_type": "gpt2",\n  "torch_dtype": "float32",\n  "text": {"dtype": "float32"}\n}'
)
PRETRAINED = "--emit=pretrained"


def put(folder, files):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(content)


def names_in(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


class Repositories(InFolder):
    def weights(self, path, head="1, 2", prefix="", more=""):
        Path("text").write_text(
            f'ckir 1 save<zip>({{ "{prefix}wte.weight": tensor<2x1xf32>([1, 2]), {more}'
            f'"{prefix}lm_head.weight": tensor<2x1xf32>([{head}]) }})'
        )
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self.works("text", *["--target=safetensors"] * path.endswith("safetensors"), "-o", path)

    def test_a_model(self):
        others = {"tokenizer.json": "{}", "1_Pooling/config.json": "{}", ".gitattributes": "*"}
        put("in", {"config.json": CONFIG, "tf_model.h5": "old", ".git/config": "token", **others})
        self.weights("in/pytorch_model.bin")
        self.works("in", PRETRAINED, "--verify", "-o", "plain", says='"tf_model.h5"')
        self.assertEqual(names_in("plain"), sorted(["config.json", "model.safetensors", *others]))
        self.assertEqual(Path("plain/config.json").read_text(), CONFIG)

        flags = ["--pass=cast{to=bf16}", "--max-shard-size=4", "--target=1.13", "--verify"]
        self.works("plain", PRETRAINED, *flags, "-o", "old")
        self.assertEqual(Path("old/config.json").read_text(), CONFIG.replace("float32", "bfloat16"))
        index = json.loads(Path("old/pytorch_model.bin.index.json").read_text())
        self.assertIn("pytorch_model-00002-of-00002.bin", index["weight_map"].values())
        self.works("old", PRETRAINED, "-o", "back")
        self.assertEqual(names_in("back"), names_in("plain"))

    def test_a_pipeline_with_variants(self):
        unet = '{"_class_name": "UNet2DModel"}'
        put("in", {"model_index.json": "{}", "unet/config.json": unet, "text/config.json": CONFIG})
        for name in ("safetensors", "fp16.safetensors", "bin"):
            self.weights(f"in/unet/diffusion_pytorch_model.{name}")
        self.weights("in/text/pytorch_model.fp16.bin")
        self.works("in", PRETRAINED, "--max-shard-size=8", "--verify", "-o", "cut")
        for name in (
            "text/model.fp16-00001-of-00002.safetensors",
            "text/model.safetensors.index.fp16.json",
            "unet/diffusion_pytorch_model-00002-of-00002.safetensors",
            "unet/diffusion_pytorch_model.safetensors.index.fp16.json",
        ):
            self.assertIn(name, names_in("cut"))
        self.assertEqual(len(names_in("cut")), 12)
        self.works("cut/text", "-o", "text.pth")
        self.refuses("cut", says="name one of cut/text, cut/unet")
        self.refuses(
            "cut", PRETRAINED, "--pass=drop{keys=no}", says="error: text/model.safetensors"
        )
        self.works("cut/unet", "--max-shard-size=1GB", "-o", "set")
        self.assertIn("diffusion_pytorch_model.safetensors.index.json", names_in("set"))

        self.works("cut", "--target=safetensors", "--output-dir=joined", says="3 done")
        self.works("in", "--target=safetensors", "--output-dir=files", says="3 done")
        found = [[n for n in names_in(f) if n[0] != "."] for f in ("joined", "files")]
        self.assertEqual(found[0], found[1])
        self.assertIn("text/model.fp16.safetensors", found[0])

    def test_an_adapter_stays_one_file(self):
        put("in", {"adapter_config.json": "{}"})
        self.weights("in/adapter_model.bin")
        self.works("in", PRETRAINED, "--max-shard-size=4", "-o", "own")
        self.weights("other.pth")
        self.works("other.pth", PRETRAINED, "--config=in", "-o", "lent")
        for folder in ("own", "lent"):
            self.assertEqual(names_in(folder), ["adapter_config.json", "adapter_model.safetensors"])

    def test_a_lent_config(self):
        put("base", {"config.json": CONFIG, "vocab.txt": "a", "optimizer.pt": "old"})
        folder = CASES / "dcp-2.13-tied-w2"
        self.refuses(folder, PRETRAINED, says="--config=FOLDER")
        self.works(folder, PRETRAINED, "--config=base", "--verify", "-o", "out")
        self.assertEqual(names_in("out"), ["config.json", "model.safetensors", "vocab.txt"])
        self.assertEqual(json.loads(Path("out/config.json").read_text())["torch_dtype"], "bfloat16")
        self.works(f"{folder}.pth", "--target=safetensors", "-o", "expected.safetensors")
        safetensors_file.same("out/model.safetensors", "expected.safetensors")
        self.weights("base/model.safetensors")
        self.refuses(folder, PRETRAINED, "--config=base", says="--accept=other-config")

    def test_keys_that_from_pretrained_would_miss(self):
        put("base", {"config.json": '{"tie_word_embeddings": true}'})
        for options, says in (
            ({"prefix": "module."}, "strip-prefix"),
            ({"prefix": "a._orig_mod."}, "--pass='rename{from={a*}._orig_mod.{b*},to={a}.{b}}'"),
            ({"head": "1, 3"}, "the two differ"),
        ):
            self.weights("in.pth", **options)
            self.refuses("in.pth", PRETRAINED, "--config=base", says=says)
        self.weights("in.pth", prefix="a._orig_mod.")
        rename = "--pass=rename{from={a*}._orig_mod.{b*},to={a}.{b}}"
        self.works("in.pth", PRETRAINED, "--config=base", rename, "-o", "out")

    def test_a_quantization_config_goes_with_the_quantized_weights(self):
        method = '"quantization_config": {"dtype": "float32"}'
        for number, config in enumerate((f'{{{method}, "a": 1}}', f'{{"a": 1,\n{method}}}')):
            put("in", {"config.json": config})
            self.weights("in/model.safetensors", more='"q": tensor<1x1xi8>([1]), ')
            self.works("in", PRETRAINED, "--pass=cast{to=f16}", "-o", f"kept{number}")
            self.assertEqual(Path(f"kept{number}/config.json").read_text(), config)
            self.works("in", PRETRAINED, "--pass=drop{keys=q}", "-o", f"out{number}")
            self.assertEqual(json.loads(Path(f"out{number}/config.json").read_text()), {"a": 1})

    def test_a_link_brings_in_nothing_from_elsewhere(self):
        snapshot = "cache/snapshots/abc"
        put(".", {"cache/blobs/1": CONFIG, "key": "secret"})
        self.weights(f"{snapshot}/model.safetensors")
        os.symlink("../../blobs/1", f"{snapshot}/config.json")
        self.works(snapshot, PRETRAINED, "-o", "out")
        self.assertFalse(Path("out/config.json").is_symlink())
        os.symlink("../../../key", f"{snapshot}/vocab.txt")
        self.refuses(snapshot, PRETRAINED, says="--accept=outside-links")

    def test_a_batch_of_repositories(self):
        put("in/a", {"config.json": CONFIG})
        self.weights("in/a/pytorch_model.bin")
        shutil.copytree("in/a", "in/b")
        for says in ("2 done", "2 skipped"):
            self.works("in", PRETRAINED, "--output-dir=out", says=says)
        self.assertEqual(names_in("out/b"), ["config.json", "model.safetensors"])


unittest.main()
