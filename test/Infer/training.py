# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s
"""A port in the middle of training takes the same next step, in a model with another order."""

import subprocess
import unittest
from pathlib import Path

import torch
from torch import nn

TOKENS = torch.tensor([0, 1, 2, 3, 1])
WEIGHTS = torch.randn(5, 3, generator=torch.Generator().manual_seed(1))
NAMES = {"wte": "tokens", "a": "up", "b": "down", "ln": "norm"}
RENAMES = [f'rename key "{old}.{{w}}" -> "{now}.{{w}}"' for old, now in NAMES.items()]


class Old(nn.Module):
    def __init__(self, bias=True):
        super().__init__()
        self.wte = nn.Embedding(4, 3)
        self.a, self.b, self.ln = nn.Linear(3, 3), nn.Linear(3, 3, bias=bias), nn.LayerNorm(3)

    def forward(self, x):
        return self.ln(self.b(self.a(self.wte(x)).tanh()))


class New(nn.Module):
    def __init__(self, vocabulary=4):
        super().__init__()
        self.norm, self.down, self.up = nn.LayerNorm(3), nn.Linear(3, 3), nn.Linear(3, 3)
        self.tokens = nn.Embedding(vocabulary, 3)

    def forward(self, x):
        return self.norm(self.down(self.up(self.tokens(x)).tanh()))


def trained(model):
    return [(name, p) for name, p in model.named_parameters() if p.requires_grad]


def adamw(named, decays, names=False):
    groups = [
        [(name, p) if names else p for name, p in named if decays(name, p) == side]
        for side in (True, False)
    ]
    return torch.optim.AdamW([{"params": groups[0]}, {"params": groups[1], "weight_decay": 0}], 0.1)


def by_rank(model):
    return adamw(trained(model), lambda _, p: p.ndim == 2)


def by_last_name(model):
    return adamw(trained(model), lambda name, _: name.endswith("weight"))


def sorted_by_name(model):
    return adamw(sorted(trained(model)), lambda _, p: p.ndim == 2)


def backwards_with_names(model):
    return adamw(trained(model)[::-1], lambda _, p: p.ndim == 2, names=True)


def step(model, optimizer):
    optimizer.zero_grad()
    (model(TOKENS) * WEIGHTS).sum().backward()
    optimizer.step()
    return model(TOKENS)


def port(*options, source="run.pth", output="ported.pth", statements=()):
    Path("port.rules").write_text("pass port {\n" + "\n".join([*RENAMES, *statements]) + "\n}\n")
    words = ["ckpt-opt", source, "--rules=port.rules", "--like=fresh.pth", "-o", output, *options]
    return subprocess.run(words, capture_output=True, text=True)


