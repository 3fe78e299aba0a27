"""Has transformers, peft and diffusers load what --emit=pretrained writes, and compares results.

usage: real_repositories.py CKPT_OPT. It downloads distilgpt2 from the Hugging Face Hub.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import warnings

import peft
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import transformers
from huggingface_hub import snapshot_download
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.fsdp import fully_shard
from transformers import AutoModelForCausalLM, AutoTokenizer

TOOL = os.path.abspath(sys.argv[1])
TOKENS = torch.arange(100, 132).view(2, 16)


def emit(*words):
    subprocess.run([TOOL, *words, "--emit=pretrained", "--quiet"], check=True)


def train(rank, base):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
    mesh = dist.device_mesh.init_device_mesh("cpu", (2,))
    model = AutoModelForCausalLM.from_pretrained(base)
    for part in (*model.transformer.h, model):
        fully_shard(part, mesh=mesh)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    for _ in range(3):
        optimizer.zero_grad()
        model(TOKENS + rank, labels=TOKENS + rank).loss.backward()
        optimizer.step()
    dcp.save(
        dict(zip(("model", "optim"), get_state_dict(model, optimizer), strict=True)),
        checkpoint_id="dcp",
    )
    torch.save(model(TOKENS).logits.detach(), f"logits{rank}.pt")
    dist.destroy_process_group()


def check_training_run():
    base = snapshot_download(
        "distilbert/distilgpt2",
        allow_patterns=["*.json", "*.txt", "model.safetensors"],
        ignore_patterns="*/*",
    )
    torch.multiprocessing.start_processes(train, (base,), 2, start_method="fork")
    emit("dcp", f"--config={base}", "-o", "trained")
    model, found = AutoModelForCausalLM.from_pretrained("trained", output_loading_info=True)
    assert not found["missing_keys"] and not found["unexpected_keys"], found
    assert torch.equal(model(TOKENS).logits, torch.load("logits0.pt"))
    assert not torch.allclose(
        AutoModelForCausalLM.from_pretrained(base)(TOKENS).logits, model(TOKENS).logits
    )
    assert model.lm_head.weight is model.transformer.wte.weight
    assert AutoTokenizer.from_pretrained("trained")("Hello")["input_ids"] == [15496]
    emit("trained", "--pass=cast{to=bf16}", "--max-shard-size=50MB", "-o", "half")
    assert AutoModelForCausalLM.from_pretrained("half", dtype="auto").dtype == torch.bfloat16


def check_adapter():
    def base():
        torch.manual_seed(0)
        config = transformers.GPT2Config(n_layer=1, n_embd=8, n_head=2)
        return transformers.GPT2LMHeadModel(config).eval()

    config = peft.LoraConfig(
        init_lora_weights=False, fan_in_fan_out=True, target_modules=["c_attn"]
    )
    model = peft.get_peft_model(base(), config).eval()
    model.save_pretrained("adapter", safe_serialization=False)
    emit("adapter", "-o", "safe-adapter")
    loaded = peft.PeftModel.from_pretrained(base(), "safe-adapter")
    assert torch.equal(loaded(TOKENS).logits, model(TOKENS).logits)


def check_pipeline():
    from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

    def image(pipeline):
        pipeline.set_progress_bar_config(disable=True)
        seeded = torch.Generator().manual_seed(0)
        return pipeline(generator=seeded, num_inference_steps=2, output_type="np").images

    blocks = {"down_block_types": ["DownBlock2D"] * 2, "up_block_types": ["UpBlock2D"] * 2}
    unet = UNet2DModel(8, block_out_channels=(8, 16), norm_num_groups=4, **blocks)
    pipeline = DDPMPipeline(unet, DDPMScheduler())
    pipeline.save_pretrained("pipeline")
    pipeline.save_pretrained("pipeline", variant="ema", max_shard_size="60KB")
    emit("pipeline", "--pass=cast{to=f16}", "--max-shard-size=20kB", "-o", "cast")
    assert len(os.listdir("cast/unet")) > 8
    unet.half().float()
    for variant in (None, "ema"):
        assert (
            image(DDPMPipeline.from_pretrained("cast", variant=variant)) == image(pipeline)
        ).all()


warnings.simplefilter("ignore")
checks = [check_training_run, check_adapter]
checks += [check_pipeline] * bool(importlib.util.find_spec("diffusers"))
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for check in checks:
        check()
        print(f"transformers {transformers.__version__}: {check.__name__} passes")
