"""The half of the arithmetic benchmarks that runs under PyTorch: inputs, peers and checks."""

from __future__ import annotations

import sys
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

WEIGHTS = "model.safetensors"


def llama(layers: int, words: int) -> torch.nn.Module:
    from transformers import AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(
        vocab_size=words,
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=layers,
        num_attention_heads=16,
        tie_word_embeddings=False,
    )
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.to_empty(device="cpu")
    for parameter in model.parameters():
        parameter.data.uniform_(-0.05, 0.05)
    return model


def make(kind: str, folder: Path) -> None:
    """Both models have 2 GiB. That of the kind `wide` is two tensors of 1 GiB and little else."""
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(0)
    model = llama(1, 2**18) if kind == "wide" else llama(19, 24_000)
    model.save_pretrained(folder / "base", max_shard_size="10GB")
    weights = model.state_dict()
    for number in (1, 2):
        others = {key: tensor.roll(number, -1) for key, tensor in weights.items()}
        save_file(others, folder / f"other{number}.safetensors")
    quantized = dict(weights)
    for key in [key for key in weights if weights[key].dim() == 2]:
        quantized[key] = (weights[key] * 4096).to(torch.float8_e4m3fn)
        blocks = [-(-extent // 128) for extent in weights[key].shape]
        quantized[f"{key}_scale_inv"] = torch.rand(blocks) / 4096
    save_file(quantized, folder / "float8.safetensors")
    targets = ["lm_head"] if kind == "wide" else "all-linear"
    config = LoraConfig(r=16, lora_alpha=32, target_modules=targets, init_lora_weights=False)
    get_peft_model(model, config).save_pretrained(folder / "adapter", save_embedding_layers=False)


def merge(folder: Path, output: Path) -> None:
    from peft import PeftModel
    from transformers import AutoModelForCausalLM

    base = AutoModelForCausalLM.from_pretrained(folder / "base", dtype=torch.bfloat16)
    merged = PeftModel.from_pretrained(base, folder / "adapter").merge_and_unload()
    merged.save_pretrained(output, max_shard_size="10GB")


def average(folder: Path, output: Path) -> None:
    names = [f"base/{WEIGHTS}", "other1.safetensors", "other2.safetensors"]
    models = [load_file(folder / name) for name in names]
    means = {key: (sum(each[key].float() for each in models) / 3).bfloat16() for key in models[0]}
    output.mkdir()
    save_file(means, output / WEIGHTS)


def dequantize(folder: Path, output: Path) -> None:
    weights = load_file(folder / "float8.safetensors")
    for key in [key for key in weights if f"{key}_scale_inv" in weights]:
        rows, columns = weights[key].shape
        scales = weights.pop(f"{key}_scale_inv").repeat_interleave(128, 0)[:rows, :, None]
        blocks = weights[key].float().view(rows, -1, 128)
        weights[key] = (blocks * scales).view(rows, columns).bfloat16()
    output.mkdir()
    save_file(weights, output / WEIGHTS)


def compare(ours: Path, theirs: Path) -> None:
    """peft rounds the update to bfloat16 before it adds it, so the last bit may differ."""
    with safe_open(ours, "pt") as a, safe_open(theirs / WEIGHTS, "pt") as b:
        assert a.keys() == b.keys()
        for key in a.keys():  # noqa: SIM118 (it is no dict)
            for x, y in zip(
                a.get_tensor(key).split(4096), b.get_tensor(key).split(4096), strict=True
            ):
                torch.testing.assert_close(x, y, rtol=0, atol=y.abs().max().item() / 2**7)


if __name__ == "__main__":
    action, first, second = sys.argv[1:]
    globals()[action](first if action == "make" else Path(first), Path(second))
