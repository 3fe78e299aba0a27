"""Key statements compute, take any number of parts, and run down again.

REQUIRES: torch-2.13, aten
RUN: %{torch-2.13} %s
"""

import unittest

import torch
from rewriting import assert_refused, rewritten
from torch import nn

torch.manual_seed(0)


def same(got, wanted):
    torch.testing.assert_close(dict(got), dict(wanted), rtol=0, atol=0)


def both_ways(old, statements, new):
    same(rewritten(old, statements, "--verify"), new)
    same(rewritten(new, statements, "--pass=p{direction=down}", "--verify"), old)


def layers(*numbers, name="layers.{}.w"):
    return {name.format(n): torch.full((2, 3), float(value)) for n, value in numbers}


class Keys(unittest.TestCase):
    STACK = 'concat key "experts.{e}.w" "e out in -> e out in" -> "experts.w" over e'

    def test_parts_are_stacked_in_numeric_order(self):
        experts = layers(*((n, n) for n in sorted(range(11), key=str)), name="experts.{}.w")
        stacked = torch.stack([experts[f"experts.{n}.w"] for n in range(11)])
        both_ways(experts, self.STACK, {"experts.w": stacked})
        joined = (
            'concat key "experts.{e}.w" "e out in -> (e out) in" -> "experts.w" over e with out = 2'
        )
        both_ways(experts, joined, {"experts.w": stacked.flatten(0, 1)})

    def test_a_gap_among_the_parts_is_refused(self):
        for numbers in ((0, 1, 3), (1, 2)):
            experts = layers(*((n, n) for n in numbers), name="experts.{}.w")
            assert_refused(experts, self.STACK, "is missing")

    def test_sizes_come_from_other_tensors(self):
        whole, norm = torch.randn(12, 3), torch.ones(4)
        statement = 'reshape key "{p}.q" "(h d) in -> h d in" with d = shape(key("{p}.norm"))[0]'
        both_ways(
            {"a.q": whole, "a.norm": norm}, statement, {"a.q": whole.view(3, 4, 3), "a.norm": norm}
        )

    def test_keys_count_from_the_end(self):
        old = layers((0, 0), (1, 1), (2, 2))
        same(rewritten(old, 'drop key "layers.{-1}.w"', "--verify"), layers((0, 0), (1, 1)))
        both_ways(
            old, 'rename key "layers.{n}.w" -> "layers.{-1-n}.w"', layers((2, 0), (1, 1), (0, 2))
        )

    def test_one_index_becomes_two(self):
        old = layers(*((n, n) for n in range(5)))
        new = {f"blocks.{n // 2}.{n % 2}.w": old[f"layers.{n}.w"] for n in range(5)}
        both_ways(old, 'rename key "layers.{n}.w" -> "blocks.{n/2}.{n%2}.w"', new)

    def test_text_is_replaced(self):
        statement = 'rename key "{k*}" -> "{new}" with new = replace(k, "_orig_mod.", "")'
        tensor = torch.ones(2)
        same(rewritten({"a._orig_mod.weight": tensor}, statement, "--verify"), {"a.weight": tensor})

    def test_a_chain_of_arithmetic_runs_down(self):
        old = {"w": torch.tensor([1.0, -2.5, 8])}
        both_ways(old, 'compute key "w" = 3 - (value + 1) * 4', {"w": 3 - (old["w"] + 1) * 4})
        both_ways(old, 'compute key "w" -> "v" = -value / 2', {"v": -old["w"] / 2})

    def test_tied_weights_stay_tied(self):
        tensor = torch.randn(2, 2)
        result = rewritten({"a": tensor, "b": tensor}, 'compute key "{k}" = value * 2')
        self.assertEqual(result["a"].data_ptr(), result["b"].data_ptr())
        assert_refused({"a": tensor, "b": tensor}, 'compute key "a" = value * 2', "--accept=p")

    def test_moments_survive_a_shift_and_nothing_else(self):
        model = nn.Linear(3, 2)
        optimizer = torch.optim.Adam(model.parameters())
        model(torch.randn(4, 3)).sum().backward()
        optimizer.step()
        for given in (
            {"model": model.state_dict(), "optimizer": optimizer.state_dict()},
            {"model": model, "optimizer": optimizer},
        ):

            def state(result):
                kept = result["optimizer"]
                return (kept if isinstance(kept, dict) else kept.state_dict())["state"]

            shifted = rewritten(given, 'compute key "weight" = value + 1')
            torch.testing.assert_close(state(shifted), optimizer.state_dict()["state"])
            scaling = 'compute key "weight" = value * 2'
            assert_refused(given, scaling, "--accept=optimizer-state")
            scaled = rewritten(given, scaling, "--accept=optimizer-state")
            self.assertEqual(state(scaled), {})
        self.assertIs(scaled["optimizer"].param_groups[0]["params"][0], scaled["model"].weight)


unittest.main()
