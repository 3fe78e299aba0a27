"""Trains adapters on distilgpt2 for a few steps, merges them, and compares the logits with peft's.

usage: real_adapter.py CKPT_OPT FOLDER. It downloads the model from the Hugging Face Hub.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

tool, folder = sys.argv[1], Path(sys.argv[2])
base = Path(
    snapshot_download("distilbert/distilgpt2", allow_patterns=["config.json", "model.safetensors"])
)
torch.manual_seed(0)
tokens = torch.randint(50_000, (2, 32))
for options in ({}, {"use_dora": True}):
    model = AutoModelForCausalLM.from_pretrained(base)
    before = model(tokens).logits
    config = LoraConfig(
        r=8, target_modules="all-linear", fan_in_fan_out=True, task_type="CAUSAL_LM", **options
    )
    model = get_peft_model(model, config)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    for _ in range(4):
        optimizer.zero_grad()
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
    model.save_pretrained(folder / "adapter")
    shutil.copyfile(base / "config.json", folder / "config.json")
    (folder / "model.safetensors").unlink(missing_ok=True)
    merge = f"--pass=merge-lora{{adapter={folder}/adapter}}"
    subprocess.run(
        [tool, base / "model.safetensors", merge, "--verify", "-o", folder / "model.safetensors"],
        check=True,
    )
    wanted, got = (
        model.eval()(tokens).logits,
        AutoModelForCausalLM.from_pretrained(folder)(tokens).logits,
    )
    moved, error = (wanted - before).abs().max(), (wanted - got).abs().max()
    print(f"{options}: training moved the logits by {moved:.3g}; ours are off by {error:.3g}")
    assert error < moved / 10_000