class Ports(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def train(self, model, make):
        """Saves the run after two steps, and gives what the third computes."""
        optimizer = make(model)
        step(model, optimizer)
        step(model, optimizer)
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "run.pth")
        return step(model, optimizer)

    def resume(self, model, make, done):
        self.assertEqual(done.returncode, 0, done.stderr)
        ported, optimizer = torch.load("ported.pth"), make(model)
        self.assertEqual(list(ported["model"]), list(model.state_dict()))
        model.load_state_dict(ported["model"])
        optimizer.load_state_dict(ported["optimizer"])
        return step(model, optimizer)

    def assert_refused(self, done, cause):
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(cause, done.stderr)

    def test_groups_that_follow_a_convention(self):
        for make in (by_rank, by_last_name, sorted_by_name):
            with self.subTest(make.__name__):
                expected = self.train(Old(), make)
                torch.save(New().state_dict(), "fresh.pth")
                self.assertTrue(self.resume(New(), make, port("--verify")).equal(expected))

    def test_keys_must_be_those_of_the_new_model(self):
        self.train(Old(bias=False), by_rank)
        torch.save(New().state_dict(), "fresh.pth")
        self.assert_refused(port(), 'the result lacks keys of fresh.pth: "down.bias"')

    def test_an_order_of_its_own(self):
        expected, new = self.train(Old(), backwards_with_names), New()
        torch.save(new.state_dict(), "fresh.pth")
        self.assert_refused(port(), "neither in the model's order nor sorted by name")
        torch.save([new.state_dict(), backwards_with_names(new).state_dict()], "fresh.pth")
        self.assertTrue(self.resume(new, backwards_with_names, port()).equal(expected))

    def test_frozen_layers(self):
        for frozen in ("a", "b"):
            old, new = Old(), New()
            old.get_submodule(frozen).requires_grad_(False)
            new.get_submodule(NAMES[frozen]).requires_grad_(False)
            expected = self.train(old, by_rank)
            torch.save(new.state_dict(), "fresh.pth")
            self.assert_refused(port(), "the shapes do not tell which is which")
            for fresh in (new.state_dict(keep_vars=True), [new, by_rank(new)]):
                with self.subTest(frozen=frozen, form=type(fresh)):
                    torch.save(fresh, "fresh.pth")
                    self.assertTrue(self.resume(new, by_rank, port()).equal(expected))

    def test_another_layer_is_frozen(self):
        """The keys keep their order here, so only the shapes of the moments show the mistake."""

        def model(frozen):
            layers = nn.Sequential(
                nn.Embedding(4, 3), nn.Linear(3, 3), nn.LayerNorm(3), nn.Linear(3, 3)
            )
            layers[frozen].requires_grad_(False)
            return layers

        def make(layers):
            return torch.optim.AdamW([p for _, p in trained(layers)])

        self.train(model(frozen=1), make)
        new = model(frozen=3)
        for fresh in (new.state_dict(keep_vars=True), [new, make(new)]):
            torch.save(fresh, "fresh.pth")
            words = ["ckpt-opt", "run.pth", "--like=fresh.pth", "-o", "ported.pth"]
            self.assert_refused(
                subprocess.run(words, capture_output=True, text=True), "freeze the same"
            )

    def test_the_new_optimizer_has_other_parameters(self):
        self.train(Old(), by_rank)
        new = New()
        new.norm.requires_grad_(False)
        torch.save([new.state_dict(), by_rank(new).state_dict()], "fresh.pth")
        self.assert_refused(port(), "other sizes or shapes")

    def test_infer_leaves_the_optimizer_to_like(self):
        old = nn.ModuleDict({"a": nn.Linear(2, 3), "b": nn.Linear(3, 4), "c": nn.Linear(4, 5)})
        inner = nn.ModuleDict({"x": old.c, "y": old.a})
        new = nn.ModuleDict({"inner": inner, "z": old.b})
        optimizer = torch.optim.Adam(old.parameters())
        sum(p.square().sum() for p in old.parameters()).backward()
        optimizer.step()
        torch.save([old.state_dict(), optimizer.state_dict()], "run.pth")
        torch.save(new.state_dict(), "fresh.pth")
        subprocess.run("ckpt-rules infer run.pth fresh.pth -o d.rules", shell=True, check=True)
        command = "ckpt-opt run.pth --rules=d.rules --like=fresh.pth -o ported.pth"
        subprocess.run(command, shell=True, check=True)
        moments = [state["exp_avg"] for state in torch.load("ported.pth")[1]["state"].values()]
        expected = [optimizer.state[p]["exp_avg"] for p in new.parameters()]
        torch.testing.assert_close(moments, expected, rtol=0, atol=0)

    def test_an_added_parameter(self):
        """Before the port, the bias is zero and has no gradient, so it has no state either."""
        old = Old()
        nn.init.zeros_(old.b.bias)
        optimizer = by_rank(old)
        old.b.bias.requires_grad_(False)
        step(old, optimizer)
        without = Old(bias=False)
        kept = {key: value for key, value in old.state_dict().items() if key != "b.bias"}
        without.load_state_dict(kept)
        smaller = by_rank(without)
        for name, p in without.named_parameters():
            smaller.state[p] = optimizer.state[old.get_parameter(name)]
        torch.save({"model": kept, "optimizer": smaller.state_dict()}, "run.pth")
        old.b.bias.requires_grad_(True)
        torch.save(New().state_dict(), "fresh.pth")
        done = port(statements=['default key "down.bias" = full((3,), 0, "f32") for key "up.bias"'])
        self.assertTrue(self.resume(New(), by_rank, done).equal(step(old, optimizer)))

    def test_an_added_key_of_an_unknown_kind(self):
        expected, new = self.train(Old(), by_rank), New()
        new.up.register_buffer("mask", torch.ones(3))
        added = ['default key "up.mask" = full((3,), 1, "f32") for key "up.bias"']
        torch.save(new.state_dict(), "fresh.pth")
        self.assert_refused(port(statements=added), "nothing says whether it trains the new key")
        torch.save(new.state_dict(keep_vars=True), "fresh.pth")
        self.assertTrue(self.resume(new, by_rank, port(statements=added)).equal(expected))

    def test_a_padded_vocabulary(self):
        expected = self.train(Old(), by_rank)
        torch.save(New(vocabulary=8).state_dict(), "fresh.pth")
        done = port(statements=['compute key "tokens.weight" = pad(value, [0, 0, 0, 4])'])
        self.assertTrue(self.resume(New(vocabulary=8), by_rank, done).equal(expected))
        done = port(statements=['compute key "tokens.weight" = pad(value, [0, 0, 4, 0])'])
        self.assert_refused(done, "--accept=optimizer-state")

    def test_an_optimizer_in_its_own_file(self):
        expected = self.train(Old(), by_rank)
        for name, part in torch.load("run.pth").items():
            torch.save(part, f"{name}.pth")
        torch.save(New().state_dict(), "fresh.pth")
        self.assertEqual(port(source="model.pth", output="model.new").returncode, 0)
        done = port("--optimizer-of=model.pth", source="optimizer.pth", output="optimizer.new")
        torch.save(
            {name: torch.load(f"{name}.new") for name in ("model", "optimizer")}, "ported.pth"
        )
        self.assertTrue(self.resume(New(), by_rank, done).equal(expected))
        done = port("--optimizer-of=model.pth", source="optimizer.pth", output="model.pth")
        self.assert_refused(done, "the model of --optimizer-of")

    def test_two_orders_that_fit(self):
        """Sorted by name, layer 10 comes before layer 2, and all have one shape."""
        model = nn.Sequential(*(nn.Linear(2, 2, bias=False) for _ in range(12)))
        optimizer = torch.optim.Adam(model.parameters())
        model(torch.ones(2)).sum().backward()
        optimizer.step()
        torch.save([model.state_dict(), optimizer.state_dict()], "run.pth")
        torch.save(dict(reversed(model.state_dict().items())), "fresh.pth")
        words = ["ckpt-opt", "run.pth", "--like=fresh.pth", "-o", "ported.pth"]
        done = subprocess.run(words, capture_output=True, text=True)
        self.assert_refused(done, "--accept=parameter-order")
        subprocess.run([*words, "--accept=parameter-order"], check=True)
        moments = torch.load("ported.pth")[1]["state"][0]["exp_avg"]
        self.assertTrue(moments.equal(optimizer.state[model[11].weight]["exp_avg"]))


unittest.main()
