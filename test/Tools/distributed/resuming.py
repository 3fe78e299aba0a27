"""Each optimizer is saved by DCP in each release, converted for each, and resumes there.

usage: resuming.py CKPT_OPT RELEASE=PYTHON...
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

OPTIMIZERS = ["Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam", "RAdam"]
OPTIMIZERS += ["RMSprop", "Rprop", "SGD"]


def inside(action, folder):
    import torch
    import torch.distributed.checkpoint as dcp
    from in_release import by_name, dcp_load, groups, network, step

    warnings.simplefilter("ignore")
    for path in sorted(Path(folder).glob("*-*")) if action == "resume" else OPTIMIZERS:
        name = str(path).rpartition("-")[2]
        torch.manual_seed(action == "save")
        model = network()
        # dcp.load of 2.3 loses the values that are not tensors, even from a folder of its own.
        keeps_rate = action == "save" or torch.__version__.startswith("2.3.")
        optimizer = getattr(torch.optim, name)(groups(model), lr=0.1 if keeps_rate else 0.5)
        step(model, optimizer)
        state = by_name(model, optimizer)
        if action == "save":
            dcp.save_state_dict(state, dcp.FileSystemWriter(f"{folder}/{name}"), no_dist=True)
        else:
            dcp_load(state, path)
            optimizer.load_state_dict(state["optim"])
        step(model, optimizer)
        if action == "save":
            torch.save(dict(model.state_dict()), f"{folder}/{name}.next")
        else:
            expected = torch.load(f"{folder}/../from-{path.name.replace('-', '/')}.next")
            torch.testing.assert_close(dict(model.state_dict()), expected, msg=f"{path} differs")


def main(tool, *releases):
    pythons = dict(release.split("=", 1) for release in releases)
    with tempfile.TemporaryDirectory() as scratch:
        for release, python in pythons.items():
            Path(scratch, f"from-{release}").mkdir()
            subprocess.run(
                [python, "-B", __file__, "save", f"{scratch}/from-{release}"], check=True
            )
        for target, python in pythons.items():
            Path(scratch, target).mkdir()
            for source, name in ((s, n) for s in pythons for n in OPTIMIZERS):
                words = [f"{scratch}/from-{source}/{name}", "--emit=dcp", f"--target={target}"]
                output = f"{scratch}/{target}/{source}-{name}"
                done = subprocess.run([tool, *words, "-o", output], capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
            subprocess.run([python, "-B", __file__, "resume", f"{scratch}/{target}"], check=True)
    print(f"{len(OPTIMIZERS) * len(pythons) ** 2} runs resume to the same next step")


if __name__ == "__main__":
    (inside if sys.argv[1] in ("save", "resume") else main)(*sys.argv[1:])
