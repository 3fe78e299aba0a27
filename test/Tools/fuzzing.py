"""Runs the libFuzzer targets of a sanitized build, on seeds made from the tests' own files.

Each target keeps its corpus in BUILD/corpus/TARGET, and leaves what it finds in BUILD/findings.
"""

import argparse
import json
import os
import pickle
import re
import struct
import subprocess
import sys
import zipfile
from collections import OrderedDict
from pathlib import Path

from damaging import rezipped

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "test"
LONGEST = 16 << 10
SANITIZERS = {"ASAN_OPTIONS": "malloc_context_size=4", "UBSAN_OPTIONS": "print_stacktrace=1"}


def checkpoints():
    """Every kind of value from every release, and a sample of the rest."""
    matrix = sorted(TESTS.glob("Inputs/matrix/*/*.pth"))
    paths = [path for i, path in enumerate(matrix) if i % 11 == 0 or "value." in path.name]
    for pattern in ("Inputs/reports/*/input.*", "*/Inputs/*.p[kt]*", "Shards/Inputs/**/*.safe*"):
        paths += sorted(TESTS.glob(pattern))
    return [path for path in paths if path.stat().st_size <= LONGEST]


def without_crcs(data):
    """A mutation of such an archive gets as far as the pickle."""
    data = bytearray(data)
    for header in re.finditer(b"PK\1\2", bytes(data)):
        struct.pack_into("<I", data, header.start() + 16, 0)
    return data


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, **options).stdout


def parts(*patterns):
    """Files, or the parts that split-file makes of them."""
    for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern)):
        yield from re.split(rb"(?m)^(?://|#)--- .*\n", path.read_bytes())


def container_seeds(programs):
    for path in checkpoints():
        yield (data := path.read_bytes())
        if data.startswith(b"PK"):
            yield without_crcs(rezipped(data, zipfile.ZIP_STORED))
            yield without_crcs(rezipped(data, zipfile.ZIP_DEFLATED))
    yield json.dumps({"metadata": {"total_size": 1}, "weight_map": {"a": "b"}}).encode()


def text_seeds(programs):
    yield from (part for part in parts("test/*/*.ckir", "test/*/*.test") if b"ckir 1" in part[:9])
    for path in checkpoints():
        yield output_of(programs / "ckpt-opt", path, "--emit=ckir", "-o", "-")


def pickle_seeds(programs):
    cycle = ([], {1.5, b"bytes"}, OrderedDict(text=-(1 << 70)), frozenset([(None, True)]))
    cycle[0].append(cycle)
    yield from (pickle.dumps(cycle, protocol) for protocol in range(6))
    for text in text_seeds(programs):
        plain = programs.parent / "plain.ckir"
        plain.write_bytes(re.sub(rb"save<\w+>", b"save<pickle>", text, count=1))
        yield output_of(programs / "ckpt-opt", plain, "-o", "-")


def folder_seeds(programs):
    """Damage to a zip gets past its CRCs, and the sizes of all files stay as they are."""
    for folder in sorted(TESTS.glob("Distributed/Inputs/cases/*/")):
        files = [file for file in sorted(folder.rglob("*")) if file.is_file()]
        yield b"".join(
            b"<file>%s\n%s" % (file.name.encode(), without_crcs(file.read_bytes()))
            for file in files
        )


def script_seeds(programs):
    for path in sorted(TESTS.glob("Script/Inputs/**/*.pt")):
        with zipfile.ZipFile(path) as archive:
            yield b"".join(
                b"<file>%s\n%s" % (name.partition("/")[2].encode(), archive.read(name))
                for name in archive.namelist()
                if not name.endswith("debug_pkl")
            )


def rules_seeds(programs):
    common = (ROOT / "rules/torch/common.rules").read_bytes()
    for part in parts("rules/*/*.rules", "test/*/*.rules", "test/Rules/*.test"):
        for declaration in re.split(rb"(?m)(?<=^}\n)", part):
            yield declaration.replace(b'include "common.rules"', common)


def pack_seeds(programs):
    source = programs.parent / "seed.rules"
    for text in list(rules_seeds(programs))[::4]:
        source.write_bytes(text)
        yield output_of(programs / "ckpt-rules", "compile", source, "-o", "-")


SEEDS = {
    "pickle": pickle_seeds,
    "container": container_seeds,
    "folder": folder_seeds,
    "script": script_seeds,
    "text": text_seeds,
    "rules": rules_seeds,
    "pack": pack_seeds,
}


def fuzz(build, target, seconds):
    corpus, findings = build / "corpus" / target, build / "findings"
    longest = LONGEST * (4 if target in ("folder", "script") else 1)
    findings.mkdir(exist_ok=True)
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for number, seed in enumerate(SEEDS[target](build / "bin")):
            if 0 < len(seed) <= longest:
                (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", f"-max_len={longest}", "-timeout=60"]
    options += ["-rss_limit_mb=4096", f"-artifact_prefix={findings}/{target}-"]
    # ANTLR's caches grow with most inputs, so leaks are looked for once, at the end.
    options.append("-detect_leaks=0")
    program = build / "test/fuzz" / f"fuzz-{target}"
    return subprocess.call([program, *options, corpus], env=os.environ | SANITIZERS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", help=", ".join(SEEDS))
    parser.add_argument("--seconds", type=int, required=True)
    given = parser.parse_intermixed_args()
    failed = [name for name in given.targets or SEEDS if fuzz(given.build, name, given.seconds)]
    sys.exit(f"findings in: {', '.join(failed)}" if failed else 0)
