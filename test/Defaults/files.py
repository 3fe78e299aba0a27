"""No file is replaced that the user did not name, and no output tells more than its input.

RUN: %python %s %S/../Shards/Inputs/gpt2
"""

import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from commands import InFolder
from converting import fixture

SHARDED = sys.argv.pop()
WEIGHTS = fixture("1.6", "state_dict.cnn")


def mode_of(path):
    return Path(path).stat().st_mode & 0o777


class Files(InFolder):
    def setUp(self):
        super().setUp()
        Path("in.pth").write_bytes(WEIGHTS)


class Replacing(Files):
    def test_a_shard_of_the_input(self):
        shutil.copytree(SHARDED, "set")
        self.refuses("set -o set/model-00001-of-00003.safetensors", "a part of the input")

    def test_a_rule_file(self):
        Path("a.rules").write_text('include "p.rules"')
        self.rules('rename key "0.bias" -> "x"')
        os.symlink("p.rules", "link")
        for name in ("a.rules", "p.rules", "link"):
            self.refuses(f"in.pth --rules=a.rules -o {name}", "a rule file in use")
            self.refuses(f"ckpt-rules compile a.rules -o {name}", "a source")
            self.refuses(f"ckpt-rules doc a.rules -o {name}", "a source")

    def test_a_file_that_only_has_the_name_of_a_pack(self):
        self.rules('rename key "0.bias" -> "x"')
        for _ in range(2):
            self.succeeds("ckpt-rules compile p.rules")
        Path("p.pack").write_text("something else")
        self.refuses("ckpt-rules compile p.rules", "is no pack")

    def test_a_read_only_file(self):
        Path("out.pth").write_text("protected")
        for name in ("out.pth", "in.pth"):
            os.chmod(name, 0o444)
            self.refuses(f"in.pth --target=1.1 -o {name}", "read-only")

    def test_a_checkpoint_that_arrives_meanwhile(self):
        """--print-after-all fills the pipe, which holds the run until that is read."""
        keys = ", ".join(f'"key {n}": tensor<f32>([1.0])' for n in range(20000))
        Path("in.ckir").write_text(f"ckir 1 save<zip>({{{keys}}})")
        for output in ("in.pth", "new.pth"):
            self.succeeds("in.ckir -o in.pth")
            command = ["ckpt-opt", "in.pth", "--target=1.1", "--print-after-all", "-o", output]
            with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
                process.stderr.read(1)
                Path("newer").write_text("the next epoch")
                os.replace("newer", output)
                self.assertIn(b"changed it meanwhile", process.stderr.read()[-500:])
            self.assertEqual((process.returncode, Path(output).read_text()), (1, "the next epoch"))

    def test_exit_1_means_no_output(self):
        for output in ("-o out.pth", "--output-dir=out", "--max-shard-size=1kB -o set"):
            for redirection in ("> /dev/full", ">&-"):
                status = subprocess.call(
                    f"ckpt-opt in.pth --json {output} {redirection}", shell=True
                )
                self.assertEqual((status, os.listdir()), (1, ["in.pth"]))
        reader, writer = os.pipe()
        os.close(reader)
        status = subprocess.call(["ckpt-opt", "in.pth", "--json", "-o", "out.pth"], stdout=writer)
        self.assertEqual((bool(status), os.listdir()), (True, ["in.pth"]))
        subprocess.check_call("ckpt-opt in.pth --target=1.1 -o out.pth 2> /dev/full", shell=True)

    def test_a_batch_replaces_only_what_it_wrote(self):
        batch = "in.pth --output-dir=out"
        os.mkdir("out")
        Path("out/in.pth").write_text("another run")
        self.refuses(batch, "holds something else")
        os.remove("out/in.pth")
        for target in ("1.1", "2.13"):
            self.assertIn("1 done", self.succeeds(f"{batch} --target={target}"))
        os.mkdir("other")
        Path("other/in.pth").write_bytes(fixture("1.6", "value.views"))
        self.refuses(f"other/{batch}", "holds something else")
        Path("out/in.pth").write_text("trained further")
        self.refuses(f"{batch} --target=2.13", "holds something else")

    def test_a_batch_takes_over_its_very_result(self):
        for batch in ("in.pth --output-dir=out", "in.pth --output-dir=out --max-shard-size=1kB"):
            self.succeeds(batch)
            shutil.rmtree("out/.ckpt-opt")
            self.assertIn("1 done", self.succeeds(batch))
            self.assertIn("1 skipped", self.succeeds(batch))


class Leaking(Files):
    def test_no_output_is_more_readable_than_its_input(self):
        for mode in (0o644, 0o640, 0o600, 0o400):
            os.chmod("in.pth", mode)
            os.mkdir(out := f"{mode:o}")
            Path(out, "old.pth").write_text("")
            for option in ("-o {}/a.pth", "-o {}/old.pth", "--emit=ckir -o {}/a.ckir"):
                self.succeeds(f"in.pth {option.format(out)}")
            self.succeeds(f"in.pth --max-shard-size=1kB -o {out}/set")
            self.succeeds(f"in.pth --output-dir={out}/many")
            files = [path for path in Path(out).rglob("*.*") if ".ckpt-opt" not in path.parts]
            self.assertEqual({mode_of(path) for path in files}, {mode | 0o200})

    def test_the_least_readable_input_counts(self):
        self.succeeds("in.pth --max-shard-size=100 -o set")
        os.chmod(min(Path("set").glob("*.bin")), 0o600)
        self.succeeds("set -o joined.pth")
        # The standard input waits in a temporary file, whose mode the output takes.
        subprocess.run(["ckpt-opt", "-", "-o", "piped.pth"], input=WEIGHTS, check=True)
        self.rules('rename key "0.bias" -> "x"')
        os.chmod("p.rules", 0o600)
        self.succeeds("ckpt-rules compile p.rules")
        self.assertEqual({mode_of(name) for name in ("joined.pth", "piped.pth", "p.pack")}, {0o600})

    def test_another_group_cannot_read_it(self):
        others = [12345] if os.geteuid() == 0 else sorted(set(os.getgroups()) - {os.getegid()})
        if not others:
            self.skipTest("this user has only one group")
        os.chmod("in.pth", 0o640)
        os.chown("in.pth", -1, others[0])
        Path("old.pth").write_text("")
        for name in ("new.pth", "old.pth"):
            self.succeeds(f"in.pth -o {name}")
        self.assertEqual((os.stat("new.pth").st_gid, mode_of("new.pth")), (others[0], 0o640))
        self.assertEqual(mode_of("old.pth"), 0o600)

    def test_errors_hide_a_password(self):
        """The programs take a URL for a path, and reach no host."""
        for url in ("https://me:hunter2@127.0.0.1/a.pth", "s3://me:a/hunter2@b@bucket/a.pth"):
            for command in (url, f"{url} --json", f"in.pth -o {url}", f"ckpt-info {url} --json"):
                self.assertNotIn("hunter2", self.refuses(command, "://me:***@"))
        self.refuses("http://127.0.0.1:80/a@b.pth", "http://127.0.0.1:80/a@b.pth")

    def test_a_pack_holds_no_absolute_path(self):
        self.rules('rename key "0.bias" -> "x"')
        Path("a.rules").write_text(f'include "{Path.cwd()}/p.rules"')
        self.succeeds(f"ckpt-rules compile {Path.cwd()}/a.rules")
        self.assertNotIn(os.fsencode(Path.cwd()), Path("a.pack").read_bytes())
        self.assertIn("x = tensor", self.succeeds("in.pth --rules=a.pack"))


unittest.main()
