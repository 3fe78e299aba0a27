# One rank's file converts as a shard, and never passes for the whole.
#
# RUN: %python %s
import json
import os
import shutil
import unittest
import zipfile
from pathlib import Path

from folders import CASES, InFolder

ZERO3 = CASES / "zero3-0.20-bf16-w3/global_step2"
PLACEHOLDERS = ZERO3 / "zero_pp_rank_0_mp_rank_00_model_states.pt"
SLICES = ZERO3 / "bf16_zero_pp_rank_1_mp_rank_00_optim_states.pt"
DTENSORS = CASES / "ranks-2.13-tied-w2/model_world_size_2_rank_0.pt"
SAFETENSORS = CASES / "dcp-2.13-hf-w3/shard-00001-model-00002-of-00002.safetensors"
WHOLE = CASES / "zero2-0.20-bf16-w3/global_step2/mp_rank_00_model_states.pt"


class OneRank(InFolder):
    def test_it_is_recognised(self):
        for file in (PLACEHOLDERS, SLICES, DTENSORS, SAFETENSORS, WHOLE):
            (facts,) = json.loads(self.works(file, "--json", program="ckpt-info"))["files"]
            self.assertEqual(facts["one_rank"], file != WHOLE, file)

    def test_a_folder_whose_model_file_lacks_the_module_is_refused(self):
        shutil.copytree(WHOLE.parent, "step")
        with zipfile.ZipFile(WHOLE) as old, zipfile.ZipFile(f"step/{WHOLE.name}", "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"\0module", b"\0nodule"))
        self.refuses("step", says="lacks the module")

    def test_it_converts_as_a_shard(self):
        for file in (PLACEHOLDERS, SLICES, DTENSORS):
            self.works(file, "--target=2.8", "-o", "shard.pt")
            self.works("shard.pt", program="ckpt-info", says="one rank")

    def test_plain_tensors_of_it_are_refused(self):
        everything = ["--accept=file-metadata", "--accept=plain-dtensors", "--accept=other-ranks"]
        ways = [["--target=safetensors"], ["--emit=dcp"], ["--max-shard-size=1GB"]]
        for file, own in (
            (PLACEHOLDERS, [*ways, ["--pass=select{path=module}"]]),
            (SLICES, [*ways, ["--pass=select{path=optimizer_state_dict.fp32_flat_groups}"]]),
            (DTENSORS, [*ways[:2], ["--weights-only"], ["--target=1.13"]]),
            (SAFETENSORS, [*ways[1:], ["--target=2.13"]]),
        ):
            for flags in own:
                with self.subTest(file=file.name, flags=flags):
                    said = self.refuses(file, *flags, *everything, says=f"instead: {file.parent}")
                    self.assertNotIn("--pass=select", said)
        self.refuses(SAFETENSORS, says="pass off as whole", output="model.safetensors")
        self.refuses(
            f"{ZERO3.parent}.pth", f"--pass=average{{with={PLACEHOLDERS}}}", says="only empty"
        )

    def test_whole_weights_of_an_early_stage_can_be_taken(self):
        self.works(WHOLE, "--pass=select{path=module}", "-o", "weights.pth")

    def test_each_missing_file_is_named(self):
        for case in (
            "zero3-0.20-bf16-w3",
            "zero2-0.14-fp32-w3",
            "ranks-2.16-tied-w4",
            "dcp-2.13-hf-w3",
        ):
            shutil.copytree(CASES / case, case)
            for file in sorted(Path(case).rglob("*.*")):
                if not file.name.startswith(("optim_", "extra_", "fsdp_")):
                    with self.subTest(file=file):
                        file.rename("away")
                        self.refuses(case, says=file.name)
                        os.rename("away", file)

    def test_files_of_two_runs_are_refused(self):
        shutil.copytree(ZERO3, "zero")
        shutil.copy(CASES / "zero3-0.14-bf16-w2/global_step2" / SLICES.name, "zero")
        self.refuses("zero", says=f'"{SLICES.name}" is from another run')
        shutil.copytree(DTENSORS.parent, "ranks")
        shutil.copy(DTENSORS, "ranks/model_world_size_2_rank_1.pt")
        self.refuses("ranks", says="no file holds its elements")

    def test_model_parallel_zero_is_refused(self):
        shutil.copytree(WHOLE.parent, "zero")
        shutil.copy(WHOLE, "zero/mp_rank_01_model_states.pt")
        self.refuses("zero", says="only the model's own code can join")


unittest.main()
