# Each way in which a safetensors file or an index can be wrong is refused with its cause.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %S/Inputs

import json
import shutil
import subprocess
import sys
from pathlib import Path

from safetensors_file import forge, read

INPUTS = Path(sys.argv[1])


def refused(path, cause):
    run = subprocess.run(["ckpt-opt", path, "-o", "out"], capture_output=True, text=True)
    assert run.returncode == 1 and cause in run.stderr, (cause, run.returncode, run.stderr)
    assert not Path("out").exists()


def entry(name, begin, end, shape="[1]", dtype="F32", more=""):
    return f'"{name}":{{"dtype":"{dtype}","shape":{shape},"data_offsets":[{begin},{end}]{more}}}'


A = entry("a", 0, 4)
for members, size, cause in [
    (A + "," + entry("b", 2, 6), 6, 'the tensors "a" and "b" overlap'),
    (A + "," + entry("b", 8, 12), 12, 'before "b", belong to no tensor'),
    (A + "," + entry("\\u0061", 4, 8), 8, '"a" is listed twice'),
    (A + "," + entry("b", 4, 8), 7, '1 of 2 tensors are lost, from "b" on'),
    (A, 5, "the last 1 bytes"),
    (A + ",", 4, "expected a string"),
    (A + ',"__metadata__":{"k":1}', 4, "__metadata__: expected a string"),
    (entry("a", 0, 8), 8, "tensor<1xf32> needs 4 bytes"),
    (entry("a", 4, 0), 4, "data_offsets are 4 and 0"),
    (entry("a", 0, 0, f"[{2**32},{2**32}]"), 0, "needs"),
    (entry("a", 0, 4, "[-1]"), 4, "natural numbers"),
    (entry("a", 0, 4, "[1.0]"), 4, "natural numbers"),
    (entry("a", 0, 4, "[" * 100_000 + "]" * 100_000), 4, "natural numbers"),
    (entry("a", 0, 3, "[4]", "F6_E2M3"), 3, 'no type for the dtype "F6_E2M3"'),
    (entry("a", 0, 3, "[2,3]", "F4"), 3, "only in pairs"),
    (entry("a", 0, 4, more=',"dtype":"I32"'), 4, '"dtype" is listed twice'),
    (entry("a", 0, 4, more=',"strides":[2]'), 4, 'unknown field "strides"'),
    ('"a":{"dtype":"F32"}', 0, "it needs a dtype, a shape and two data_offsets"),
]:
    forge("bad", "{" + members + "}", size)
    refused("bad", cause)
Path("bad").write_bytes((INPUTS / "dtypes.safetensors").read_bytes()[:100])
refused("bad", "cut short at byte 100, in a safetensors header")

shutil.copytree(INPUTS / "gpt2", "set")
INDEX = Path("set/model.safetensors.index.json")
WEIGHTS = json.loads(INDEX.read_text())["weight_map"]
FIRST, LAST = min(WEIGHTS.values()), max(WEIGHTS.values())
KEY = next(iter(read(Path("set", LAST))[1]))
shutil.copy(Path("set", LAST), "set/twin")
shutil.copy(Path("set", LAST), "outside")
subprocess.run(["ckpt-opt", "outside", "--target=2.13", "--quiet", "-o", "set/zip"], check=True)
for changes, cause in [
    ({KEY: "../outside"}, "not the name of a file beside the index"),
    ({KEY: str(Path("outside").resolve())}, "not the name of a file beside the index"),
    ({KEY: LAST + "\0"}, "not the name of a file beside the index"),
    ({KEY: "gone"}, 'shard "gone": cannot open the file'),
    ({KEY: INDEX.name}, "it is JSON text"),
    ({KEY: FIRST}, f'it holds "{KEY}", which the index puts in "{FIRST}"'),
    ({"extra": FIRST}, f'the index puts "extra" in "{FIRST}", which does not hold it'),
    ({"extra": "twin"}, f'is in "{LAST}" too'),
    ({"extra": "zip"}, "its container is zip"),
]:
    INDEX.write_text(json.dumps({"weight_map": WEIGHTS | changes}))
    refused("set", cause)
INDEX.write_text('{"weight_map": {}}')
refused("set", "lists no tensor")
shutil.copy(INDEX, "set/other.bin.index.json")
refused("set", "several sets of weights")
refused(".", "only in its subfolders")
