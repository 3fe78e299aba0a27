"""After keys are renamed and split, training goes on as it would have.

REQUIRES: torch-2.13, aten
RUN: %{torch-2.13} %s %root/docs/guides/tutorial.md %root/test/Docs/Inputs/tiny.pth
"""

import re
import sys
import unittest
from pathlib import Path

import torch
from commands import InFolder
from torch import nn
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_state_dict,
    set_state_dict,
)

TINY, TUTORIAL = sys.argv.pop(), Path(sys.argv.pop())
torch.set_default_dtype(torch.float64)
X = torch.linspace(-1, 1, 6).view(3, 2)

SPLIT = 'split key "{}kv.{{w}}" "(2 o) ... -> 2 o ..." -> "{}k.{{w}}", "{}v.{{w}}"\n'
STRIP = 'rename key "t.{rest*}" -> "{rest}"\n'
TURN = 'reshape key "z.weight" "o i -> i o"\n'
PORTS = [
    STRIP + SPLIT.format("", "", "") + TURN,
    SPLIT.format("t.", "", "") + STRIP + TURN,
    'rename key "t.kv.{w}" -> "kv.{w}"\n' + SPLIT.format("", "", "") + STRIP + TURN,
    "".join(SPLIT.format("t.", "", "").replace("{w}", w) for w in ("bias", "weight"))
    + STRIP
    + TURN,
]


