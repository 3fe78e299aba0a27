"""Tensor expressions give what PyTorch gives in float64, rounded once.

REQUIRES: torch-2.13, aten
RUN: %{torch-2.13} %s
"""

import os
import subprocess
import unittest
from pathlib import Path

import torch
from commands import InFolder
from rewriting import assert_refused, rewritten
from torch.nn.functional import pad

torch.manual_seed(0)

# Each is a rule's expression and PyTorch's, over the tensors of `operands`.
EXPRESSIONS = {
    "a + b * 2 - row / 3": "a + b * 2 - row / 3",
    "-a * column + 1": "-a * column + 1",
    "2 / (abs(a) + 1)": "2 / (a.abs() + 1)",
    "sqrt(abs(a)) + exp(b) - log(abs(a) + 1)": "a.abs().sqrt() + b.exp() - (a.abs() + 1).log()",
    "floor(a * 4) + round(b * 4)": "(a * 4).floor() + (b * 4).round()",
    "pow(abs(a), 1.5) + pow(2, b)": "a.abs() ** 1.5 + 2 ** b",
    "minimum(a, b) + maximum(a, 0)": "a.minimum(b) + a.clamp(min=0)",
    "where(a > b, a, row)": "torch.where(a > b, a, row)",
    "where(eq(n, 3), 1.0, a) + where(a <= 0, b, 0)": "torch.where(n == 3, 1, a) + (a <= 0) * b",
    "a @ transpose(b, 0, 1)": "a @ b.T",
    "a @ row": "a @ row",
    "reshape(column, (-1,)) @ a": "column.flatten() @ a",
    "a + column @ reshape(row, (1, -1))": "a + column * row",
    "sum(a * a)": "(a * a).sum()",
    "sum(a, 0)": "a.sum(0)",
    "sum([a, b, a])": "a + b + a",
    "a - mean(a, -1, true)": "a - a.mean(-1, True)",
    "a / norm(a, [0], true)": "a / a.norm(dim=0, keepdim=True)",
    "norm(stack([a, b], 1), [0, 2])": "torch.stack([a, b], 1).norm(dim=[0, 2])",
    "amax(a, 1) - amin(b, 1)": "a.amax(1) - b.amin(1)",
    "repeat(a, (2, 3))": "a.repeat(2, 3)",
    "repeat_interleave(a, 3, 1) * 2": "a.repeat_interleave(3, 1) * 2",
    "pad(a, (1, 2, 0, 3), 0.5)": "pad(a, (1, 2, 0, 3), value=0.5)",
    "narrow(concat([a, b], -1), 1, 2, 4) + 1": "torch.cat([a, b], -1)[:, 2:6] + 1",
    'rearrange(stack([a, b], 0), "s o i -> i (o s)")': "torch.stack([a.T, b.T], 2).flatten(1)",
    "lookup(row, bitwise_and(n, 3))": "row[n & 3]",
    "bitwise_or(bitwise_right_shift(n, 4), 2) * 1.0": "(n >> 4 | 2) * 1.0",
    "bitwise_xor(bitwise_left_shift(n, 1), 9) / 4": "(n << 1 ^ 9) / 4",
    'reinterpret(cast(n, "u8"), "i8") * 0.5': "n.byte().view(torch.int8) * 0.5",
}


def operands(rows, columns, dtype):
    """`b` is not contiguous."""
    floats = {
        "a": torch.randn(rows, columns),
        "b": torch.randn(columns, rows).T,
        "row": torch.randn(columns),
        "column": torch.randn(rows, 1),
    }
    numbers = torch.randint(256, (rows, columns))
    return {**{name: each.to(dtype) for name, each in floats.items()}, "n": numbers}


def statements(names):
    lets = "".join(f"let {name} = d.{name}\n" for name in names)
    keys = (f'default key "r{i}" = {text} for key "a"\n' for i, text in enumerate(EXPRESSIONS))
    return "match state_dict d\n" + lets + "".join(keys)


