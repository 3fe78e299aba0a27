"""The evaluator's quantized layers, against this PyTorch's and those that others recorded."""

import json
import sys
import warnings

import recorded
import torch
from on_device.case import ROOT, OnDevice
from torch import nn

RECORDS = ROOT / "test" / "Quantized" / "Inputs"


def models_here(models):
    """Yields the name of each model, the model and its input."""
    for name, (given, forms, _) in models.MODELS.items():
        floats = ("qat", "observer", "qconfig", "lstm", "attention", "functional")
        if "whole" in forms and not name.startswith(floats):
            yield name, models.build(name), given
    rows, steps, image = models.ROWS, models.STEPS, models.IMAGE
    for layer in (nn.ELU(0.5), nn.LeakyReLU(0.2), nn.PReLU(), nn.ReLU6()):
        yield type(layer).__name__, models.Builder(rows, 0).static(layer, models.PER_TENSOR), rows
    for layer in (nn.GroupNorm(2, 4), nn.InstanceNorm2d(4, affine=True)):
        yield type(layer).__name__, models.Builder(image, 0).static(layer), image
    builder = models.Builder(rows, 0)
    yield "linear-relu", builder.static(builder.fused(nn.Linear(4, 3), nn.ReLU())), rows
    yield "deep-gru", builder.dynamic(nn.GRU(4, 3, 2, batch_first=True)), steps
    for layer in (nn.GRUCell(4, 2), nn.RNNCell(4, 2, nonlinearity="relu")):
        yield f"{type(layer).__name__}-cell", builder.dynamic(layer), rows


class QuantizedTests(OnDevice):
    def setUp(self):
        super().setUp()
        if not hasattr(getattr(torch, "quantization", None), "quantize_dynamic"):
            self.skipTest("this PyTorch cannot quantize")
        warnings.simplefilter("ignore")
        sys.path.insert(0, str(RECORDS))
        self.addCleanup(sys.path.pop, 0)
        self.models = __import__("models")

    def job(self, file, name, inputs):
        saved = self.save(f"{name}.inputs", inputs)
        return {"file": file, "inputs": saved, "chain": [""], "train": False}

    def test_numbers_of_this_pytorch(self):
        jobs, wanted = [], []
        for name, model, given in models_here(self.models):
            given = given * 1.25 if given.is_floating_point() else given
            output = model(given)
            states = [torch.zeros(3, 2)] * (2 if name == "dynamic-cell" else name.endswith("cell"))
            if "lstm" in name or "gru" in name:
                output = output[0]
            jobs.append(self.job(self.save(name, model), name, [given, *states]))
            wanted.append(self.models.numbers(output))
        self.assertGreater(len(jobs), 24)
        for job, result, want in zip(jobs, self.evaluate(jobs), wanted, strict=True):
            with self.subTest(job["file"].name):
                self.assertIsNone(recorded.fault_in(result, want))
                report = self.verify(0, job["file"], job["file"], "--strict")
                self.assertGreater(report["layers"]["checked"], 0)

    def test_numbers_of_earlier_releases(self):
        for release, name in (
            ("1.6", "dynamic-linear"), ("1.6", "layer-norm"), ("1.6", "relu"),
            ("1.11", "batch-norm"), ("1.11", "linear"),
        ):  # fmt: skip
            with self.subTest(release=release, name=name):
                file = RECORDS / release / f"{name}.whole.pth"
                want = json.loads((file.parent / "expected.json").read_text())[name]
                (result,) = self.evaluate(
                    [self.job(file, name, [self.models.MODELS[name][0] * 1.25])]
                )
                self.assertIsNone(recorded.fault_in(result, want))
                flags = ["--target=2.13", f"--source={release}"]
                self.verify(0, file, self.convert(file, *flags), *flags, "--strict")

    def test_a_fault_is_placed_in_its_layer(self):
        for name, path, option, value in (
            ("linear", "1", "zero_point", 3),
            ("transposed", "1", "scale", 0.5),
            ("dynamic-linear", "0", "version", 3),
        ):
            with self.subTest(name):
                model = self.models.build(name)
                source = self.save("a", model)
                setattr(model.get_submodule(path), option, value)
                self.assertIn(("layer", path), self.differences(source, self.save("b", model)))
