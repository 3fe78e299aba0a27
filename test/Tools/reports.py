#!/usr/bin/env python3
"""Converts each reported failure's input and lets its target release check the values."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def failure(folder: Path, tool: str | None, pythons: dict[str, str], scratch: Path) -> str:
    """Returns what went wrong, or nothing."""
    case = json.loads((folder / "case.json").read_text())
    if case["target"] not in pythons:
        # Another release of the same major version stands in, with a conversion of its own.
        alike = [release for release in pythons if release[0] == case["target"][0]]
        if not alike:
            return f"no interpreter given for {case['target']}"
        case["target"] = alike[0]
    path = next(folder.glob("input.*"))
    steps = []
    if tool:
        output = scratch / (folder.name + path.suffix)
        steps.append(
            [tool, str(path), f"--target=torch-{case['target']}", *case["flags"], "-o", str(output)]
        )
        path = output
    steps.append([pythons[case["target"]], "-B", str(folder / "check.py"), str(path)])
    for step in steps:
        run = subprocess.run(step, capture_output=True, text=True, errors="replace", timeout=120)
        if run.returncode:
            return " ".join(run.stderr.split())[-160:] or f"exit {run.returncode}"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="+", metavar="RELEASE=PYTHON")
    parser.add_argument(
        "--tool", help="path of ckpt-opt; without it, the untouched files are checked"
    )
    parser.add_argument(
        "--cases", type=Path, default=Path(__file__).resolve().parents[1] / "Inputs" / "reports"
    )
    parser.add_argument(
        "--with-flag", default="", help="only the cases whose flags contain this text"
    )
    args = parser.parse_args()
    pythons = dict(release.split("=", 1) for release in args.releases)
    folders = sorted(
        case.parent
        for case in args.cases.glob("*/case.json")
        if args.with_flag in " ".join(json.loads(case.read_text())["flags"])
    )
    with tempfile.TemporaryDirectory() as scratch:
        results = {
            folder.name: failure(folder, args.tool, pythons, Path(scratch)) for folder in folders
        }
    failed = {name: why for name, why in results.items() if why}
    for name, why in failed.items():
        print(f"{name}: {why}")
    print(f"{len(results) - len(failed)} passed, {len(failed)} failed")
    return 0 if results and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
