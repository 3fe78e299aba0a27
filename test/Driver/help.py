# REQUIRES: user-tools
# RUN: rm -rf %t && mkdir %t && cd %t && env PATH="$PATH:%{user-tools}" %python %s
"""The help of the programs and of each pass, and the completions for the shells."""

import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

PROGRAMS = ("ckpt-opt", "ckpt-info", "ckpt-rules", "ckpt-verify")


def output_of(*words):
    return subprocess.check_output(words, text=True, stderr=subprocess.DEVNULL, timeout=60)


def passes(option):
    listing = output_of("ckpt-opt", option).split("\n\n")[0]
    return [re.split("[ {]", line)[0] for line in listing.splitlines()]


def complete(program, *words):
    script = output_of(program, "--completions=bash") + (
        f"COMP_WORDS=({shlex.join([program, *words])}); COMP_CWORD={len(words)}\n"
        f'compopt() {{ :; }}; _{program.replace("-", "_")}; echo "${{COMPREPLY[@]}}"'
    )
    return output_of("bash", "-uc", script).split()


class Help(unittest.TestCase):
    def test_examples_come_before_the_options(self):
        opening = output_of("ckpt-opt", "--help").split("Usage:")[0]
        self.assertEqual(len(re.findall(r"^    ckpt-opt ", opening, re.M)), 5)
        for program in PROGRAMS:
            text = output_of(program, "-h")
            self.assertLessEqual(max(map(len, text.splitlines())), 100)

    def test_the_history_is_listed_on_request(self):
        self.assertIn("merge-lora", passes("--list-passes"))
        self.assertNotIn("bn-track-stats", passes("--list-passes"))
        self.assertIn("bn-track-stats", passes("--list-passes=all"))
        self.assertIn('"bn-track-stats"', output_of("ckpt-opt", "--list-passes", "--json"))

    def test_each_pass_has_an_example_whose_command_gives_its_result(self):
        for name in passes("--list-passes"):
            with self.subTest(name):
                text = output_of("ckpt-opt", f"--help={name}")
                files = re.findall(r"^(\S+) holds:\n((?:  .*\n)+)", text, re.M)
                self.assertGreaterEqual(len(files), 2, text)
                for file, value in files:
                    whole = (
                        value if value.lstrip().startswith("ckir") else f"ckir 1 save<zip>({value})"
                    )
                    Path("value.ckir").write_text(whole)
                    output_of("ckpt-opt", "value.ckir", "-o", file)
                shutil.move("out.pth", "expected.pth")
                subprocess.run(
                    re.search(r"^  (ckpt-opt .*)", text, re.M)[1], shell=True, check=True
                )
                # The order of an object's attributes means nothing.
                found, expected = (
                    sorted(
                        re.findall(
                            r"[^\s,]+", output_of("ckpt-opt", file, "--emit=ckir", "-o", "-")
                        )
                    )
                    for file in ("out.pth", "expected.pth")
                )
                self.assertEqual(found, expected)

    def test_an_unknown_pass(self):
        done = subprocess.run(["ckpt-opt", "--help=merge-lara"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn("merge-lora", done.stderr)

    def test_bash(self):
        self.assertEqual(complete("ckpt-opt", "--tar"), ["--target="])
        self.assertEqual(complete("ckpt-opt", "in.pth", "--pass", "=", "merge"), ["merge-lora"])
        self.assertEqual(
            complete("ckpt-opt", "--emit", "="), ["pretrained", "dcp", "python", "ckir"]
        )
        self.assertEqual(complete("ckpt-opt", "--verify", "c"), [])
        self.assertEqual(complete("ckpt-rules", "fo"), ["format"])

    def test_zsh(self):
        """An interactive zsh completes each line, and then prints it."""
        Path("typing.zsh").write_text(TYPING)
        for program, typed, wanted in (
            ("ckpt-opt", "--tar", "--target="),
            ("ckpt-opt", "--pass=merge", "--pass=merge-lora"),
            ("ckpt-rules", "fo", "format"),
            ("ckpt-info", "--tre", "--tree"),
            ("ckpt-verify", "--device=cu", "--device=cuda"),
        ):
            Path("completions").write_text(output_of(program, "--completions=zsh"))
            self.assertIn(
                f"<{program} {wanted}", output_of("zsh", "typing.zsh", f"{program} {typed}")
            )


TYPING = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'autoload compinit; compinit -u -D; source ./completions; bindkey -e'
zpty -w shell 'show() { print -r -- "<$BUFFER>"done }; zle -N show; bindkey "^T" show'
zpty -w -n shell "$1"$'\t\C-t'
zpty -r shell screen '*>done*'
zpty -d shell
print -r -- $screen
"""

unittest.main()
