"""A checkpoint that a pass option names is an input like any other.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s %S/Inputs/cases
"""

import json
import shutil
import sys
import unittest
from pathlib import Path

import torch
from commands import InFolder
from torch import nn

CASES = Path(sys.argv.pop())
AVERAGE = "--pass=average{with=b.pth}"


def weights(value):
    return {"fc.weight": torch.full((2, 2), float(value)), "steps": torch.tensor(value)}


class Inputs(InFolder):
    def setUp(self):
        super().setUp()
        torch.save(weights(1), "a.pth")
        torch.save(weights(3), "b.pth")

    def assert_mean(self, path, value):
        torch.testing.assert_close(torch.load(path), {**weights(value), "steps": torch.tensor(1)})

    def test_it_is_never_overwritten(self):
        Path("link.pth").symlink_to("b.pth")
        for output in ("b.pth", "link.pth"):
            self.refuses(f"a.pth {AVERAGE} -o {output}", "b.pth")
        shutil.copytree(CASES / "lora-dora", "lora")
        for name in ("adapter_config.json", "adapter_model.safetensors"):
            merge = "lora/base.safetensors --pass=merge-lora{adapter=lora/adapter}"
            self.refuses(f"{merge} -o lora/adapter/{name}", name)

    def test_it_can_be_in_any_format(self):
        self.succeeds("b.pth --target=torch-0.4 -o old.pth")
        self.succeeds("b.pth --target=safetensors --max-shard-size=16 -o sharded")
        self.succeeds("b.pth --emit=ckir -o b.ckir")
        for other in ("old.pth", "sharded", "b.ckir"):
            self.succeeds(f"a.pth --pass=average{{with={other}}} -o {other}.out")
            self.assert_mean(f"{other}.out", 2)

    def test_a_bad_one_is_named(self):
        self.refuses("a.pth --pass=average{with=none.pth} -o out.pth", "none.pth")
        Path("b.pth").write_bytes(Path("b.pth").read_bytes().replace(b"\0\0@@", b"\0\0@A"))
        self.refuses(f"a.pth {AVERAGE} -o out.pth", "b.pth")

    def test_the_journal_knows_it(self):
        def status():
            said = self.succeeds(f"a.pth {AVERAGE} --output-dir=out --json --quiet")
            return json.JSONDecoder().raw_decode(said)[0]["files"][0]["status"]

        self.assertEqual([status(), status()], ["done", "skipped"])
        torch.save(weights(5), "b.pth")
        self.assertEqual(status(), "done")
        self.assert_mean("out/a.pth", 3)

    def test_each_model_of_a_file_meets_its_own(self):
        torch.save({"g": weights(1), "d": weights(5), "epoch": 1}, "a.pth")
        torch.save({"d": weights(7), "g": weights(3), "epoch": 2}, "b.pth")
        self.succeeds(f"a.pth {AVERAGE} -o out.pth")
        result = torch.load("out.pth")
        self.assertEqual([result[part]["fc.weight"][0, 0] for part in "gd"], [2, 6])
        self.assertEqual(result["epoch"], 1)

    def test_models_saved_whole(self):
        a, b = (nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)) for _ in "ab")
        torch.save(a, "a.pth")
        torch.save(b.state_dict(), "b.pth")
        self.succeeds("a.pth --pass=interpolate{with=b.pth,weight=-0.5} -o out.pth")
        result = torch.load("out.pth", weights_only=False)
        torch.testing.assert_close(result[0].weight, 1.5 * a[0].weight - 0.5 * b[0].weight)
        self.assertIsInstance(result[0].weight, nn.Parameter)

    def test_the_mean_of_the_largest_numbers(self):
        mask = {"mask": torch.tensor([[torch.finfo().min, torch.finfo().max]])}
        torch.save(mask, "a.pth")
        self.succeeds("a.pth --pass=average{with=a.pth,with=a.pth} -o out.pth")
        torch.testing.assert_close(torch.load("out.pth"), mask)

    def test_mismatched_keys(self):
        torch.save({**weights(3), "fc.bias": torch.ones(2)}, "b.pth")
        self.refuses(f"a.pth {AVERAGE} -o out.pth", 'the input has no "fc.bias"')
        self.refuses("b.pth --pass=average{with=a.pth} -o out.pth", 'a.pth has no "fc.bias"')

    def test_the_base_tells_a_conv1d_from_a_linear_layer(self):
        """peft saves fan_in_fan_out as it was for the last layer, here the head."""
        shapes = {"h.0.c_attn": (2, 6), "h.0.c_proj": (2, 2), "score": (2, 2)}
        base = {f"{name}.weight": torch.randn(shape) for name, shape in shapes.items()}
        torch.save({**base, "h.0.c_attn.bias": torch.zeros(6)}, "a.pth")
        a, b = torch.randn(1, 2), torch.randn(2, 1)
        factors = {"A": a, "B": b}
        names = [(name, side) for name in ("h.0.c_proj", "score") for side in factors]
        torch.save({f"{name}.lora_{side}.weight": factors[side] for name, side in names}, "b.pth")
        config = {"peft_type": "LORA", "r": 1, "lora_alpha": 1, "fan_in_fan_out": False}
        Path("adapter_config.json").write_text(json.dumps(config))
        self.succeeds("a.pth --pass=merge-lora{adapter=b.pth} -o out.pth")
        merged = torch.load("out.pth")
        for key, update in {"h.0.c_proj.weight": (b @ a).T, "score.weight": b @ a}.items():
            torch.testing.assert_close(merged[key], base[key] + update)

    def test_an_embedding_that_may_be_the_head_too(self):
        torch.save({"wte.weight": torch.randn(5, 2)}, "a.pth")
        torch.save(
            {"wte.lora_embedding_A": torch.ones(1, 5), "wte.lora_embedding_B": torch.ones(2, 1)},
            "b.pth",
        )
        config = {"peft_type": "LORA", "r": 1, "lora_alpha": 1}
        config["auto_mapping"] = {"base_model_class": "GPT2LMHeadModel"}
        Path("adapter_config.json").write_text(json.dumps(config))
        self.refuses("a.pth --pass=merge-lora{adapter=b.pth} -o out.pth", "changes the head too")

    def test_an_adapters_settings(self):
        shutil.copytree(CASES / "lora-llama-bf16", ".", dirs_exist_ok=True)
        merge, path = (
            "base.safetensors --pass=merge-lora{adapter=adapter}",
            Path("adapter/adapter_config.json"),
        )
        text = path.read_text()
        self.succeeds(f"{merge} -o plain.safetensors")
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
        self.succeeds(f"{merge} -o notepad.safetensors")
        self.assertEqual(
            Path("plain.safetensors").read_bytes(), Path("notepad.safetensors").read_bytes()
        )
        for change, cause in (
            ({"layer_replication": [[0, 1]]}, "layer_replication"),
            ({"init_lora_weights": "pissa"}, "pissa"),
            ({"alpha_pattern": {"layers...self_attn.q_proj": 2}}, "regular expression"),
            ({"r": 63}, "rank 63"),
        ):
            path.write_text(json.dumps({**json.loads(text), **change}))
            self.refuses(f"{merge} -o out.safetensors", cause)
        path.write_text(text[:-5])
        self.refuses(f"{merge} -o out.safetensors", "adapter_config.json")
        path.unlink()
        self.refuses(f"{merge} -o out.safetensors", "no adapter_config.json")


unittest.main()
