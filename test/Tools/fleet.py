"""A store of many checkpoints, a few of them damaged, for the tests of batches."""

import shutil
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "Inputs" / "matrix"


def make_store(folder, count=1000, damaged=10):
    """Returns the names of the damaged files."""
    files = sorted(FIXTURES.glob("*/*.pth"))
    names = []
    for number, path in enumerate(files[:count]):
        copy = folder / path.relative_to(FIXTURES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        if number % (count // damaged) == 1:
            copy.write_bytes(path.read_bytes()[: path.stat().st_size // 8])
            names.append(str(copy.relative_to(folder)))
    assert len(files) >= count and len(names) == damaged
    return names


def contents_of(folder):
    """Without the hidden records of what is done."""
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".")}
