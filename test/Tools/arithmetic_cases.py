"""Runs each case's pass, and compares the result with what the real library gave.

Other flags go to ckpt-opt.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from safetensors_file import read_in_torch

Verdict = tuple[str, str]  # ok, refused, BROKEN or WRONG; and why


def load(path: Path) -> Any:
    raw = path.read_bytes()
    if raw[8:9] != b"{":
        return torch.load(io.BytesIO(raw), weights_only=False)
    return read_in_torch(path)


def difference(got: torch.Tensor, want: torch.Tensor, computed: bool) -> str:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype} {list(got.shape)}, not {want.dtype} {list(want.shape)}"
    if not computed:
        return "" if got.equal(want) else "should not have changed"
    # Float32's own error, which can tip a narrow type into the next value, but only rarely.
    error = (got.double() - want.double()).abs()
    slack = 2e-6 * want.double().abs().max()
    if not (error <= slack + torch.finfo(want.dtype).eps * want.double().abs()).all():
        return f"is off by {error.max():.3g}"
    if (error > slack).sum() > 1 + want.numel() // 50:
        return "was rounded more than once"
    return ""


def compare(result: Any, expected: dict[str, Any]) -> str:
    if "output" in expected:
        if not torch.allclose(result(expected["input"]), expected["output"], rtol=1e-4, atol=1e-5):
            return "the model computes something else"
        if any(module._forward_pre_hooks for module in result.modules()):
            return "a hook is left"
        result = result.state_dict()
    if odd := sorted(result.keys() ^ expected["weights"].keys()):
        return f"keys missing or left over: {odd[:3]}"
    for key, want in expected["weights"].items():
        if fault := difference(result[key], want, key in expected["computed"]):
            return f"{key} {fault}"
    return ""


def judge(tool: Path, folder: Path, work: Path, flags: list[str]) -> Verdict:
    case = json.loads((folder / "case.json").read_text())
    output = work / case["input"]
    command = [str(tool), case["input"], f"--pass={case['pass']}", "-o", str(output), *flags]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    said = run.stderr.strip().partition("\n")[0][:160]
    if run.returncode not in (0, 1) or output.exists() != (run.returncode == 0):
        return "BROKEN", f"exit status {run.returncode}: {said}"
    if "refusal_names" in case:
        if run.returncode == 0:
            return "WRONG", "it should have been refused"
        unnamed = [text for text in case["refusal_names"] if text not in run.stderr]
        return ("refused", f"without naming {unnamed}: {said}") if unnamed else ("ok", "")
    if run.returncode == 1:
        return "refused", said
    try:
        fault = compare(load(output), torch.load(folder / "expected.pth", weights_only=True))
    except Exception as error:
        return "BROKEN", f"{type(error).__name__}: {error}"
    return ("WRONG", fault) if fault else ("ok", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=Path, metavar="CKPT_OPT")
    parser.add_argument("--cases", type=Path, required=True)
    args, flags = parser.parse_known_args()
    folders = sorted(path.parent for path in args.cases.glob("*/case.json"))
    if not folders:
        parser.error(f"no cases in {args.cases}")
    counts: Counter[str] = Counter()
    for folder in folders:
        with tempfile.TemporaryDirectory() as work:
            kind, why = judge(args.tool.resolve(), folder, Path(work), flags)
        counts[kind] += 1
        if kind != "ok":
            print(f"{kind:8}{folder.name}: {why}")
    summary = ", ".join(f"{counts[kind]} {kind}" for kind in ("ok", "refused", "BROKEN", "WRONG"))
    print(f"{len(folders)} cases: {summary}")
    return int(counts["ok"] < len(folders))


if __name__ == "__main__":
    sys.exit(main())
