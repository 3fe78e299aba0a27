# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} -W ignore %s %S/Inputs/cases
"""Nothing in an archive becomes code, an import or a path, and what has no translation is named."""

import ast
import importlib
import itertools
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import torch

sys.path.insert(0, "")
numbers = itertools.count()
HEAD = "class Net(Module):\n  __parameters__ = []\n  __buffers__ = []\n"
FORWARD = "  def forward(self: __torch__.Net,\n    x: Tensor) -> Any:\n"


def text(value):
    return b"X" + struct.pack("<I", len(value.encode())) + value.encode()


def convert(records, *options):
    name = f"package{next(numbers)}"
    with zipfile.ZipFile("forged.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        for record, content in records.items():
            archive.writestr(f"a/{record}", content)
    words = ["ckpt-opt", "forged.pt", "--emit=python", "-o", name, *options]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == (not Path(name).exists()), done.stderr
    importlib.invalidate_caches()
    return done.returncode == 0 and name, done.stderr


def forge(*lines, members="", state=b"", rest="", records=None):
    return {
        "version": "3",
        "constants.pkl": b"\x80\x02).",
        "data.pkl": b"\x80\x02c__torch__\nNet\n)\x81}(" + state + b"ub.",
        "code/__torch__.py": HEAD
        + members
        + FORWARD
        + "".join(f"    {each}\n" for each in lines)
        + rest,
        **(records or {}),
    }


def loads(records, *options):
    name, said = convert(records, *options)
    assert name, said
    for file in Path(name).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                module = getattr(node, "module", None) or node.names[0].name
                assert module.split(".")[0] in ("__future__", "pathlib", "typing", "torch"), module
    return importlib.import_module(name).load(), said, Path(name)


def refused(cause, records, *options):
    name, said = convert(records, *options)
    assert not name and cause in said, (cause, said)


# Text stays text.
x, evil = torch.ones(1), '"""\n+__import__("os").abort()+\\"\u202e\x1b'
escaped = "".join(f"\\{byte:03o}" for byte in evil.encode())
assert loads(forge(f'return "{escaped}"'))[0](x) == evil
assert loads(forge('return torch.format("{0.__class__} {}", 3)'))[0](x) == "{0.__class__} 3"
model = loads(
    forge("return x", members=f'  __annotations__["{escaped}"] = str\n', state=text(evil) * 2)
)[0]
assert getattr(model, evil) == evil
records = {"code/__torch__/os.py": "def system(x: Tensor) -> Tensor:\n  return torch.neg(x)\n"}
records |= {"extra/../../up.py": "raise SystemExit", "extra/labels.txt": "noun"}
model, _, folder = loads(forge("return __torch__.os.system(x, )", records=records))
assert model(x) == -1 and not Path("up.py").exists()
assert sorted(path.name for path in (folder / "extra").iterdir()) == [
    ".._.._up.py.txt",
    "labels.txt",
]

# A start that torch 1.8 left out.
omitted = forge("return torch.slice([1, 2, 3], 9223372036854775807, 2, 1)")
assert loads(omitted)[0](x) == torch.jit.load("forged.pt")(x) == [1, 2]

# No claim about a type opens a way to Python's own objects.
gadget = "class Gadget:\n  __class__ : Any\n"
gadget += "  def numpy(self: __torch__.Gadget) -> Any:\n    return None\n"
model = loads(forge("return (unchecked_cast(__torch__.Gadget, x)).numpy()", rest=gadget))[0]
try:
    model(x)
    raise AssertionError("the tensor passed for a Gadget")
except TypeError:
    pass
refused("must be", forge("y : __torch__.Gadget = x", "return (y).numpy()", rest=gadget))
refused(
    'called "__class__"', forge("return unchecked_cast(__torch__.Gadget, x).__class__", rest=gadget)
)
refused("has no method", forge("return (x).numpy()"))
refused("has no attribute", forge("return x.__class__"))
refused('the function "eval"', forge('return eval("1")'))
refused("cannot be called from Python", forge('return ops.load_library.__call__("a.so")'))
refused("no known release has", forge('return torch.load("a")'))
refused(
    "not",
    forge(
        "return x",
        members="  held : __torch__.Gadget\n",
        state=text("held") + text("a"),
        rest=gadget,
    ),
)
refused(
    "cannot be called",
    forge("return x", rest="  def __getattr__(self: __torch__.Net) -> int:\n    return 1\n"),
)

# Files and other libraries are pointed out, and the place of a refusal is given.
assert "aten::save writes a file" in loads(forge('torch.save(x, "x.pt")', "return x"))[1]
assert "mine::fast is not torch's own" in loads(forge("return ops.mine.fast(x)"))[1]
refused(
    'record "code/__torch__.py": line 7: torch 2.16.0 lacks the operator aten::lstsq',
    forge("y = x", "a, b = torch.lstsq(y, y)", "return a"),
)
refused(
    "torch 1.9.1 lacks the operator aten::rms_norm",
    forge("return torch.rms_norm(x, [1])"),
    "--target=1.9",
)
refused("needs torch 1.6", forge("return x"), "--target=1.4")
refused('line 6: unexpected "$"', forge("return $"))
refused(
    "calls itself",
    forge(
        "return __torch__.f(x, )", rest="def f(x: Tensor) -> Tensor:\n  return __torch__.f(x, )\n"
    ),
)

# Limits.
refused("nested more than", forge("return " + "[" * 100_000))
refused("nested more than", forge("return x" + ".a" * 10_000))
refused("nested more than", forge("return " + "-" * 100_000 + "x"))
refused("nested more than", forge(*(" " * n + "if True:" for n in range(100))))
refused("over the limit", forge("pass" + " " * (16 << 20)))
refused(
    "a type has over",
    forge("y0 = x", *(f"y{n + 1} = (y{n}, y{n})" for n in range(60)), "return y60"),
)

# A layer is real only if its code proves it.
with zipfile.ZipFile(Path(sys.argv[1], "cnn.2.13.pt")) as archive:
    cnn = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
for record, old, new, layer in [
    ("activation.py", b"relu(input, True", b"relu(torch.neg(input), True", 2),
    ("conv/___torch_mangle_33.py", b"bias, [1, 1], [1, 1]", b"bias, [2, 2], [1, 1]", 0),
    ("batchnorm.py", b"bn_training = False", b"bn_training = True", 1),
    ("batchnorm.py", b"tracked, 1)", b"tracked, 2)", 1),
]:
    record = f"code/__torch__/torch/nn/modules/{record}"
    model = loads(cnn | {record: cnn[record].replace(old, new)})[0]
    own = [at for at, each in enumerate(model.features) if "torch.nn" not in type(each).__module__]
    assert own == [layer], (new, own)
    image = torch.rand(2, 3, 16, 16)
    torch.testing.assert_close(model(image), torch.jit.load("forged.pt")(image))