class Expressions(InFolder):
    def test_against_pytorch(self):
        for rows, columns in ((3, 5), (700, 811)):
            for dtype in (torch.float32, torch.float64, torch.bfloat16, torch.float16):
                given = operands(rows, columns, dtype)
                if dtype == torch.float16:
                    given["a"] /= 8
                result = rewritten(given, statements(given), "--verify")
                wide = {k: t.double() if k != "n" else t for k, t in given.items()}
                for index, (text, python) in enumerate(EXPRESSIONS.items()):
                    wanted = eval(python, {"torch": torch, "pad": pad}, wide).double()
                    share = 1e-12 if dtype == torch.float64 else 2e-6
                    with self.subTest(text, dtype=dtype, rows=rows):
                        self.assertEqual(result[f"r{index}"].dtype, dtype)
                        torch.testing.assert_close(
                            result[f"r{index}"].double(),
                            wanted,
                            rtol=torch.finfo(dtype).eps / 2,
                            atol=share * wanted.abs().max().item(),
                        )

    def test_the_bytes_do_not_depend_on_the_threads(self):
        given = operands(1500, 1100, torch.float32)
        torch.save(given, "in.pth")
        command = ["ckpt-opt", "in.pth", self.rules(statements(given)), "-o", "-"]
        one = {min(os.sched_getaffinity(0))}
        alone = subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, one))
        self.assertTrue(alone == subprocess.check_output(command))

    def test_every_float8_is_widened(self):
        for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"):
            codes = torch.arange(256, dtype=torch.uint8).view(getattr(torch, f"float8_{name}"))
            finite = codes[codes.float().isfinite()]
            given = {"all": codes.repeat(16), "finite": finite.repeat(16)}
            result = rewritten(given, 'compute key "{k}" = cast(value * 1, "f32")')
            for key, tensor in given.items():
                torch.testing.assert_close(
                    result[key], tensor.float(), rtol=0, atol=0, equal_nan=True
                )

    def test_the_text_form_keeps_expressions(self):
        given = operands(4, 6, torch.bfloat16)
        torch.save(given, "in.pth")
        rules = self.rules(statements(given))
        self.succeeds(f"in.pth {rules} -o direct.pth")
        text = subprocess.check_output(["ckpt-opt", "in.pth", rules, "--quiet"])
        Path("printed.ckir").write_bytes(text)
        self.succeeds("printed.ckir -o through.pth")
        torch.testing.assert_close(
            torch.load("through.pth"), torch.load("direct.pth"), rtol=0, atol=0
        )

    def test_refusals(self):
        given = {
            "w": torch.full((2, 3), 300.0).half(),
            "v": torch.zeros(2),
            "n": torch.tensor([100]).char(),
        }
        for statement, cause in {
            '"w" = value + key("v")': "the shapes (2, 3) and (2,) do not broadcast",
            '"w" = value @ value': "share an axis",
            '"w" = value * value': "beyond the range of float16",
            '"n" = value * 2': "int8",
            '"v" = 1 / value': "beyond the range of float32",
            '"v" = sqrt(value - 1)': "no number",
            '"w" = bitwise_and(value, 1)': "it takes integers",
            '"w" = value * key("missing")': "None",
            '"w" = sum(value, 2)': "no dimension 2",
            '"v" = lookup(value, key("n"))': "the index 100, for a table of 2 rows",
            '"v" = value * reshape(value, (2, 1))': "the result has the shape (2, 2)",
        }.items():
            with self.subTest(statement):
                assert_refused(given, f"compute key {statement}", cause)

    def test_an_infinity_of_the_input_passes(self):
        mask = torch.tensor([0, -torch.inf])
        self.assertTrue(rewritten({"m": mask}, 'compute key "m" = value * 2')["m"].equal(mask))

    def test_new_words_are_still_names(self):
        Path("p.rules").write_text("""
            def norm(over) = over + 1
            def cast(beside, compute) = beside * compute
            pass average(error: int = 3) { match dict d  set d.x = cast(norm(error), 2) }""")
        torch.save({"x": 0}, "in.pth")
        self.succeeds("in.pth --rules=p.rules --pass=average -o out.pth")
        self.assertEqual(torch.load("out.pth"), {"x": 8})


unittest.main()
