# REQUIRES: torch-1.9, torch-2.13, aten
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} -W ignore %s %S/Inputs %{torch-1.9}
"""The other programs and the Python package know of packages, and of exported programs."""

import importlib
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import ckpt_opt
import torch

inputs, old_python = Path(sys.argv[1]), sys.argv[2]
sys.path[:0] = ["", str(inputs)]
programs = importlib.import_module("programs")


def run(*words, status=0):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if "--json" in words else done.stdout + done.stderr


# The fix of ckpt-info, compared with the archive in a release that still loads it.
torch.save(torch.rand(3, 2), "x.pth")
for release in ("1.0", "1.1", "1.2", "1.3", "1.9"):
    shutil.copy(inputs / f"{release}.pt", "net.pt")
    fix = json.loads(run("ckpt-info", "net.pt", "--target=2.16", "--json", status=1))["files"][0][
        "fix"
    ]
    assert fix == "ckpt-opt net.pt --emit=python --target=torch-2.16.0 -o net_model", fix
    run(*shlex.split(fix))
    compare = [
        "ckpt-verify",
        "net.pt",
        "net_model",
        f"--env-a={old_python}",
        f"--env-b={sys.executable}",
    ]
    assert "1 of 1" in run(*compare, "--input=x.pth")
    shutil.move("net_model", f"from-{release}")
shutil.move("from-1.9", "net_model")
weights = torch.load("net_model/weights.pt")
torch.save(weights | {"gain": torch.nn.Parameter(weights["gain"] + 1)}, "net_model/weights.pt")
assert "other numbers" in run(*compare, "--input=x.pth", status=1)
assert "--env-a" in run("ckpt-verify", "net.pt", "net_model", status=2)

x = torch.load("x.pth")
model = ckpt_opt.load("net.pt", weights_only=False)
assert not isinstance(model, torch.jit.ScriptModule)
torch.testing.assert_close(model(x), torch.jit.load("net.pt")(x))
try:
    ckpt_opt.load("net.pt")
    raise AssertionError("code was loaded under weights_only")
except ckpt_opt.Refusal as refusal:
    assert "weights_only=False" in str(refusal)

# What is not in the state dict moves with the module, and a dtype is taken as the archive takes it.
frozen = ckpt_opt.load(inputs / "cases/cnn_frozen.2.13.pt", weights_only=False)
assert frozen.to("meta")(torch.empty(1, 3, 8, 8, device="meta")).is_meta
torch.jit.script(programs.Arguments()).save("arguments.pt")
given = (x[0], 2, torch.float64)
got, expected = (
    load("arguments.pt")(*given)
    for load in (lambda path: ckpt_opt.load(path, False), torch.jit.load)
)
assert got[0].dtype == expected[0].dtype and got[1].equal(expected[1]) and got[2:] == expected[2:]

# The weights of a quantized archive load into the quantized model that it was scripted from.
torch.backends.quantized.engine = "fbgemm"
image = programs.wave(2, 4, 6, 6)
archive = programs.quantized(programs.Static())
archive.save("static.pt")
run("ckpt-opt", "static.pt", "--pass=state-dict", "-o", "static.pth")
fresh = programs.Static().eval()
fresh.qconfig = torch.quantization.default_qconfig
fresh = torch.quantization.convert(torch.quantization.prepare(fresh))
fresh.load_state_dict(torch.load("static.pth"))
assert fresh(image).equal(archive(image))
run("ckpt-opt", inputs / "cases/quantized_dynamic.1.9.pt", "--pass=state-dict", "-o", "dynamic.pth")
fresh = torch.quantization.quantize_dynamic(
    torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 2))
)
fresh.load_state_dict(torch.load("dynamic.pth"))
rows = programs.wave(3, 8)
assert fresh(rows).equal(torch.jit.load(inputs / "cases/quantized_dynamic.1.9.pt")(rows))

# Freezing keeps the names of what it is told to preserve.
whole = torch.jit.script(torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)).eval())
torch.jit.freeze(whole, preserved_attrs=["0.weight"]).save("frozen.pt")
assert "constants of the code" in run(
    "ckpt-opt", "frozen.pt", "--pass=state-dict", "-o", "frozen.pth"
)
assert torch.load("frozen.pth")["0.weight"].equal(whole.state_dict()["0.weight"])

for program in (inputs / "exported").glob("*.pt2"):
    run("ckpt-opt", program, "--pass=state-dict", "-o", "exported.pth")
    got, expected = torch.load("exported.pth"), torch.load(program.with_suffix(".pth"))
    assert list(got) == list(expected), program
    torch.testing.assert_close(dict(got), expected, rtol=0, atol=0)
    assert "exported program" in run("ckpt-info", program)
    assert "has no torch.export.load" in run("ckpt-info", program, "--target=1.9", status=1)
    assert "--pass=state-dict" in run("ckpt-opt", program, status=1)

# The last line loads the package, even if its name is a keyword of Python.
said = run("ckpt-opt", "net.pt", "--emit=python", "-o", "class")
subprocess.run([sys.executable, "-c", said.split("load it with: ")[1]], check=True)
