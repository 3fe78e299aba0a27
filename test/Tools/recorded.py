"""Checks the evaluator against the numbers that real releases recorded. Runs under PyTorch.

recorded.py EVALUATE DEVICE FOLDER...   each folder is named for its release, with expected.json
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import zoo
import zoo_layers  # noqa: F401 (it adds its cases to the zoo)

CHAINS = {
    "autoencoder": ["encoder.0", "encoder.1", "decoder.0", "decoder.1"],
    "tied-language-model": ["embed", "rnn", "project"],
}
# Releases computed in float32, and the numbers were recorded with seven digits.
TOLERANCE = 2e-4


def job_for(case, scratch):
    family, name = case.split(".", 1)
    inputs = scratch / f"{case}.pth"
    if family == "module":
        zoo.exercise = lambda model, given, train: (zoo.arguments(given), train)
        tensors, train = zoo.CASES[case].observe(None)
        job = {"chain": CHAINS.get(name.removesuffix("-instance-norm"), [""]), "train": train}
    else:
        tensors = [zoo.wave(zoo.VEC)]
        model, optimizer = ("0", "1") if family == "optimizer" else ("model", "optimizer")
        job = {"model": model, "optimizer": optimizer}
        if name.startswith("AdamW"):  # A state dict does not name its class.
            job["kind"] = "AdamW"
    if not inputs.exists():
        torch.save(tensors, inputs)
    return {**job, "inputs": str(inputs)}


def objects_in(text):
    return json.loads("[" + text.replace("}\n{", "},{") + "]")


def fault_in(result, want):
    got = [float(number) for number in result["numbers"]]
    if result["problem"] or len(got) != len(want):
        return result["problem"] or f"{len(got)} numbers, expected {len(want)}"
    scale = max([1.0] + [abs(x) / 100 for x in want])
    for i, (a, b) in enumerate(zip(got, want, strict=True)):
        if not abs(a - b) <= TOLERANCE * max(scale, abs(b)):
            return f"number {i} is {a}, expected {b}"
    return None


def check(evaluate, device, folders):
    """Returns how many files were checked, and the faults."""
    with tempfile.TemporaryDirectory() as scratch:
        jobs, wanted = [], []
        for folder in folders:
            for case, expected in json.loads((folder / "expected.json").read_text()).items():
                if case.startswith(("module.", "optimizer.", "resume.")):
                    file = {"file": str(folder / f"{case}.pth"), **job_for(case, Path(scratch))}
                    # With the release named, and with the structure alone to go by.
                    jobs += [{**file, "source": folder.name.split("-")[0]}, file]
                    wanted += [expected["numbers"]] * 2
        output = subprocess.check_output([evaluate, device], input=json.dumps(jobs), text=True)
    faults = [
        f"{job['file']} as {job.get('source', 'found')}: {fault}"
        for job, result, want in zip(jobs, objects_in(output), wanted, strict=True)
        if (fault := fault_in(result, want))
    ]
    return len(jobs) // 2, faults


if __name__ == "__main__":
    count, faults = check(sys.argv[1], sys.argv[2], [Path(name) for name in sys.argv[3:]])
    print(*faults, f"{count} files, {len(faults)} faults", sep="\n")
    sys.exit(bool(faults) or count == 0)
