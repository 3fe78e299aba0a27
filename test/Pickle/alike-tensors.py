# The writer repeats the opcodes of a tensor for others like it. Here a run of alike tensors is
# followed by one that differs in a single field, and PyTorch must read each back as it was.
#
# REQUIRES: torch-2.13
# RUN: rm -rf %t && mkdir %t && cd %t && %{torch-2.13} %s
import subprocess

import torch
from torch import nn

on_gpu = set()
torch.serialization.register_package(
    0, lambda storage: "cuda:1" if storage.data_ptr() in on_gpu else None, lambda *_: None
)


def view(count=6, strides=(2, 1), offset=0, shape=(2, 2), dtype=torch.float32):
    return torch.rand(count).mul(100).to(dtype).as_strided(shape, strides, offset)


def tagged(tensor):
    on_gpu.add(tensor.untyped_storage().data_ptr())
    return tensor


def labelled(tensor):
    tensor.label = "kept"
    return tensor


shared = view()
ODD_ONES = [
    lambda: view(count=7),
    lambda: view(strides=(1, 2)),
    lambda: view(offset=1),
    lambda: view(shape=(2, 1)),
    lambda: view(dtype=torch.float64),
    lambda: view().requires_grad_(),
    lambda: tagged(view()),
    lambda: nn.Parameter(view()),
    lambda: nn.Parameter(view(), requires_grad=False),
    lambda: shared,
    shared.detach,
]
NEWER_ONES = [lambda: labelled(view()), lambda: labelled(nn.Parameter(view())), view()._neg_view]


def facts(path):
    devices, first_use = {}, {}

    def note_device(storage, device):
        devices[storage.data_ptr()] = device
        return storage

    for at, tensor in enumerate(torch.load(path, map_location=note_device, weights_only=False)):
        storage = tensor.untyped_storage()
        yield (
            (type(tensor), tensor.dtype, tensor.requires_grad, vars(tensor), tensor.tolist()),
            (tensor.stride(), tensor.storage_offset(), storage.nbytes()),
            (devices[storage.data_ptr()], first_use.setdefault(storage.data_ptr(), at)),
        )


for target, odd_ones in (("1.1", ODD_ONES), ("2.13", ODD_ONES + NEWER_ONES)):
    tensors = [
        make()
        for usual in (view, lambda: nn.Parameter(view()))
        for odd in odd_ones
        for make in [usual] * 4 + [odd] * 4
    ]
    torch.save(tensors, "in.pth")
    subprocess.run(["ckpt-opt", "in.pth", f"--target={target}", "-o", "out.pth"], check=True)
    for got, wanted in zip(facts("out.pth"), facts("in.pth"), strict=True):
        assert got == wanted, (target, got, wanted)
