# RUN: %python %s %fixtures
"""Converted for a release, a layer has the class and attributes that the release writes itself."""

import re
import subprocess
import sys

CASES = [
    ("1.9", "0.4", "ReLU"),
    ("2.13", "1.1", "Tanh"),
    ("1.1", "2.13", "Tanh"),
    ("1.9", "1.6", "MultiheadAttention"),
    ("1.6", "1.9", "MultiheadAttention"),
    ("1.1", "1.9", "LSTM"),
    ("1.1", "1.6", "AvgPool2d"),
    ("1.6", "1.13", "GELU"),
    ("0.4", "2.13", "Conv2d"),
]


def names(release, layer, *flags):
    command = ["ckpt-opt", f"{sys.argv[1]}/{release}/module.{layer}.pth", "--quiet", *flags]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return set(re.findall(r"(?:module @|^  |, (?=_))([\w.]+) [={]", text, re.M))


for source, target, layer in CASES:
    converted, own = names(source, layer, f"--target={target}"), names(target, layer)
    assert converted == own != names(source, layer), (source, target, layer, converted ^ own)
