"""Scripts and traces models of torchvision and transformers, and compares them with their packages.

usage: real_models.py CKPT_OPT FOLDER OLD_RELEASE=PYTHON
"""

import importlib
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import torch
import torchvision
import transformers

tool, folder, (old_release, old_python) = sys.argv[1], Path(sys.argv[2]), sys.argv[3].split("=")
IN_OLD_RELEASE = """
import torch, resnet18_old
image, expected = torch.load("resnet18.expected")
assert torch.allclose(resnet18_old.load()(image), expected, atol=1e-4)
"""


def convert(name, archive, *options):
    archive.save(folder / f"{name}.pt")
    words = [tool, folder / f"{name}.pt", "--emit=python", *options, "-o", folder / name]
    subprocess.run(words, check=True)
    subprocess.run(["ruff", "check", "--isolated", "--quiet", folder / name], check=True)
    importlib.invalidate_caches()


def compare(name, archive, *inputs):
    convert(name, archive)
    package = importlib.import_module(name).load()
    assert list(package.state_dict()) == list(archive.state_dict())
    torch.testing.assert_close(package(*inputs), archive(*inputs))
    lines = sum(path.read_text().count("\n") for path in (folder / name).glob("*.py"))
    print(f"{name}: the same outputs, from {lines} lines")
    return package, lines


def scripted(name, **options):
    return torch.jit.script(torchvision.models.get_model(name, **options).eval())


def check_resnet(image):
    archive = scripted("resnet18")
    package, lines = compare("resnet18", archive, image)
    assert lines < 300
    torch.testing.assert_close(
        torch.export.export(package, (image,)).module()(image), archive(image)
    )
    torch.testing.assert_close(
        torch.compile(package, backend="eager", fullgraph=True)(image), archive(image)
    )
    convert("resnet18_old", archive, f"--target={old_release}")
    torch.save((image, archive(image).detach()), folder / "resnet18.expected")
    subprocess.run([old_python, "-c", IN_OLD_RELEASE], cwd=folder, check=True)
    for model in (archive, package):
        optimizer = torch.optim.SGD(model.train().parameters(), lr=0.1)
        model(image).square().mean().backward()
        optimizer.step()
    torch.testing.assert_close(dict(package.state_dict()), dict(archive.state_dict()))
    print(f"resnet18: runs on {old_release}, exports, compiles, and takes the same training step")


warnings.simplefilter("ignore")
torch.manual_seed(0)
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir(parents=True)
sys.path.insert(0, str(folder))
images = torch.rand(2, 3, 224, 224)
check_resnet(images)
compare("mobilenet", scripted("mobilenet_v3_large"), images)
vit = torchvision.models.vit_b_32().eval()
torch.nn.init.normal_(vit.heads.head.weight)
with torch.no_grad():
    compare("vit", torch.jit.script(vit), images)
    options = {"weights_backbone": None, "min_size": 224, "box_score_thresh": 0.0}
    detector = scripted("fasterrcnn_resnet50_fpn", **options)
    package, _ = compare("faster_rcnn", detector, list(images))
    assert len(package(list(images))[1][0]["boxes"]) > 0
    bert = transformers.DistilBertModel(transformers.DistilBertConfig(torchscript=True))
    words = torch.randint(1000, 2000, (2, 9))
    mask = (torch.arange(9) < torch.tensor([[9], [6]])).long()
    compare("distilbert", torch.jit.trace(bert.eval(), (words, mask)), words.flip(1), mask)
