"""The tutorial's GPT2, made of nn.Linear with separate q, k and v, and the OldGPT2 before it.

gpt2.py save NAME [MODEL]   write NAME.pth and NAME.logits with transformers; tiny without MODEL
gpt2.py fresh FILE LOGITS   save a new model of that size, untrained
gpt2.py run FILE LOGITS     load FILE into the new model, and compare its logits
gpt2.py same FILE FILE      compare two state dicts bit for bit
"""

import sys

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.ln_1 = nn.LayerNorm(width)
        self.attn = nn.ModuleDict({n: nn.Linear(width, width) for n in ("q", "k", "v", "out")})
        self.ln_2 = nn.LayerNorm(width)
        self.mlp = nn.ModuleDict(
            {"c_fc": nn.Linear(width, 4 * width), "c_proj": nn.Linear(4 * width, width)}
        )

    def project_in(self, x):
        return [self.attn[name](x) for name in "qkv"]

    def project_out(self, x):
        return self.attn.out(x)

    def forward(self, x):
        q, k, v = (
            part.view(len(x), self.heads, -1).transpose(0, 1)
            for part in self.project_in(self.ln_1(x))
        )
        future = torch.full((len(x), len(x)), -1e30).triu(1)
        weights = (q @ k.transpose(1, 2) / q.shape[2] ** 0.5 + future).softmax(2)
        x = x + self.project_out((weights @ v).transpose(0, 1).flatten(1))
        h = self.mlp.c_fc(self.ln_2(x))
        gelu = h / 2 * (1 + torch.tanh(0.7978845608028654 * (h + 0.044715 * h**3)))
        return x + self.mlp.c_proj(gelu)


class GPT2(nn.Module):
    def __init__(self, vocabulary, positions, width, heads, layers):
        super().__init__()
        self.wte, self.wpe = nn.Embedding(vocabulary, width), nn.Embedding(positions, width)
        self.h = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.ln_f, self.lm_head = nn.LayerNorm(width), nn.Linear(width, vocabulary, bias=False)

    def forward(self, tokens):
        return self.lm_head(self.ln_f(self.h(self.wte(tokens) + self.wpe.weight[: len(tokens)])))


class Conv1D(nn.Module):
    """transformers' linear layer, whose weight is in x out."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        return x @ self.weight + self.bias


class OldBlock(Block):
    def __init__(self, width, heads):
        super().__init__(width, heads)
        self.attn = nn.ModuleDict(
            {"c_attn": Conv1D(width, 3 * width), "c_proj": Conv1D(width, width)}
        )
        self.mlp = nn.ModuleDict(
            {"c_fc": Conv1D(width, 4 * width), "c_proj": Conv1D(4 * width, width)}
        )

    def project_in(self, x):
        return self.attn.c_attn(x).chunk(3, 1)

    def project_out(self, x):
        return self.attn.c_proj(x)


class OldGPT2(nn.Module):
    """Has the keys and shapes of transformers' GPT2LMHeadModel."""

    def __init__(self, vocabulary, positions, width, heads, layers):
        super().__init__()
        self.transformer = t = nn.Module()
        t.wte, t.wpe = nn.Embedding(vocabulary, width), nn.Embedding(positions, width)
        t.h = nn.Sequential(*(OldBlock(width, heads) for _ in range(layers)))
        t.ln_f, self.lm_head = nn.LayerNorm(width), nn.Linear(width, vocabulary, bias=False)

    def forward(self, tokens):
        t = self.transformer
        return self.lm_head(t.ln_f(t.h(t.wte(tokens) + t.wpe.weight[: len(tokens)])))


def save(name, pretrained=None):
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    if pretrained:
        model = GPT2LMHeadModel.from_pretrained(pretrained)
    else:
        model = GPT2LMHeadModel(
            GPT2Config(vocab_size=9, n_positions=8, n_embd=4, n_layer=2, n_head=2)
        )
        for parameter in model.parameters():
            parameter.normal_()
    c = model.eval().config
    tokens = torch.randint(c.vocab_size, (min(c.n_positions, 64),))
    sizes = c.vocab_size, c.n_positions, c.n_embd, c.n_head, c.n_layer
    torch.save(model.state_dict(), name + ".pth")
    torch.save((sizes, tokens, model(tokens[None]).logits[0]), name + ".logits")


def fresh(path, reference):
    torch.save(GPT2(*torch.load(reference)[0]).state_dict(), path)


def run(path, reference):
    sizes, tokens, wanted = torch.load(reference)
    model = GPT2(*sizes)
    try:
        model.load_state_dict(torch.load(path))
    except RuntimeError as error:
        sys.exit(f"error: {error}")
    gap, largest = (model(tokens) - wanted).abs().max(), wanted.abs().max()
    if not gap < 1e-5 * largest:
        sys.exit(f"error: the logits differ by {gap:.2g}")
    print(f"the logits agree to {gap:.2g}; the largest is {largest:.3g}")


def same(*paths):
    a, b = (
        [(key, t.dtype, t.shape, t.numpy().tobytes()) for key, t in torch.load(path).items()]
        for path in paths
    )
    if a != b:
        sys.exit("error: the tensors differ")
    print(f"{len(a)} tensors are the same")


if __name__ == "__main__":
    with torch.no_grad():
        {"save": save, "fresh": fresh, "run": run, "same": same}[sys.argv[1]](*sys.argv[2:])
