"""After an edit the next training step is the one that would have been taken, or it is refused.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import copy
from collections import OrderedDict

import torch
from rewriting import assert_refused, rewritten
from torch import nn

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
TOKENS = torch.randint(5, (6,))


class Fused(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.qkv, self.norm = nn.Embedding(5, 4), nn.Linear(4, 12), nn.BatchNorm1d(4)
        self.proj, self.head = nn.Linear(4, 4), nn.Linear(4, 5, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        q, k, v = self.qkv(self.embed(tokens)).chunk(3, 1)
        return self.head(self.proj(self.norm(q * k + v * v)))


class Separate(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(5, 4)
        self.q, self.k, self.v = (nn.Linear(4, 4) for _ in range(3))
        self.bn, self.proj, self.head = nn.BatchNorm1d(4), nn.Linear(4, 4), nn.Linear(4, 5, False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        x = self.embed(tokens)
        x = self.bn(self.q(x) * self.k(x) + self.v(x) ** 2)
        return self.head(x @ self.proj.weight + self.proj.bias)


class Parts(nn.Module):
    """Uses whichever parameters it has, so that one class serves before and after an edit."""

    def __init__(self):
        super().__init__()
        self.qk, self.mix = nn.Parameter(torch.randn(10, 5)), nn.Parameter(torch.randn(5, 5))
        self.turned = False

    def forward(self, tokens):
        q, k = self.qk.chunk(2) if hasattr(self, "qk") else (self.q, self.k)
        return (q[tokens] * k[tokens]) @ (self.mix.T if self.turned else self.mix)


def train(model, optimizer, steps=2):
    def loss():
        optimizer.zero_grad()
        value = nn.functional.cross_entropy(model(TOKENS), TOKENS.flip(0))
        value.backward()
        return value

    for _ in range(steps):
        optimizer.step(loss)
    return model(TOKENS)


def trained(model, make):
    """The model and optimizer after two steps, and the outputs after two more."""
    twin, optimizer = copy.deepcopy(model), make(model)
    train(model, optimizer)
    return model, optimizer, train(twin, make(twin), steps=4)


def states(model, optimizer):
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}


def resume(saved, model, make):
    optimizer = make(model)
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    return train(model, optimizer)


def adam(model):
    return torch.optim.Adam(model.parameters(), 0.1, eps=1e-4, amsgrad=True)


def two_groups(model):
    matrices, vectors = ([p for p in model.parameters() if p.dim() == n] for n in (2, 1))
    groups = [{"params": vectors, "weight_decay": 0}, {"params": matrices}]
    return torch.optim.AdamW(groups, 0.1, eps=1e-4)


def momentum(model):
    return torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)


def chain():
    layers = [("embed", nn.Embedding(5, 5)), ("a", nn.Linear(5, 5)), ("b", nn.Linear(5, 5))]
    return nn.Sequential(OrderedDict(layers))


MIGRATION = """
    split key "qkv.{w}" "(3 out) ... -> 3 out ..." -> "q.{w}", "k.{w}", "v.{w}"
    rename key "norm.{name}" -> "bn.{name}"
    reshape key "proj.weight" "out in -> in out" """
TURN = 'reshape key "{}" "a b -> b a"'
SWAP = """rename key "{0}.{{w}}" -> "spare.{{w}}"
          rename key "{1}.{{w}}" -> "{0}.{{w}}"
          rename key "spare.{{w}}" -> "{1}.{{w}}" """


def test_state_dicts():
    for make in (adam, two_groups, momentum):
        model, optimizer, wanted = trained(Fused(), make)
        saved = rewritten(states(model, optimizer), MIGRATION)
        assert list(saved["model"]) == list(Separate().state_dict())
        assert dict(saved["model"]._metadata) == dict(Separate().state_dict()._metadata)
        back = rewritten(saved, MIGRATION, "--pass=p{direction=down}")
        torch.testing.assert_close(resume(saved, Separate(), make), wanted)
        torch.testing.assert_close(resume(back, Fused(), make), wanted)


def test_whole():
    rules = 'split key "qk" "(2 n) d -> 2 n d" -> "q", "k"\n' + TURN.format("mix")
    model, optimizer, wanted = trained(Parts(), adam)
    new, whole = rewritten((model, optimizer), rules)
    other, state = rewritten((model, optimizer.state_dict()), rules)
    new.turned = other.turned = True
    back = rewritten((new, whole), rules, "--pass=p{direction=down}")
    back[0].turned = False
    loaded = adam(other)
    loaded.load_state_dict(state)
    for pair in ((new, whole), (other, loaded), back):
        torch.testing.assert_close(train(*pair), wanted)


def test_one_optimizer_of_two_models():
    both, optimizer, wanted = trained(Both([Parts(), Parts()]), adam)
    *models, optimizer = rewritten((*both, optimizer), TURN.format("mix"))
    models[0].turned = models[1].turned = True
    torch.testing.assert_close(train(Both(models), optimizer), wanted)


class Both(nn.ModuleList):
    def forward(self, tokens):
        return self[0](tokens) + self[1](tokens)


def test_ties():
    model, optimizer, wanted = trained(Fused(), adam)
    for value in (model, model.state_dict()):
        assert_refused(value, TURN.format("head.weight"), '"head.weight" is tied to "embed.weight"')
    assert_refused(model, 'reshape key "head.weight" "a b -> (a b)"', "is tied to")
    assert_refused(model, 'match module m at "head"\n' + TURN.format("weight"), "is tied to")

    both = TURN.format("{m:embed|head}.weight")
    saved = rewritten(states(model, optimizer), both)
    assert saved["model"]["head.weight"].data_ptr() == saved["model"]["embed.weight"].data_ptr()
    moment = optimizer.state[model.head.weight]["exp_avg"]
    assert torch.equal(saved["optimizer"]["state"][0]["exp_avg"], moment.T)
    new, whole = rewritten((model, optimizer), both)
    assert new.head.weight is new.embed.weight
    assert torch.equal(whole.state[new.head.weight]["exp_avg"], moment.T)

    new, whole = rewritten((model, optimizer), TURN.format("head.weight"), "--accept=p")
    assert torch.equal(new.embed.weight, model.embed.weight)
    assert torch.equal(new.head.weight, model.embed.weight.T)
    assert torch.equal(whole.state[new.embed.weight]["exp_avg"], moment)
    assert torch.equal(whole.state[new.head.weight]["exp_avg"], moment.T)

    new, whole = rewritten((model, optimizer), 'drop key "embed.weight"')
    new.embed.weight = new.head.weight
    torch.testing.assert_close(train(new, whole), wanted)
    saved = rewritten(states(model, optimizer), 'drop key "head.weight"')
    saved["model"]["head.weight"] = saved["model"]["embed.weight"]
    torch.testing.assert_close(resume(saved, Fused(), adam), wanted)

    views = {"all": model.qkv.weight.data, "q": model.qkv.weight.data[:4]}
    assert_refused(views, TURN.format("q"), "no longer shares its elements")


def test_order():
    model, optimizer, _ = trained(chain(), adam)
    assert_refused(states(model, optimizer), SWAP.format("a", "b"), '"a.weight" has moved')
    assert_refused(states(model, optimizer), 'rename key "b.bias" -> "a.extra"', "has moved")
    assert_refused((model, optimizer.state_dict()), 'rename key "b.bias" -> "a.extra"', "has moved")
    numbered = states(nn.Sequential(*model), optimizer)
    assert_refused(numbered, 'rename key "1.{w}" -> "3.{w}"', '"2.weight" has moved')
    assert len(rewritten(numbered, 'rename key "{n:int}.{w}" -> "{2*n}.{w}"')["model"]) == 5


def test_refusals():
    def only_b(model):
        return torch.optim.Adam(model.b.parameters())

    def reordered(model):
        names = ["embed.weight", "b.weight", "b.bias", "a.weight", "a.bias"]
        return torch.optim.Adam([(name, model.get_parameter(name)) for name in names])

    def backwards(model):
        return torch.optim.Adam(list(model.parameters())[::-1])

    def apart(model):
        return torch.optim.Adam([{"params": [model.qk]}, {"params": [model.mix]}])

    def lbfgs(model):
        return torch.optim.LBFGS(model.parameters(), max_iter=2)

    def factored(model):
        return torch.optim.Adafactor(model.parameters())

    for model, make, rule, cause in [
        (chain(), only_b, TURN.format("a.weight"), "the shapes do not tell"),
        (chain(), reordered, 'drop key "a.bias"', "the names that it lists are not in"),
        (Parts(), backwards, TURN.format("mix"), "not in the order and shapes"),
        (Parts(), lbfgs, TURN.format("mix"), "not in the order and shapes"),
        (Parts(), factored, TURN.format("mix"), "has another shape than its parameter"),
        (Parts(), apart, 'concat key "qk", "mix" "a+b d" -> "all"', "not all in one of its groups"),
    ]:
        assert_refused(states(*trained(model, make)[:2]), rule, cause)

    model, optimizer, _ = trained(Parts(), lbfgs)
    assert_refused((model, optimizer), TURN.format("mix"), "one state for all its parameters")
    model, optimizer, _ = trained(Parts(), adam)
    assert_refused((model.state_dict(), optimizer), TURN.format("mix"), "the model is not in the")
    by_address = {id(parameter): state for parameter, state in optimizer.state.items()}
    oldest = (model, {"state": by_address, "param_groups": optimizer.param_groups})
    assert_refused(oldest, TURN.format("mix"), "does not say which parameter it is for")
    saved = {**states(model, optimizer), "ema": Parts().state_dict()}
    assert_refused(saved, 'match state_dict d at "ema"\n' + TURN.format("mix"), "fits several")


def test_module_keys():
    grid = nn.ModuleDict({a: nn.ModuleDict({b: nn.Linear(2, 2) for b in "xy"}) for a in "xy"})
    new = rewritten(grid, 'rename key "{a}.{b}.{w}" -> "{b}.{a}.{w}"')
    assert list(new.state_dict()) == list(grid.state_dict())
    assert all(torch.equal(new[a][b].weight, grid[b][a].weight) for a in "xy" for b in "xy")

    row = nn.ParameterList(torch.randn(2) for _ in range(3))
    new = rewritten(row, 'rename key "{n:int}" -> "{n+1}"').state_dict()
    assert list(new) == ["1", "2", "3"] and all(map(torch.equal, new.values(), row))

    layer = nn.Linear(2, 2)
    shared = nn.Sequential(layer, layer)
    assert_refused(shared, 'rename key "0.bias" -> "0.shift"', "a module that has several names")
    assert_refused(shared, TURN.format("0.weight"), "is tied to")
    new = rewritten(shared, "match module m: torch.nn.Linear\n" + TURN.format("weight"))
    assert new[0] is new[1] and torch.equal(new[0].weight, layer.weight.T)

    nested = nn.Sequential(nn.Sequential(layer))
    assert_refused(nested, "match module m\n" + TURN.format("{p*}.weight"), "a second time")

    layer.register_buffer("cache", torch.ones(2), persistent=False)
    for name in ("cache", "in_features"):
        assert_refused(layer, f'rename key "bias" -> "{name}"', "the name is taken")
    assert_refused(layer, 'rename key "bias" -> "a.bias"', 'the model has no module "a"')
    rule = 'default key "bias" = parameter(full((2,), 1, "f64")) for key "weight"'
    assert rewritten(nn.Linear(2, 2, bias=False), rule).bias.tolist() == [1, 1]

    rnn = nn.RNN(3, 3)
    new = rewritten(rnn, TURN.format("weight_hh_l0"))
    assert new._flat_weights[1] is new.weight_hh_l0
    assert torch.equal(new.weight_hh_l0, rnn.weight_hh_l0.T)
    assert_refused(rnn, 'drop key "bias_hh_l0"', 'the attribute "_flat_weights" refers to')


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
