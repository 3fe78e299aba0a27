# dcp.save makes text of the numbers in optimizer.state_dict(). Under those keys, load_state_dict
# would find no state and say nothing, so a merged file has the numbers again.
#
# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s
import subprocess

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save


def training():
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 1))
    return model, torch.optim.Adam(model.parameters(), lr=0.1)


def step(model, optimizer):
    for parameter in model.parameters():
        parameter.grad = parameter.detach().cos()
    optimizer.step()


def convert(*words):
    subprocess.run(["ckpt-opt", "--strict", *words], check=True)


model, optimizer = training()
step(model, optimizer)
state = {"model": model.state_dict(), "optim": optimizer.state_dict(), "names": {"0": "zero"}}
dcp.save(state, checkpoint_id="saved", no_dist=True)
torch.save(state, "whole.pth")
step(model, optimizer)

convert("saved", "-o", "merged.pth")
convert("whole.pth", "--emit=dcp", "--target=2.13", "-o", "again")
convert("again", "-o", "round-trip.pth")
dcp_to_torch_save("saved", "theirs.pth")
convert("theirs.pth", "--pass=number-optimizer-state", "-o", "mended.pth")

for path in ("merged.pth", "round-trip.pth", "mended.pth"):
    loaded = torch.load(path)
    assert loaded["names"] == {"0": "zero"}, path
    resumed, its_optimizer = training()
    resumed.load_state_dict(loaded["model"])
    its_optimizer.load_state_dict(loaded["optim"])
    step(resumed, its_optimizer)
    torch.testing.assert_close(resumed.state_dict(), model.state_dict(), rtol=0, atol=0)
