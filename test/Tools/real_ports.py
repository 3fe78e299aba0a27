"""Ports models of timm, transformers and torchvision with inferred rules, and compares outputs.

usage: real_ports.py PROGRAMS FOLDER OLD_PYTHON
"""

import subprocess
import sys
import warnings
from pathlib import Path

import timm
import torch
import torchvision
import transformers
from torchvision import transforms

BERT = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 99}
IMAGES, WORDS = (1, 3, 64, 64), (1, 7)
# How each is made, in the old libraries and the new alike, and the shape of its input.
MODELS = {
    "timm-resnet": (lambda: timm.create_model("resnet18"), IMAGES),
    "timm-efficientnet": (lambda: timm.create_model("efficientnet_b0"), IMAGES),
    "timm-vit": (lambda: timm.create_model("vit_tiny_patch16_224", img_size=64), IMAGES),
    "bert": (lambda: transformers.BertModel(transformers.BertConfig(**BERT)), WORDS),
    "gpt2": (lambda: transformers.GPT2Model(transformers.GPT2Config(**BERT)), WORDS),
    "mobilenet": (torchvision.models.mobilenet_v3_small, IMAGES),
    "transforms": (
        lambda: transforms.Compose([transforms.CenterCrop(40), transforms.Resize(40)]),
        IMAGES,
    ),
}


def output_of(model, shape):
    wave = torch.arange(float(torch.Size(shape).numel())).view(shape)
    with torch.no_grad():
        result = getattr(model, "eval", lambda: model)()(
            wave.long() if shape == WORDS else wave.sin()
        )
    return result if torch.is_tensor(result) else result[0]


def run(program, *words):
    return subprocess.run([programs / program, *words], capture_output=True, text=True)


def runs(path, name):
    """Whether the model gives the outputs that it gave in the old libraries, or else why not."""
    try:
        result = output_of(torch.load(path, weights_only=False), MODELS[name][1])
    except Exception as error:
        return repr(error)[:120]
    return torch.allclose(result, torch.load(folder / f"{name}.expected"), atol=1e-4)


def port_whole(name):
    old, new, rules, ported = (folder / f"{name}.{kind}" for kind in ("old", "new", "rules", "pth"))
    env = f"--env={sys.executable}"
    assert run("ckpt-info", old, env).returncode or runs(old, name) is True, f"{name}: a wrong yes"
    torch.save(MODELS[name][0](), new)
    inferred = run("ckpt-rules", "infer", old, new, "-o", rules)
    assert inferred.returncode in (0, 3), inferred.stderr
    options = [f"--rules={rules}"] * ("pass " in rules.read_text())
    done = run("ckpt-opt", old, *options, env, "-o", ported)
    outcome = runs(ported, name) if done.returncode == 0 else done.stderr.splitlines()[-2:]
    marks = rules.read_text().count("// un")
    print(f"{name}: as it is, {runs(old, name)}; ported, {outcome}; {marks} marks")
    return outcome is True or inferred.returncode == 3


def port_resnet50():
    """By structure alone, since transformers' model is fresh."""
    model = timm.create_model("resnet50")
    model(torch.rand(2, *IMAGES[1:]))
    other = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000))
    old, new, rules, ported = (
        folder / f"resnet50.{kind}" for kind in ("old", "new", "rules", "pth")
    )
    torch.save(model.state_dict(), old)
    torch.save(other.state_dict(), new)
    print(run("ckpt-rules", "infer", old, new, "-o", rules).stderr, end="")
    assert run("ckpt-opt", old, f"--rules={rules}", "-o", ported).returncode == 0
    other.load_state_dict(torch.load(ported))
    torch.testing.assert_close(output_of(other, IMAGES), output_of(model, IMAGES))
    print("resnet50: the same logits in transformers' layout")


def port_training():
    """distilgpt2 goes to nanoGPT's layout, which has nn.Linear for Conv1D, between two steps."""
    words = torch.arange(1000, 1016)[None]

    def start(is_linear):
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
        for module in list(model.modules()) if is_linear else []:
            for name, child in module.named_children():
                if isinstance(child, transformers.Conv1D):
                    setattr(module, name, torch.nn.Linear(*child.weight.shape))
        groups = [[each for each in model.parameters() if each.ndim == ndim] for ndim in (2, 1)]
        return model, torch.optim.AdamW(
            [{"params": groups[0]}, {"params": groups[1], "weight_decay": 0}]
        )

    def step(model, optimizer):
        optimizer.zero_grad()
        model(words, labels=words).loss.backward()
        optimizer.step()
        return model(words).logits.detach()

    old, new, rules, ported = (
        folder / f"training.{kind}" for kind in ("old", "new", "rules", "pth")
    )
    (model, optimizer), (other, its_optimizer) = start(False), start(True)
    for each in other.parameters():
        torch.nn.init.normal_(each)
    step(model, optimizer)
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, old)
    torch.save(other.state_dict(), new)
    print(run("ckpt-rules", "infer", old, new, "-o", rules).stderr, end="")
    done = run("ckpt-opt", old, f"--rules={rules}", f"--like={new}", "-o", ported)
    assert done.returncode == 0, done.stderr
    state = torch.load(ported)
    other.load_state_dict(state["model"])
    its_optimizer.load_state_dict(state["optimizer"])
    torch.testing.assert_close(
        step(other, its_optimizer), step(model, optimizer), atol=0.05, rtol=0
    )
    print("distilgpt2: the same next step in nanoGPT's layout")


warnings.simplefilter("ignore")
torch.manual_seed(0)
programs, folder = Path(sys.argv[1]), Path(sys.argv[2])
if programs.name == "save":
    for name, (make, shape) in MODELS.items():
        model = make()
        torch.save(output_of(model, shape), folder / f"{name}.expected")
        torch.save(model, folder / f"{name}.old")
else:
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.argv[3], "-B", __file__, "save", folder], check=True)
    torch.manual_seed(1)
    port_resnet50()
    port_training()
    sys.exit(not all([port_whole(name) for name in MODELS]))
