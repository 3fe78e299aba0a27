"""A cast spares an optimizer's state, and costs no more than rounding.

REQUIRES: torch-2.13, aten
RUN: %{torch-2.13} %s
"""

import unittest

import torch
from commands import InFolder
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict

HALF = "--pass=cast{to=float16}"


def step(model, optimizer):
    for parameter in model.parameters():
        parameter.grad = torch.full_like(parameter, 1e-4)
    optimizer.step()
    return optimizer


def trained(**options):
    model = nn.Linear(4, 4)
    return model, step(model, torch.optim.Adam(model.parameters(), **options))


def load(name="out.pth"):
    return torch.load(name, weights_only=False)


class Casts(InFolder):
    def ways(self):
        return HALF, self.rules('cast key "{p*}" to "f16"')

    def test_every_form_of_state_stays_as_it_is(self):
        model, optimizer = trained(lr=torch.tensor(1e-3), foreach=False)
        flat = StateDictOptions(flatten_optimizer_state_dict=True)
        states = [optimizer.state_dict(), get_state_dict(model, optimizer)[1]]
        states.append(get_state_dict(model, optimizer, options=flat)[1])
        states.append(optimizer.state_dict()["state"])
        states.append(torch.optim.lr_scheduler.StepLR(optimizer, 1).state_dict())
        for way in self.ways():
            for state in states:
                torch.save({"model": model.state_dict(), "opt": [state]}, "in.pth")
                self.succeeds(f"in.pth {way} -o out.pth --verify")
                self.assertEqual(load()["model"]["weight"].dtype, torch.float16)
                torch.save(state, "kept.pth")
                self.succeeds("out.pth --pass=select{path=opt.0} -o found.pth")
                self.succeeds("ckpt-verify kept.pth found.pth")

    def test_the_verifier_rejects_moments_that_were_cast(self):
        state = trained()[1].state_dict()
        torch.save(state, "in.pth")
        for moments in state["state"].values():
            moments["exp_avg_sq"] = moments["exp_avg_sq"].half()
        torch.save(state, "out.pth")
        self.refuses(f"ckpt-verify in.pth out.pth {HALF}", "the next step")

    def test_an_optimizer_saved_whole_follows_only_where_nothing_is_rounded(self):
        model, optimizer = trained()
        torch.save((model, optimizer), "in.pth")
        for way, name in zip(self.ways(), ("cast", "p"), strict=True):
            self.needs(f"in.pth {way} -o out.pth", "would need its moments in float16", name)
        self.succeeds("in.pth --pass=cast{to=float64} -o out.pth --verify")
        wide, its_optimizer = load()
        step(wide, its_optimizer)
        step(model, optimizer)
        torch.testing.assert_close(wide.weight, model.weight.double(), atol=1e-6, rtol=0)

    def test_no_value_becomes_infinite_and_no_tensor_zero(self):
        for values, cause in (([1, 1e5], "beyond the range"), ([0, -1e-12], "would become zero")):
            torch.save({"ok": torch.ones(2), "bad": torch.tensor(values)}, "in.pth")
            for way, name in zip(self.ways(), ("cast", "p"), strict=True):
                for output in ("", "-o -", "--dry-run", "--max-shard-size=1 -o set"):
                    said = self.refuses(f"in.pth {way} {output}", cause)
                    self.assertTrue(said.startswith("in.pth: error: ") and "at bad" in said, said)
                self.needs(f"in.pth {way} -o out.pth", cause, name)
                self.assertTrue(torch.equal(load()["bad"], torch.tensor(values).half()))

    def test_casts_beyond_the_limit_are_not_evaluated(self):
        torch.save({"w": torch.ones(2)}, "in.pth")
        rule = self.rules('for _ in range(500) { cast key "w" to "f64"\ncast key "w" to "f32" }')
        self.refuses(f"in.pth {rule}", "200")

    def test_each_view_of_a_storage_is_judged_by_itself(self):
        both = torch.cat([torch.ones(5000), torch.full((5000,), 1e-12)])
        torch.save({"a": both[:5000], "b": both[5000:]}, "in.pth")
        self.refuses(f"in.pth {HALF} -o out.pth", "at b")
        torch.save({"a": torch.tensor([1, 1e9])[:1]}, "in.pth")
        self.succeeds(f"in.pth {HALF} -o out.pth")

    def test_what_was_zero_or_infinite_or_is_dropped_passes(self):
        late = torch.zeros(10**6)
        late[-1] = 1
        kept = {"zeros": -torch.zeros(3), "mask": torch.tensor([-torch.inf]), "late": late}
        kept["wide"] = torch.zeros(1).expand(10**6, 10**6)
        torch.save({"kept": kept, "other": torch.tensor([1e9])}, "in.pth")
        self.succeeds(f"in.pth {HALF} --pass=select{{path=kept}} -o out.pth")


unittest.main()
