"""Takes an object through torch.save, ckpt-opt and torch.load."""

import subprocess
import tempfile
from pathlib import Path

import torch


def _run(value, statements, flags, folder):
    given, rules, result = (str(Path(folder, name)) for name in ("in.pth", "p.rules", "out.pth"))
    torch.save(value, given)
    Path(rules).write_text(f"pass p {{\n{statements}\n}}\n")
    command = [
        "ckpt-opt",
        given,
        *([f"--rules={rules}"] if statements else []),
        *flags,
        "-o",
        result,
    ]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True), result


def rewritten(value, statements, *flags):
    """The result of a pass `p` that holds these statements, if there are any."""
    with tempfile.TemporaryDirectory() as folder:
        done, result = _run(value, statements, flags, folder)
        assert done.returncode == 0, done.stderr
        return torch.load(result, weights_only=False)


def assert_refused(value, statements, cause, *flags):
    with tempfile.TemporaryDirectory() as folder:
        done, result = _run(value, statements, flags, folder)
        assert done.returncode == 1 and cause in done.stderr, (statements, done.stderr)
        assert not Path(result).exists()
