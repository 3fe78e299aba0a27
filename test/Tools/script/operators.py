"""Traces the samples of each operator in PyTorch's own tests, and compares archive and package.

usage: operators.py CKPT_OPT [NAME...]
"""

import importlib
import io
import itertools
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten

SAMPLES = 10


def traced_samples(info):
    """Gives a module with a child for each sample that tracing takes, and the inputs of each."""
    module, inputs = torch.nn.Module(), {}
    supported = info.supported_dtypes("cpu")
    for dtype in [each for each in (torch.float32, torch.int64) if each in supported] or [
        *supported
    ][:1]:
        samples = list(itertools.islice(info.sample_inputs("cpu", dtype), 200))
        for sample in samples[:: max(len(samples) // SAMPLES, 1)]:
            leaves, tree = tree_flatten((sample.input, sample.args, sample.kwargs))
            tensors = [each for each in leaves if isinstance(each, torch.Tensor)]

            class Sample(torch.nn.Module):
                def forward(self, *given, leaves=leaves, tree=tree):
                    rest = iter(given)
                    filled = [next(rest) if torch.is_tensor(each) else each for each in leaves]
                    first, arguments, options = tree_unflatten(filled, tree)
                    return info.op(first, *arguments, **options)

            try:
                child = torch.jit.trace(Sample(), copies(tensors), check_trace=False)
                torch.jit.load(buffer_of(child))
            except Exception:
                continue
            module.add_module(f"sample{len(inputs)}", child)
            inputs[f"sample{len(inputs)}"] = tensors
    return torch.jit.script(module), inputs


def buffer_of(module):

    return io.BytesIO(module.save_to_buffer())


def copies(tensors):
    return tuple(each.clone() for each in tensors)


def run(module, tensors):
    torch.manual_seed(0)
    return module(*copies(tensors))


def judge(tool, info, folder):
    module, inputs = traced_samples(info)
    if not inputs:
        return "untraceable", ""
    module.save(f"{folder}.pt")
    done = subprocess.run(
        [tool, f"{folder}.pt", "--emit=python", "-o", folder], capture_output=True, text=True
    )
    if done.returncode:
        return "refused" if done.returncode == 1 else "BROKEN", done.stderr
    archive, package = torch.jit.load(f"{folder}.pt"), importlib.import_module(folder.name).load()
    for name, tensors in inputs.items():
        try:
            expected = run(getattr(archive, name), tensors)
        except RuntimeError:
            continue
        try:
            result = run(getattr(package, name), tensors)
        except Exception as error:
            return "BROKEN", f"{name}: {error!r}"
        if "empty" in info.name or info.name.startswith("resize"):
            result, expected = result.shape, expected.shape
        try:
            assert type(result) is type(expected), f"{type(result)} is not {type(expected)}"
            torch.testing.assert_close(result, expected, equal_nan=True)
        except AssertionError as error:
            return "WRONG", f"{name}: {error}"
    uses_dispatcher = any("torch.ops." in path.read_text() for path in folder.glob("[!_]*.py"))
    return "ok, through torch.ops" if uses_dispatcher else "ok", ""


def main(tool, *names):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch, torch.jit.optimized_execution(False):
        sys.path.insert(0, scratch)
        for number, info in enumerate(op_db):
            if (names and info.name not in names) or not info.supported_dtypes("cpu"):
                continue
            importlib.invalidate_caches()
            verdict, why = judge(tool, info, Path(scratch, f"package{number}"))
            counts[verdict] += 1
            if verdict not in ("ok", "untraceable"):
                print(f"{verdict}: {info.full_name} {' '.join(why.split())[:300]}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return counts["BROKEN"] + counts["WRONG"] > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
