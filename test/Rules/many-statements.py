"""Key statements give the same file whether their changes are applied one by one or together.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from rewriting import assert_refused, rewritten
from torch import nn

# Once a pass has tried so many keys, its changes wait and are applied together.
WAIT = 'for _ in range(2000) { optional drop key "absent" }\n'
TRIALS = int(sys.argv[1]) if sys.argv[1:] else 120
torch.manual_seed(0)


def trained(layers, named=False):
    model = nn.Sequential(*layers)
    optimizer = torch.optim.Adam(model.named_parameters() if named else model.parameters())
    for parameter in model.parameters():
        parameter.grad = torch.rand_like(parameter)
    optimizer.step()
    optimizer.zero_grad()
    return model, optimizer


def checkpoints():
    def layers():
        return [nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 8)]

    model, optimizer = trained(layers())
    weights, average = model.state_dict(), [p.detach() / 2 for p in model.parameters()]
    tied = nn.Sequential(*layers(), nn.Linear(6, 8))
    tied[5].weight = tied[4].weight
    named = trained(layers(), named=True)[1]
    return [
        *(weights, model, (model, optimizer), tied, tied.state_dict()),
        {"model": weights, "optimizer": optimizer.state_dict()},
        {"model": weights, "optimizer": named.state_dict()},
        {"model": weights, "ema": {"shadow_params": average}},
        {"model": model, "optimizer": optimizer.state_dict()},
    ]


def draw_statements(rng):
    """Each is about a key that those before it leave, or about each linear layer."""
    keys = [f"{layer}.{name}" for layer in (0, 1, 2, 4) for name in ("weight", "bias")]
    for number in range(rng.randint(2, 6)):
        key = keys.pop(rng.randrange(len(keys)))
        layer, name = key.split(".")
        new, part, elsewhere = f"{key}{number}", f"{key}{number}b", f"{rng.choice('024')}.x{number}"
        statement, results = rng.choice(
            [
                (f'rename key "{key}" -> "{new}"', [new]),
                (f'rename key "{key}" -> "{elsewhere}"', [elsewhere]),
                (f'drop key "{key}"', []),
                (f'reshape key "{key}" "a ... -> ... a"', [key]),
                (f'fill key "{key}" with {number}', [key]),
                (f'cast key "{key}" to "f64"', [key]),
                (f'split key "{key}" "(2 a) ... -> 2 a ..." -> "{new}", "{part}"', [new, part]),
                (f'default key "{new}" = value for key "{key}"', [key, new]),
                (
                    f"up {{ optional match module m: torch.nn.Linear where has m.{name}\n"
                    f'reshape key "{name}" "a ... -> ... a"\n'
                    f"set m.rows{layer} = shape(m.{name})[0] }}",
                    [key],
                ),
                (
                    f'up {{ optional match state_dict d\nfill key "{key}" with 7\n'
                    f'if has d["{key}"] {{ set d.seen = elements(d["{key}"])[0] }} }}',
                    [key],
                ),
            ]
        )
        keys += results
        yield f"up {{ {statement} }}"


def outcome(source, statements):
    rules = source.with_name("p.rules")
    rules.write_text(f"pass p {{\n{statements}\n}}")
    done = subprocess.run(["ckpt-opt", source, f"--rules={rules}", "-o", "-"], capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout if done.returncode == 0 else None


def test_drawn_statements():
    rng, converted = random.Random(0), 0
    with tempfile.TemporaryDirectory() as folder:
        sources = []
        for number, value in enumerate(checkpoints()):
            sources.append(Path(folder, f"{number}.pth"))
            torch.save(value, sources[-1])
        for trial in range(TRIALS):
            source, statements = sources[trial % len(sources)], "\n".join(draw_statements(rng))
            wanted = outcome(source, statements)
            assert outcome(source, WAIT + statements) == wanted, (source.name, statements)
            converted += wanted is not None
    assert converted > TRIALS / 3, converted


def test_a_statement_for_each_key():
    model, optimizer = trained(nn.Linear(2, 3) for _ in range(150))
    weights = model.state_dict()
    statements = "".join(
        f'rename key "{n}.weight" -> "h.{n}.weight"\nrename key "{n}.bias" -> "h.{n}.bias"\n'
        f'reshape key "h.{n}.weight" "a b -> b a"\n'
        for n in range(len(model))
    )
    new, state = rewritten((weights, optimizer.state_dict()), statements)
    assert list(new) == ["h." + key for key in weights]
    assert all(new._metadata[f"h.{n}"] == weights._metadata[str(n)] for n in range(len(model)))
    for number, (key, parameter) in enumerate(model.named_parameters()):
        assert torch.equal(new["h." + key], parameter.t())
        moment = optimizer.state[parameter]["exp_avg"]
        assert torch.equal(state["state"][number]["exp_avg"], moment.t())


def test_refusals():
    model, optimizer = trained(nn.Linear(2, 2) for _ in range(8))
    weights, turn = model.state_dict(), 'reshape key "{}" "a b -> b a"\n'
    clash = 'rename key "0.bias" -> "x"\nrename key "1.bias" -> "x"'
    assert_refused(weights, WAIT + clash, 'would both become "x"')
    tied = {**weights, "head": weights["0.weight"]}
    assert_refused(tied, WAIT + turn.format("head") + turn.format("0.weight"), "is tied to")
    both = weights, copy_of(weights), optimizer.state_dict()
    assert_refused(both, WAIT + "match state_dict d\n" + turn.format("0.weight"), "fits several")
    averaged = {"model": weights, "shadow_params": copy_of(weights)}
    statements = WAIT + "match state_dict d\n" + turn.format("0.weight")
    assert_refused(averaged, statements, "the rule does not match it there")


def copy_of(weights):
    return {key: tensor.clone() for key, tensor in weights.items()}


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
