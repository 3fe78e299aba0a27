#!/usr/bin/env python3
"""Measures the PyTorch release that an interpreter imports, and stores its profile."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import store

THREE_NUMBERS = r"\d+\.\d+\.\d+"


def run_probe(python: str) -> dict[str, Any]:
    found = shutil.which(python)
    if found is None:
        sys.exit(f"error: cannot run {python}")
    # TORCH_* variables can override the loader's defaults, and thread pools don't survive a fork.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TORCH_")}
    probe = subprocess.run(
        [os.path.abspath(found), "-E", "-s", "-B", "-m", "probe"],
        cwd=Path(__file__).parent,
        env=environment | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=False,
    )
    if probe.returncode != 0:
        sys.exit(f"error: the probe failed in {python}")
    facts: dict[str, Any] = json.loads(probe.stdout)
    return facts


def release_of(version: str) -> str:
    match = re.fullmatch(rf"({THREE_NUMBERS})(\.post\d+|_\d+)?(\+.*)?", version)
    if match is None:
        sys.exit(f"error: this build calls itself '{version}'; name its release with --release")
    return match[1]


def useful_aliases(profile: store.Profile, others: list[store.Profile]) -> dict[str, str]:
    """A class's name in another release, and its names in the packages around it."""
    defined = {name for other in others for name in other["classes"]}
    return {
        alias: name
        for alias, name in profile["aliases"].items()
        if "uncovered" not in profile["classes"].get(name, {"uncovered": ""})
        and (alias in defined or name.startswith(alias.rpartition(".")[0] + "."))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter (3.6 or later) with the release installed")
    parser.add_argument("--release", help="three numbers, for a build that misstates its version")
    options = parser.parse_args()
    if options.release and not re.fullmatch(THREE_NUMBERS, options.release):
        parser.error("--release takes three numbers, such as 1.9.1")
    facts = run_probe(options.python)
    version = facts.pop("version")
    release = options.release or release_of(version)
    profiles = store.load()
    facts["aliases"] = useful_aliases(facts, list(profiles.values()))
    profiles[release] = {"format": store.FORMAT, "release": release, "method": "measured"} | facts
    store.save(profiles)
    print(store.FOLDER / f"{release}.json")


if __name__ == "__main__":
    main()
