# REQUIRES: torch-2.13
# RUN: %{torch-2.13} -W ignore %s %S/Inputs %t
"""--pass=state-dict gives what the state_dict() of the loaded module gives."""

import pathlib
import subprocess
import sys

import torch
from torch import nn

inputs, source, output = pathlib.Path(sys.argv[1]), sys.argv[2] + ".pt", sys.argv[2] + ".pth"
State = dict[str, torch.Tensor]


def convert(path: object, *flags: str) -> subprocess.CompletedProcess[str]:
    command = ["ckpt-opt", str(path), *flags, "-o", output]
    return subprocess.run(command, capture_output=True, text=True)


def extracts(path: object, expected: State, *flags: str) -> tuple[State, str]:
    done = convert(path, "--pass=state-dict", *flags)
    assert done.returncode == 0, done.stderr
    got = torch.load(output, weights_only=True)
    assert list(got) == list(expected), (path, list(got), list(expected))
    for key, tensor in expected.items():
        assert got[key].dtype == tensor.dtype and got[key].equal(tensor), (path, key)
    assert not any(tensor.requires_grad for tensor in got.values())
    return got, done.stderr


def refuses(module: torch.jit.ScriptModule, message: str) -> None:
    module.save(source)
    done = convert(source, "--pass=state-dict")
    assert done.returncode == 1 and message in done.stderr, done.stderr


for archive in inputs.glob("*.pt"):
    for flags in [], ["--target=1.1"], ["--target=2.13", "--weights-only"]:
        extracts(archive, torch.load(archive.with_suffix(".pth")), *flags)


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(5, 2)
        self.rnn = nn.LSTM(2, 2, bidirectional=True)
        self.heads = nn.ModuleDict({"a b": nn.Linear(2, 5), "é": nn.Linear(2, 5, bias=False)})
        self.heads["é"].weight = self.embed.weight
        self.again = self.embed
        self.gains = nn.ParameterList([torch.rand(1), torch.rand(2, dtype=torch.bfloat16)])
        self.register_buffer("mask", torch.ones(0, 3, dtype=torch.bool))
        self.register_buffer("codes", torch.quantize_per_tensor(torch.rand(3), 0.1, 2, torch.qint8))

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        return self.rnn(self.embed(words))[0]


tagger = Tagger()
for module in torch.jit.script(tagger), torch.jit.trace(tagger, torch.tensor([[1]])):
    module.save(source, _extra_files={"labels.txt": "noun"})
    got, log = extracts(source, torch.jit.load(source).state_dict())
    assert got["embed.weight"].data_ptr() == got["heads.é.weight"].data_ptr()
    assert 'the extra files are left out: "labels.txt"' in log and "neither" not in log, log
    Tagger().load_state_dict(got)

linear = torch.jit.script(nn.Sequential(nn.Linear(2, 2)).eval())
linear._save_for_lite_interpreter(source)
extracts(source, linear.state_dict())
assert "this is a mobile archive" in convert(source, "--target=2.13").stderr
linear._save_for_lite_interpreter(source, _use_flatbuffer=True)
assert "this is a mobile flatbuffer" in convert(source, "--pass=state-dict").stderr


class Doubled(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("value", torch.ones(1))

    @torch.jit.export
    def __getstate__(self) -> dict[str, torch.Tensor]:
        return {"value": self.value / 2}

    @torch.jit.export
    def __setstate__(self, state: dict[str, torch.Tensor]) -> None:
        self.value = state["value"] * 2
        self.training = False


sparse = nn.Identity()
sparse.register_buffer("edges", torch.eye(2).to_sparse())
refuses(torch.jit.script(sparse), '"edges": a tensor made by torch._utils._rebuild_sparse_tensor')
refuses(torch.jit.script(nn.ModuleList([Doubled()])), '"0" is restored by its own __setstate__')
refuses(torch.jit.freeze(linear), "its tensors are constants of the code")
refuses(torch.jit.script(torch.ao.nn.quantized.dynamic.LSTM(2, 2)), "and have no keys")
