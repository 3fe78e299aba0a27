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

    def test_mismatched_keys(self):
        torch.save({**weights(3), "fc.bias": torch.ones(2)}, "b.pth")
        self.refuses(f"a.pth {AVERAGE} -o out.pth", 'the input has no "fc.bias"')
        self.refuses("b.pth --pass=average{with=a.pth} -o out.pth", 'a.pth has no "fc.bias"')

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
            ({"r": 63}, "rank 63"),
        ):
            path.write_text(json.dumps({**json.loads(text), **change}))
            self.refuses(f"{merge} -o out.safetensors", cause)
        path.write_text(text[:-5])
        self.refuses(f"{merge} -o out.safetensors", "adapter_config.json")
        path.unlink()
        self.refuses(f"{merge} -o out.safetensors", "no adapter_config.json")


unittest.main()
