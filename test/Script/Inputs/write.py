"""`write.py NAME` saves NAME.pt, a TorchScript archive, and NAME.pth, its module's state dict."""

import collections
import io
import sys
import zipfile

import torch
from torch import nn

RELEASE = tuple(int(part) for part in torch.__version__.split(".")[:2])


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scale", torch.tensor([2, 3], dtype=torch.int16))
        self.gain = nn.Parameter(torch.rand(2, 3)[:, 1])
        self.shift = torch.rand(2)
        self.body = nn.Sequential(nn.Linear(2, 2, bias=False), nn.BatchNorm1d(2))
        self.head = nn.Linear(2, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(x * self.scale.float() + self.shift)) * self.gain


def save_without_debug_records(module: torch.jit.ScriptModule, path: str) -> None:
    """They hold the paths of the installation."""
    module.save(path)
    with open(path, "rb") as file:
        saved = zipfile.ZipFile(io.BytesIO(file.read()))
    with zipfile.ZipFile(path, "w") as archive:
        for entry in saved.infolist():
            if not entry.filename.endswith(".debug_pkl"):
                content = b"\x80\x02(t." if "/debug/" in entry.filename else saved.read(entry)
                archive.writestr(entry.filename, content, entry.compress_type)


torch.manual_seed(0)
net = Net()
net(torch.rand(4, 2))
net.eval()
module = torch.jit.trace(net, torch.rand(4, 2)) if RELEASE < (1, 2) else torch.jit.script(net)
save_without_debug_records(module, sys.argv[1] + ".pt")
state = torch.jit.load(sys.argv[1] + ".pt").state_dict()
torch.save(collections.OrderedDict(state.items()), sys.argv[1] + ".pth")
