"""Builds ckpt-aten against this interpreter's PyTorch, and prints the program's path.

It needs a C++20 compiler and CMake. The build is cached for each installation of PyTorch.
"""

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
# An installed copy has Wire.h beside it; in the source tree it belongs to lib/Aten.
WIRE = "Wire.h" if (SOURCES / "Wire.h").exists() else "../../lib/Aten/Wire.h"
BUILT_FROM = ("CMakeLists.txt", "main.cpp", "Allowance.h", WIRE)


def cached_path(package: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(package))
    for path in [package / "version.py", *(SOURCES / name for name in BUILT_FROM)]:
        digest.update(path.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("CKPT_OPT_CACHE") or home / "ckpt-opt")
    return cache / f"aten-{digest.hexdigest()[:12]}" / "ckpt-aten"


def build(program: Path) -> None:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    cmake = shutil.which("cmake", path=path)
    if cmake is None:
        sys.exit(f"linking PyTorch needs CMake; run: {sys.executable} -m pip install cmake")
    if not any(map(shutil.which, [os.environ.get("CXX", "c++"), "g++", "clang++"])):
        sys.exit("linking PyTorch needs a C++ compiler; run, say: apt install g++ make")
    log = program.with_name("build.log")
    with tempfile.TemporaryDirectory(dir=program.parent) as folder, log.open("w") as output:
        for step in (
            ["-S", str(SOURCES), "-B", folder, f"-DTORCH_PYTHON={sys.executable}"],
            ["--build", folder],
        ):
            if subprocess.run([cmake, *step], stdout=output, stderr=output).returncode:
                sys.exit(f"ckpt-aten did not build against this PyTorch; see {log}")
        Path(folder, program.name).replace(program)


def main() -> None:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        sys.exit(f"verifying needs PyTorch; run: {sys.executable} -m pip install torch")
    program = cached_path(Path(torch.origin).parent)
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        with program.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                build(program)
    print(program)


if __name__ == "__main__":
    main()