class Old(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.t = nn.ModuleDict({"a": nn.Linear(2, 2), "kv": nn.Linear(2, 4), "z": nn.Linear(2, 2)})

    def forward(self, x):
        k, v = self.t.kv(self.t.a(x)).chunk(2, 1)
        return self.t.z(k * v.exp())


class New(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.k, self.v, self.z = (nn.Linear(2, 2) for _ in range(4))

    def forward(self, x):
        x = self.a(x)
        return (self.k(x) * self.v(x).exp()) @ self.z.weight + self.z.bias


def train(model, optimizer):
    for _ in range(2):
        model(X).square().sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    return model(X)


def trained(parameters=nn.Module.parameters):
    model = Old()
    optimizer = torch.optim.Adam(parameters(model), 0.1)
    train(model, optimizer)
    return model, optimizer


def load():
    return torch.load("out.pth", weights_only=False)


class Resuming(InFolder):
    def port(self, saved, options):
        torch.save(saved, "in.pth")
        self.succeeds(f"in.pth {options} -o out.pth --verify")
        return load()

    def check_by_position(self, options, parameters=nn.Module.parameters):
        old, optimizer = trained(parameters)
        saved = self.port({"model": old.state_dict(), "opt": optimizer.state_dict()}, options)
        new = New()
        its_own = torch.optim.Adam(new.parameters())
        self.assertEqual(list(saved["model"]), list(new.state_dict()))
        new.load_state_dict(saved["model"])
        its_own.load_state_dict(saved["opt"])
        torch.testing.assert_close(train(new, its_own), train(old, optimizer))
        return saved

    def test_the_order_of_the_statements_does_not_matter(self):
        for statements in PORTS:
            self.check_by_position(self.rules(statements))

    def test_nor_does_where_one_pass_ends(self):
        Path("a.rules").write_text(f"pass a {{ {SPLIT.format('t.', '', '')} }} pass b {{ {TURN} }}")
        self.check_by_position("--rules=a.rules --pass=a --pass=strip-prefix{prefix=t} --pass=b")

    def test_an_order_that_no_model_has_is_refused(self):
        old, optimizer = trained()
        torch.save({"model": old.state_dict(), "opt": optimizer.state_dict()}, "in.pth")
        self.refuses("in.pth --pass=strip-prefix{prefix=t.kv} -o out.pth", "has moved")

    def test_listed_names_follow(self):
        for wrapper in ("", "module."):
            saved = self.check_by_position(
                self.rules(PORTS[1]), lambda model, p=wrapper[:-1]: model.named_parameters(p)
            )
            names = [wrapper + name for name, _ in New().named_parameters()]
            self.assertEqual(saved["opt"]["param_groups"][0]["param_names"], names)

    def test_listed_names_follow_in_an_optimizer_saved_whole(self):
        rules = self.rules('rename key "t.a.bias" -> "t.a.shift"')
        torch.save(trained(nn.Module.named_parameters), "in.pth")
        self.succeeds(f"in.pth {rules} -o out.pth")
        model, optimizer = load()
        self.assertEqual(optimizer.param_groups[0]["param_names"], list(model.state_dict()))

    def test_state_by_name_follows(self):
        for statements in PORTS:
            old, optimizer = trained()
            weights, state = self.port(get_state_dict(old, optimizer), self.rules(statements))
            new = New()
            its_own = torch.optim.Adam(new.parameters())
            set_state_dict(new, its_own, model_state_dict=weights, optim_state_dict=state)
            torch.testing.assert_close(train(new, its_own), train(old, optimizer))

    def test_state_by_name_follows_prefixes_and_drops(self):
        drop = self.rules('drop key "t.a.{_}"')
        for options in ("--pass=add-prefix{prefix=m}", "--pass=strip-prefix{prefix=t}", drop):
            weights, state = self.port(get_state_dict(*trained()), options)
            self.assertEqual(list(state["state"]), list(weights))
            self.assertEqual(state["param_groups"][0]["params"], list(weights))

    def test_names_that_cannot_follow_are_refused(self):
        flat = StateDictOptions(flatten_optimizer_state_dict=True)
        torch.save(get_state_dict(*trained(), options=flat), "in.pth")
        for options in ("--pass=strip-prefix{prefix=t}", "--pass=add-prefix{prefix=m}"):
            self.refuses(f"in.pth {options} -o out.pth", "flattened")
        torch.save(get_state_dict(*trained()), "in.pth")
        move = self.rules('match state_dict d\nmove d["t.z.bias"] -> d["t.z.shift"]')
        self.refuses(f"in.pth {move} -o out.pth", "only statements on keys")

    def test_a_new_parameter_has_no_place_in_an_optimizer(self):
        old, optimizer = trained()
        torch.save((old.state_dict(), optimizer.state_dict()), "in.pth")
        rule = self.rules('default key "t.a.gain" = full((2,), 1, "f64") for key "t.a.bias"')
        self.needs(f"in.pth {rule} -o out.pth", "where a new parameter goes", "p")

    def test_a_moving_average_follows(self):
        old, average = Old(), trained()[0]
        copies = [parameter.detach() for parameter in average.parameters()]
        saved = {"model": old.state_dict(), "ema": {"decay": 0.9, "shadow_params": copies}}
        for statements in PORTS:
            new = New()
            ported = self.port(saved, self.rules(statements))["ema"]["shadow_params"]
            new.load_state_dict(dict(zip(new.state_dict(), ported, strict=True)))
            torch.testing.assert_close(new(X), average(X))
        edits = 'fill key "t.z.bias" with 7\ndrop key "t.a.{_}"\ncast key "t.kv.bias" to "f32"'
        ported = self.port(saved, self.rules(edits))["ema"]["shadow_params"]
        self.assertEqual((len(ported), ported[3].tolist()), (4, [7, 7]))
        self.assertEqual(ported[1].dtype, torch.float32)

    def test_an_average_that_cannot_follow_is_refused(self):
        weights = Old().state_dict()
        turn = 'match state_dict d at "model"\nreshape key "t.z.weight" "o i -> i o"'
        some = [weights["t.a.weight"].clone()]
        for copies, statements, cause in [
            (some, turn, "the shapes do not tell"),
            (some, 'rename key "t.z.bias" -> "t.a.extra"', "has moved"),
            (Old().state_dict(), turn, "it has that parameter too"),
        ]:
            torch.save({"model": weights, "ema": {"shadow_params": copies}}, "in.pth")
            self.refuses(f"in.pth {self.rules(statements)} -o out.pth", cause)

    def test_an_average_by_name_may_lack_the_models_prefix(self):
        bare = Old().t.state_dict()
        saved = {"model": Old().state_dict(), "ema": {"shadow_params": bare}}
        torch.save(saved, "in.pth")
        for statement in (
            'reshape key "t.z.weight" "o i -> i o"',
            'rename key "t.z.{w}" -> "t.y.{w}"',
        ):
            self.refuses(f"in.pth {self.rules(statement)} -o out.pth", "has that parameter too")
        ported = self.port(saved, "--pass=strip-prefix{prefix=t}")
        self.assertEqual(list(ported["ema"]["shadow_params"]), list(ported["model"]))

    def test_no_statement_leaves_state_that_does_not_fit(self):
        old, optimizer = trained()
        copies = {"shadow_params": [parameter.detach().clone() for parameter in old.parameters()]}
        for state in (optimizer.state_dict(), copies):
            torch.save({"model": old.state_dict(), "state": state}, "in.pth")
            for edit in ('drop d["t.a.bias"]', 'set d["t.a.bias"] = full((9,), 1, "f64")'):
                rule = self.rules(f'match state_dict d at "model"\n{edit}')
                self.refuses(f"in.pth {rule} -o out.pth", "no longer fits its model")
        stateless = torch.optim.SGD(old.parameters()).state_dict()
        torch.save([*(part.state_dict() for part in old.t.values()), stateless], "in.pth")
        rule = self.rules('drop key "bias"')
        self.refuses(f"in.pth {rule} -o out.pth", "not in the order and shapes")

    def test_an_averaged_model_beside_the_model_is_no_obstacle(self):
        old, optimizer = trained()
        average = torch.optim.swa_utils.AveragedModel(old).state_dict()
        rule = self.rules('reshape key "{_p*}.z.weight" "o i -> i o"')
        *_, state = self.port((old.state_dict(), average, optimizer.state_dict()), rule)
        moment = optimizer.state[old.t.z.weight]["exp_avg"]
        self.assertTrue(torch.equal(state["state"][4]["exp_avg"], moment.T))

    def test_a_prefix_is_for_the_model_alone(self):
        others = {
            "early_stopping": {"best_score": torch.tensor(0.5), "patience": 3},
            "best_k_models": {"epoch=1.ckpt": torch.tensor(0.5)},
            "rng": {"cpu": torch.get_rng_state()},
        }
        weights = dict(Old().state_dict())
        for options in ("--pass=add-prefix{prefix=m}", self.rules('rename key "{k*}" -> "m.{k}"')):
            ported = self.port({"state_dict": weights, "step": torch.tensor(1), **others}, options)
            self.assertEqual(list(ported["state_dict"]), [f"m.{key}" for key in weights])
            torch.testing.assert_close({name: ported[name] for name in others}, others)

    def test_the_verifier_passes_the_tutorials_port_and_no_other(self):
        rules = re.search(r"gpt2.rules -->\n```\n(.*?)```", TUTORIAL.read_text(), re.S)[1]
        Path("gpt2.rules").write_text(rules)
        weights = torch.load(TINY)
        parameters = [nn.Parameter(w) for key, w in weights.items() if key != "lm_head.weight"]
        for parameter in parameters:
            parameter.grad = torch.randn_like(parameter)
        optimizer = torch.optim.AdamW(parameters)
        optimizer.step()
        saved = self.port({"model": weights, "opt": optimizer.state_dict()}, "--rules=gpt2.rules")
        verify = "ckpt-verify in.pth out.pth --rules=gpt2.rules"
        self.assertIn("optimizers: 1 of 1", self.succeeds(verify))
        state = saved["opt"]["state"]
        state[4], state[6] = state[6], state[4]
        torch.save(saved, "out.pth")
        self.refuses(verify, "the next step of parameter 4")


unittest.main()
