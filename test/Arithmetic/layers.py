"""After a pass takes a hook or a batch norm away, a model computes what it did before.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import copy
import unittest
import warnings

import torch
from rewriting import assert_refused, rewritten
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune, spectral_norm, weight_norm

torch.manual_seed(0)
warnings.simplefilter("ignore")

# A layer, and the shape of an input. The square ones hide their axis from the shapes.
LAYERS = [
    (lambda: nn.Linear(4, 3), (5, 4)),
    (lambda: nn.Linear(4, 4, bias=False), (5, 4)),
    (lambda: nn.Conv1d(4, 6, 3, groups=2), (2, 4, 7)),
    (lambda: nn.Conv2d(4, 4, 3, bias=False), (2, 4, 5, 5)),
    (lambda: nn.ConvTranspose2d(4, 4, 3), (2, 4, 5, 5)),
    (lambda: nn.ConvTranspose2d(4, 6, 3, groups=2), (2, 4, 5, 5)),
]


def pruned(layer):
    prune.l1_unstructured(prune.random_unstructured(layer, "weight", 0.3), "weight", 0.3)
    return layer


HOOKS = [
    ("weight-norm", weight_norm),
    ("weight-norm", lambda layer: weight_norm(layer, dim=None)),
    ("weight-norm", lambda layer: weight_norm(layer, dim=1)),
    ("spectral-norm", spectral_norm),
    ("pruning", pruned),
]
PARAMETRIZATIONS = [
    ("weight-norm", parametrizations.weight_norm),
    ("spectral-norm", parametrizations.spectral_norm),
]


def trained(model, x):
    optimizer = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(3):
        optimizer.zero_grad()
        (model(x) - 1).square().mean().backward()
        optimizer.step()
    with torch.no_grad():
        return model.eval()(x)


class Layers(unittest.TestCase):
    def test_hooks(self):
        for make, shape in LAYERS:
            for index, (name, wrap) in enumerate(HOOKS + PARAMETRIZATIONS):
                with self.subTest(name, layer=make(), index=index):
                    model, x = nn.Sequential(wrap(make())), torch.randn(shape)
                    wanted, plain = trained(model, x), nn.Sequential(make())
                    plain.load_state_dict(
                        rewritten(model.state_dict(), "", f"--pass=remove-{name}")
                    )
                    torch.testing.assert_close(plain(x), wanted)
                    if index < len(HOOKS):
                        whole = rewritten(model, "", f"--pass=remove-{name}")
                        torch.testing.assert_close(whole(x), wanted)
                        self.assertIsInstance(whole[0].weight, nn.Parameter)
                        whole.load_state_dict(plain.state_dict())
                        plain.load_state_dict(whole.state_dict())

    def test_spectral_norm_goes_to_0_4_1_and_back(self):
        for make, shape in LAYERS:
            model, x = spectral_norm(make()), torch.randn(shape)
            wanted = trained(model, x)
            old = rewritten(model.state_dict(), "", "--target=torch-0.4.1")
            torch.testing.assert_close(old["weight"], model.weight)
            self.assertNotIn("weight_v", old)
            down_and_up = "--pass=spectral-norm-vector{direction=down}", "--target=torch-2.13"
            again = rewritten(model, "", *down_and_up)
            torch.testing.assert_close(again(x), wanted)
            model.load_state_dict(again.state_dict())
            torch.testing.assert_close(model(x), wanted)

    def test_a_recurrent_layer(self):
        model, x = weight_norm(nn.GRU(3, 4), "weight_hh_l0"), torch.randn(5, 2, 3)
        with torch.no_grad():
            model.weight_hh_l0_g *= 2
            wanted = model(x)
        result = rewritten(model, "", "--pass=remove-weight-norm")
        torch.testing.assert_close(result(x), wanted)
        result(x)[0].sum().backward()
        self.assertIsNotNone(result.weight_hh_l0.grad)

    def test_another_parametrization_is_refused(self):
        layer = parametrizations.weight_norm(nn.Linear(3, 3))
        parametrize.register_parametrization(layer, "weight", nn.Linear(3, 3))
        assert_refused(
            layer.state_dict(), "", "another parametrization", "--pass=remove-weight-norm"
        )

    def test_folding(self):
        for make, shape in LAYERS:
            for affine in (True, False):
                layer, x = make(), torch.randn(shape)
                kind = nn.BatchNorm2d if len(shape) == 4 else nn.BatchNorm1d
                model = nn.Sequential(
                    layer, kind(layer(x).shape[1], 0.01, affine=affine), nn.ReLU()
                )
                with self.subTest(layer=layer, affine=affine):
                    assert_refused(model, "", "training mode", "--pass=fold-batch-norm")
                    wanted = trained(model, x)
                    whole = rewritten(model, "", "--pass=fold-batch-norm")
                    self.assertIsInstance(whole[1], nn.Identity)
                    torch.testing.assert_close(whole(x), wanted)
                    transposed = str(
                        getattr(layer, "transposed", False) and layer.groups == 1
                    ).lower()
                    flag = (
                        f"--pass=fold-batch-norm{{layer=0,norm=1,eps=0.01,transposed={transposed}}}"
                    )
                    folded = rewritten(model.state_dict(), "", flag)
                    torch.testing.assert_close(dict(folded), dict(whole.state_dict()))

    def test_a_layer_that_is_used_elsewhere_is_not_folded(self):
        layer = nn.Linear(3, 3)
        model = nn.Sequential(nn.Sequential(layer, nn.BatchNorm1d(3)), layer).eval()
        assert_refused(model, "", "", "--pass=fold-batch-norm")

    def test_torchs_quantized_layers(self):
        model, x = nn.Sequential(nn.Linear(8, 4)), torch.randn(3, 8)
        quantized = torch.ao.quantization.quantize_dynamic(copy.deepcopy(model), {nn.Linear})
        model.load_state_dict(
            rewritten(quantized.state_dict(), "", "--pass=dequantize{to=float32}")
        )
        self.assertTrue(model[0].weight.equal(quantized[0].weight().dequantize()))
        torch.testing.assert_close(model(x), quantized(x), rtol=0, atol=0.05)


unittest.main()
