"""Runs clang-tidy on each of our sources, except those that have passed exactly as they are now."""

import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(sys.argv[1])
TOOLCHAIN = Path((BUILD / "toolchain").read_text().strip())
PASSED = TOOLCHAIN.parent / "tidy"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def inputs_by_source() -> dict[Path, list[Path]]:
    """What the compiler read for each source, less the toolchain's own headers."""
    inputs = {}
    for record in output_of("ninja", "-C", str(BUILD), "-t", "deps").strip().split("\n\n"):
        paths = [(BUILD / line.strip()).resolve() for line in record.splitlines()[1:]]
        if paths:
            inputs[paths[0]] = sorted(p for p in paths if p.is_relative_to(Path.cwd()))
    return inputs


def check(source: str, inputs: list[Path]) -> bool:
    digest = hashlib.sha256(TOOLCHAIN.name.encode())
    for path in [Path(".clang-tidy"), *inputs]:
        digest.update(path.read_bytes())
    stamp = PASSED / digest.hexdigest()
    if not stamp.exists():
        headers = f"--extra-arg=-isystem{TOOLCHAIN}/include"
        command = ["clang-tidy", "--quiet", "-p", str(BUILD), headers, source]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            print(done.stdout + done.stderr, flush=True)
            return False
        stamp.touch()
    return True


def main() -> int:
    PASSED.mkdir(exist_ok=True)
    inputs = inputs_by_source()
    sources = output_of("git", "ls-files", "*.cpp").split()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda name: check(name, inputs[Path(name).resolve()]), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
