"""Runs ckpt-opt on bytes, for the tests that are written in Python (3.8 and later)."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "Inputs" / "matrix"


def fixture(release, case):
    return (FIXTURES / release / f"{case}.pth").read_bytes()


def run(*words, **options):
    """The time limit only turns a hang into a failure."""
    return subprocess.run(
        ["ckpt-opt", *map(str, words)], capture_output=True, timeout=120, **options
    )


@contextmanager
def on_disk(data, name="in"):
    """A file in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        yield path


def attempt(data, *flags):
    """The output, or None after a clean refusal, and the messages."""
    with on_disk(data) as source:
        target = source.with_name("out")
        done = run(source, *flags, "-o", target)
        messages = done.stderr.decode()
        assert done.returncode in (0, 1), (done.returncode, messages)
        assert (": error: " in messages) == bool(done.returncode), messages
        left = sorted(path.name for path in source.parent.iterdir())
        assert left == (["in"] if done.returncode else ["in", "out"]), (left, messages)
        return None if done.returncode else target.read_bytes(), messages


def convert(data, *flags, says=None):
    """Without `says`, which the messages must hold, there may be no warning."""
    output, messages = attempt(data, *flags)
    assert output is not None, messages
    assert says in messages if says else ": warning: " not in messages, messages
    return output


def refuse(data, *flags, says):
    output, messages = attempt(data, *flags)
    assert output is None and says in messages, f"expected {says!r}, got {messages!r}"
    return messages


def through_text(data):
    return convert(convert(data, "--emit=ckir"))


def through_printed_text(data):
    """Through the text that refers to its input file."""
    with on_disk(data) as source:
        return convert(run(source, check=True).stdout)


ROUTES = (convert, through_text, through_printed_text)
