# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %fixtures
"""What ckpt-info says of real files' writers is true, and its commands run in a shell."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

FIXTURES = Path(sys.argv[1])
FULL_NAMES = {"0.2-py2": "0.2.0", "0.3": "0.3.1", "0.4": "0.4.1"}


def info(*words):
    return subprocess.run(["ckpt-info", *words], check=True, stdout=subprocess.PIPE).stdout


for folder in FIXTURES.iterdir():
    paths = sorted(folder.glob("*.pth"))[::4]
    for file in json.loads(info("--json", *paths))["files"]:
        series = FULL_NAMES.get(folder.name, folder.name) + "."
        writers = [r for r in file["written_by"]["releases"] if (r + ".").startswith(series)]
        assert writers, (file["path"], file["written_by"])
        assert file["written_by"]["python"] == (2 if "py2" in folder.name else 3)

for name in ("a b.pth", "it's $(x) `y`;*.pt", "-rf", "@list", "ré\x1b[2J\n%s\\.pth", "\udcff\n"):
    shutil.copy(FIXTURES / "0.3" / "module.BatchNorm1d.pth", name)
    shown = info("./" + name).decode()
    assert "\x1b" not in shown
    command = shown.split("\n  fix", 1)[1].strip()
    assert command == json.loads(info("--json", "./" + name))["files"][0]["fix"]
    subprocess.run(["bash", "-c", command], check=True)
    os.remove(name)
    (output,) = os.listdir()
    assert json.loads(info("--json", "./" + output))["files"][0]["timeline"][-1]["works"]
    os.remove(output)
