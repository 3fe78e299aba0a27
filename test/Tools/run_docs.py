"""Runs the examples of Markdown pages, each page in a scratch folder that has a link to test/.

A fenced block after `<!-- file: NAME -->` is written to that file. In a `console` block, each `$ `
line runs in bash, and goes on after a final backslash. The lines shown below it must appear in its
output in that order, whatever their spacing; `...` stands for any text. A command must fail if and
only if `error:` is shown. A block after `<!-- skip -->` does not run.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^(?:<!-- (skip|file: \S+) -->\n+)?```(\w*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


def first_missing(shown, output):
    lines = (" ".join(line.split()) for line in output.splitlines())
    for wanted in shown.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(wanted.split()).split("...")))
        if wanted.strip(". ") and not any(re.search(pattern, line) for line in lines):
            return wanted
    return None


def run_command(command, shown, folder):
    """Returns what is wrong, if anything."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if missing := first_missing(shown, done.stdout):
        return f"`{command}` did not print `{missing}`:\n{done.stdout}"
    if (done.returncode != 0) != ("error:" in shown):
        return f"`{command}` ended with status {done.returncode}:\n{done.stdout}"
    return None


def run_page(page, links):
    """Returns the number of commands that ran, and exits at the first that goes wrong."""
    count = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, target in links.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(os.path.abspath(target))
        for marker, language, body in BLOCK.findall(page.read_text(encoding="utf-8")):
            if marker.startswith("file: "):
                path = folder / marker.removeprefix("file: ")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(body, encoding="utf-8")
            elif language == "console" and not marker:
                for command, shown in COMMAND.findall(body):
                    if problem := run_command(command, shown, folder):
                        sys.exit(f"{page}: {problem}")
                    count += 1
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--link", action="append", default=[], metavar="NAME=PATH")
    parser.add_argument("--python", help="the interpreter that the pages' `python` is")
    options = parser.parse_args()
    links = {"test": Path(__file__).parent.parent}
    links.update(link.split("=", 1) for link in options.link)
    if options.python:
        os.environ["PATH"] = os.path.dirname(options.python) + os.pathsep + os.environ["PATH"]
    for page in options.pages:
        if not (count := run_page(page, links)):
            sys.exit(f"{page}: there is no command to run")
        print(f"{page}: {count} commands ran")


if __name__ == "__main__":
    main()
