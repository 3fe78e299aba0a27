"""Converts every fixture for each target, and has ckpt-verify's comparison judge each result."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from matrix import HERE, target_flags


def convert(args, target, scratch):
    """Yields a job for each conversion that is not refused."""
    indexes = sorted(args.fixtures.glob("*/expected.json"))
    cases = [(i.parent, *item) for i in indexes for item in json.loads(i.read_text()).items()]
    for folder, case, expected in cases[args.targets.index(target) % args.every :: args.every]:
        file, other = folder / f"{case}.pth", scratch / f"{folder.name}-{case}.pth"
        flags = target_flags(target, expected["weights_only"])
        done = subprocess.run([args.tool, file, *flags, "-o", other], capture_output=True)
        if done.returncode == 0:
            options = {
                "target": target.partition("-")[0],
                "python": "2.7" if "--python=2.7" in flags else "",
                "weights_only": "--weights-only" in flags,
            }
            yield {"file": str(file), "other": str(other), **({} if args.infer else options)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--tool", required=True, help="path of ckpt-opt")
    parser.add_argument("--evaluate", required=True, help="path of the test program evaluate")
    parser.add_argument("--fixtures", type=Path, default=HERE.parent / "Inputs" / "matrix")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth fixture")
    parser.add_argument("--infer", action="store_true", help="keep the options from the verifier")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    passed = True
    for target in args.targets:
        with tempfile.TemporaryDirectory() as scratch:
            jobs = json.dumps(list(convert(args, target, Path(scratch))))
            text = subprocess.check_output([args.evaluate, args.device], input=jobs, text=True)
        reports = json.loads("[" + text.replace("}\n{", "},{") + "]")
        different = [report for report in reports if report["differences"]]
        for report in different:
            first = report["differences"][0]
            print(f"{report['a']} -> {target}: {first['path']}: {first['message']}")
        run, layers = (sum(r["layers"][key] for r in reports) for key in ("checked", "total"))
        print(
            f"{target}: {len(reports) - len(different)} of {len(reports)} equivalent, "
            f"{run} of {layers} layers run",
            flush=True,
        )
        passed &= not different and run >= 0.95 * layers > 0
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
