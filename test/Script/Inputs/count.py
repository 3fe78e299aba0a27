"""Counts, over a folder of packages, the calls through torch.ops and the layers that are real."""

import ast
import importlib
import sys
import warnings
from pathlib import Path

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
sys.path.insert(0, str(folder))
calls, leaves = [], []
for package in sorted(folder.iterdir()):
    for file in package.glob("[!_]*.py"):
        methods = [
            node
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.FunctionDef)
        ]
        for node in (
            each for method in methods if method.name != "__init__" for each in ast.walk(method)
        ):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                calls.append(ast.unparse(node.func))
    if "traced" not in package.name:
        modules = list(importlib.import_module(package.name).load().modules())[1:]
        leaves += [type(module).__module__ for module in modules if not list(module.children())]

calls = [name for name in calls if not name.startswith("self.")]
dispatched = sum(name.startswith("torch.ops.") for name in calls)
real = sum(name.startswith("torch.nn.") for name in leaves)
print(f"{dispatched} of {len(calls)} calls use torch.ops; {real} of {len(leaves)} leaves are real")
assert dispatched <= 0.05 * len(calls) and real >= 0.9 * len(leaves)
