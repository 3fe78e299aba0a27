"""Writes the fixtures of this folder; needs torch, safetensors 0.8 and transformers 5."""

import os

import torch
from safetensors.torch import save_file, save_model
from transformers import GPT2Config, GPT2LMHeadModel

os.chdir(os.path.dirname(os.path.abspath(__file__)))

NAMES = """float64 float32 float16 bfloat16 int64 int32 int16 int8 uint64 uint32 uint16 uint8
complex64 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu
float4_e2m1fn_x2"""
tensors = {
    name: torch.arange(16, dtype=torch.uint8).reshape(2, 8).view(getattr(torch, name))
    for name in NAMES.split()
}
tensors.update(bool=torch.tensor([True, False]), scalar=torch.tensor(2.5), empty=torch.zeros(0, 3))
save_file(tensors, "dtypes.safetensors", {"license": 'caf\u00e9 "au lait"'})

tied = torch.nn.Sequential(torch.nn.Embedding(2, 1), torch.nn.Linear(1, 2, bias=False))
tied[0].weight = tied[1].weight = torch.nn.Parameter(torch.tensor([[1.0], [2.0]]))
save_model(tied, "tied.safetensors")

torch.manual_seed(0)
config = GPT2Config(vocab_size=8, n_positions=4, n_embd=4, n_layer=1, n_head=1)
GPT2LMHeadModel(config).save_pretrained("gpt2", max_shard_size=600)
os.remove("gpt2/config.json")
os.remove("gpt2/generation_config.json")
