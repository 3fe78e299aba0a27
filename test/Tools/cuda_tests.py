"""Tests ckpt-verify on a GPU: python3 test/Tools/cuda_tests.py

It needs this interpreter's PyTorch, a compiler and CMake, with which it builds ckpt-aten. The other
programs come from --programs or from the path; they need only glibc, so they can be built
elsewhere. `--device=cpu` runs the same tests without a GPU.
"""

import argparse
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import torch
from on_device.case import OPTIONS, ROOT
from on_device.engine import EngineTests  # noqa: F401 (unittest finds the classes here)
from on_device.quantized import QuantizedTests  # noqa: F401
from on_device.training import TrainingTests  # noqa: F401
from on_device.verdicts import ProgramTests  # noqa: F401

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--programs", type=Path, default=ROOT / "build", help="a build folder")
    parser.add_argument("--megabytes", type=int, default=4096, help="of the file that is timed")
    _, rest = parser.parse_known_args(namespace=OPTIONS)
    if OPTIONS.device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU; --device=cpu runs the same tests without one")
    folders = [OPTIONS.programs.resolve() / name for name in ("bin", "test")]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    for program in ("ckpt-opt", "ckpt-verify", "evaluate"):
        if not shutil.which(program):
            sys.exit(f"there is no {program}; give --programs a copy of the folder build")
    if not os.environ.get("CKPT_ATEN"):
        build = [sys.executable, ROOT / "tools" / "ckpt-aten" / "build.py"]
        os.environ["CKPT_ATEN"] = subprocess.check_output(build, text=True).strip()
    unittest.main(argv=[sys.argv[0], *rest], verbosity=2)
