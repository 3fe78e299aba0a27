"""Modules that use what the language offers, each with the calls that try it."""

import collections
import enum
import math
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# By name: a function that makes the module, its calls, and the first release that scripts it.
PROGRAMS = {}


def program(*calls, since="1.6", make=torch.jit.script):
    """A call is the arguments of `forward`, or a method's name and its arguments."""

    def register(module):
        PROGRAMS[module.__name__] = (lambda: make(module()), calls, since)
        return module

    return register


def wave(*shape):
    return torch.arange(float(torch.Size(shape).numel())).mul(1.7).sin().view(shape)


@torch.jit.interface
class Step(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


@program((wave(2, 3), 1, "b"), (wave(2, 3), 0, "a"), since="1.9")
class Interfaces(nn.Module):
    step: Step

    def __init__(self):
        super().__init__()
        self.step = nn.Linear(3, 3)
        self.steps = nn.ModuleList([nn.Tanh(), nn.Linear(3, 3)])
        self.named = nn.ModuleDict({"a": nn.ReLU(), "b": nn.Sigmoid()})

    def forward(self, x, at: int, key: str):
        chosen: Step = self.steps[at]
        other: Step = self.named[key]
        return other.forward(chosen.forward(self.step.forward(x)))


def doubled(module, input: Tuple[Tensor]) -> Tuple[Tensor]:
    return (input[0] * 2,)


def shifted(module, input: Tuple[Tensor], output: Tensor) -> Tensor:
    return output + input[0]


@program((wave(2, 3),), since="1.9")
class Hooks(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(3, 3)
        self.inner.register_forward_pre_hook(doubled)
        self.inner.register_forward_hook(shifted)
        self.register_forward_hook(shifted)

    def forward(self, x):
        return self.inner(x)


@program((wave(3),), (wave(3),))
class SavedState(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = wave(3)
        self.count = 3

    @torch.jit.export
    def __getstate__(self):
        return (self.scale * 2, self.count, self.training)

    @torch.jit.export
    def __setstate__(self, state: Tuple[Tensor, int, bool]):
        self.scale = state[0] + 1
        self.count = state[1]
        self.training = state[2]

    def forward(self, x):
        self.count += 1
        return x * self.scale + self.count


class Span(NamedTuple):
    low: Tensor
    size: int


@torch.jit.script
class Counter:
    def __init__(self, start: Tensor):
        self.total = start
        self.seen = torch.jit.annotate(List[int], [])

    def __len__(self):
        return len(self.seen)

    def add(self, x: Tensor):
        self.total = self.total + x
        self.seen.append(x.numel())


@program((wave(3),), (wave(3),), since="1.9")
class Holdings(nn.Module):
    counters: List[Counter]
    table: Dict[str, Tensor]
    span: Span

    def __init__(self):
        super().__init__()
        self.counter = Counter(wave(3))
        self.counters = [Counter(wave(1)), Counter(wave(3))]
        self.table = {"größe": wave(3), 'a"\n\\b': wave(1)}
        self.words = {str(n): n for n in range(500)}
        self.span = Span(wave(3), 5)
        self.limits = (math.inf, -math.inf, -0.0, 1e-300, -(2**63))

    def forward(self, x):
        self.counter.add(x)
        for each in self.counters:
            each.add(self.counter.total)
        found = self.table["größe"] * self.words["417"] + self.table['a"\n\\b']
        return (
            found + self.counters[1].total,
            len(self.counter),
            self.span.low * self.span.size,
            self.limits,
        )


class Mode(enum.Enum):
    UP = "up"
    DOWN = "down"


@program((wave(2), 2, 7), (wave(2), 1.5, 6), since="1.9")
class Arguments(nn.Module):
    def __init__(self):
        super().__init__()
        self.mode = Mode.DOWN

    def forward(self, x, scale: float, kind: torch.dtype, dims: Tuple[int] = (0,)):
        if kind == torch.float64:
            x = -x
        return (
            torch.ones(2, dtype=torch.int64) * scale,
            x.to(kind).sum(dims),
            x.dtype,
            self.mode.value,
        )


@program((7, -2, 0.1), (-7, 3, -2.5), (1, 5, 1.0))
class Numbers(nn.Module):
    def forward(self, a: int, b: int, f: float):
        whole = [a // b, a % b, a << 2, a ^ b, max(a, b), int(f), math.floor(f), abs(a)]
        real = [1.0 // f, f % 0.3, a / b, round(f), a**2, float(max(a, f)), math.exp(f)]
        return whole, real, divmod(a, b), "{} {} {}".format(f, real[0], [a, b]), str(f)


@program(("Größe  a,b",), (" ab",))
class Texts(nn.Module):
    def forward(self, text: str):
        parts = text.split(" ")
        return len(text), text.upper(), parts, text.strip(), text[:2], text.find("a"), "{x}" + text


@program((wave(4, 3), torch.tensor(1), torch.tensor([2, 0])))
class Indexes(nn.Module):
    def forward(self, x, one, some):
        x = x.clone()
        row = x[one]
        row += 1
        x[some] = x[some] * 2
        x[:, some] = 0.5
        x[1:, 0] -= 1
        shape = x.shape
        sizes = list(x.size())
        sizes.append(1)
        pieces = x.split(2)
        return x, row, shape, sizes, pieces, x[..., 1:], x[None, ::2], x.max(1), x.unbind(1)[-1]


@program((wave(5),), (wave(2),), since="1.9")
class Flow(nn.Module):
    def forward(self, x):
        a, b = x, x * 2
        total: List[float] = []
        for i in range(1, x.size(0), 2):
            a, b = b, a + i
            if i > 2:
                continue
            total.append(float(a.sum()))
        with torch.no_grad():
            for n, row in enumerate(x):
                if n == 3:
                    return a, total
                b = b + row
        while bool(b.abs().sum() > 1):
            b = b / 2
        return b, total


@program((wave(3),))
class Order(nn.Module):
    def forward(self, x):
        x = x.clone()
        before = x + 1
        same = 1 - x * x.add_(1) - x
        return before * x.mul_(2), same, torch.rsub(x + 1, x.add_(1))


@program((wave(2), [1, 2]), (wave(2), 3), (wave(2), "a"), (wave(2), True), since="1.9")
class Anything(nn.Module):
    def forward(self, x, value: Any) -> Optional[Tensor]:
        if torch.jit.isinstance(value, List[int]):
            return x * len(value)
        if isinstance(value, int):
            return x + value
        return None


@program((wave(2, 3), 2, wave(1), 1.0))
class Names(nn.Module):
    def __init__(self):
        super().__init__()
        self.parts = nn.Sequential(
            collections.OrderedDict([("from", nn.Tanh()), ("a b", nn.ReLU())])
        )
        self.weights = 3

    def forward(self, nn, len: int, F, l: float):  # noqa: E741
        float_ = self.parts(nn).size(0) + nn.shape[len - 1]
        return nn.relu() * float_ * l + F + self.weights, [n for n in range(len)]


@program((wave(3), torch.tensor([-7, 7, -1])))
class Rounding(nn.Module):
    def forward(self, x, whole):
        return torch.floor_divide(whole, 2), torch.floor_divide(x * 3, 0.7), whole % 3


@program(([], [3, 1, 2]))
class Lists(nn.Module):
    def forward(self, none: List[int], some: List[int]):
        return torch.tensor(none), some[:2], some[1:], sorted(some), some + none, some.index(2)


def traced(module):
    return torch.jit.trace(module, wave(2, 4, 6, 6))


@program((wave(3, 4, 6, 6),), make=lambda module: traced(module.eval()))
class Traced(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.ConvTranspose2d(4, 4, 2, stride=2)
        self.norm = nn.GroupNorm(2, 4)
        self.twice = nn.Conv2d(4, 4, 3, padding=1)
        self.drop = nn.Dropout()

    def forward(self, x):
        x = self.twice(self.drop(self.twice(self.norm(self.up(x))))) * wave(12)
        x = F.interpolate(x, scale_factor=0.5, mode="bilinear", align_corners=False)
        return x.view(x.size(0), x.size(1) * x.size(2), -1) / math.sqrt(2)


def quantized(module):
    module.eval().qconfig = torch.quantization.default_qconfig
    prepared = torch.quantization.prepare(module)
    prepared(wave(2, 4, 6, 6))
    return torch.jit.script(torch.quantization.convert(prepared))


@program((wave(2, 4, 6, 6),), make=quantized, since="1.9")
class Static(nn.Module):
    def __init__(self):
        super().__init__()
        self.enter, self.leave = torch.quantization.QuantStub(), torch.quantization.DeQuantStub()
        self.conv = nn.Conv2d(4, 4, (3, 1), padding=(1, 0))
        self.sum = nn.quantized.FloatFunctional()
        self.head = nn.Linear(6, 2)

    def forward(self, x):
        x = self.enter(x)
        return self.leave(self.head(self.sum.add(x, self.conv(x))))


@program((wave(2, 4, 6, 6),), make=lambda module: torch.jit.freeze(quantized(module)), since="1.9")
class FrozenStatic(Static):
    pass


def dynamic(module):
    return torch.jit.script(torch.quantization.quantize_dynamic(module.eval()))


@program((wave(5, 2, 4),), make=dynamic, since="1.9")
class Dynamic(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.LSTM(4, 3)
        self.head = nn.Linear(3, 2)

    def forward(self, x):
        return self.head(self.rnn(x)[0])
