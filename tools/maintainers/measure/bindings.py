"""Prints rules/script/bindings.txt: the operators that torch's Python API offers as they are.

Run it with the newest PyTorch. An overload is listed under each place where a built-in function or
method takes the arguments of its schema.
"""

import collections
import keyword
import re
import textwrap
from pathlib import Path
from typing import Any

import torch
import torchgen

HEADER = """\
# The operators that torch's Python API offers with the arguments of their schemas. A name stands
# for all its overloads, and `name.overload` for one. tools/maintainers/measure/bindings.py writes
# this file, and operators.script goes before it."""
# Each place, its prefix in the names of operators, and where its built-in functions are.
PLACES: dict[str, tuple[Any, str, Any]] = {
    "Tensor": (torch.Tensor, "", torch._C.TensorBase),
    "F": (torch.nn.functional, "", torch._C._nn),
    "torch": (torch, "", torch._C._VariableFunctions),
    "torch.fft": (torch.fft, "fft_", torch._C._fft),
    "torch.linalg": (torch.linalg, "linalg_", torch._C._linalg),
    "torch.special": (torch.special, "special_", torch._C._special),
}


def declared() -> dict[tuple[str, str], set[str]]:
    """The places that native_functions.yaml gives each overload."""
    path = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    places = {}
    for entry in path.read_text().split("\n- func: ")[1:]:
        name, _, overload = entry.partition("(")[0].partition(".")
        fields = dict(re.findall(r"^  (variants|python_module): ([^#\n]+)", entry, re.M))
        variants = fields.get("variants", "function")
        module = fields.get("python_module", "").strip()
        function = {"": "torch", "nn": "F"}.get(module, f"torch.{module}")
        places[name, overload] = {function} if "function" in variants else set()
        # Python's parser reads this default as 0, which means no reduction.
        if "reduction=Mean" in entry.partition("\n")[0]:
            places[name, overload] = set()
        elif "method" in variants and re.match(r"[^(]*\(Tensor(\S*) self\b", entry):
            places[name, overload].add("Tensor")
    return places


def is_built_in(place: str, name: str) -> bool:
    public, prefix, private = PLACES[place]
    short = name.removeprefix(prefix)
    found = getattr(public, short, None)
    usable = not short.startswith("_") and not keyword.iskeyword(short)
    return usable and found is not None and found is getattr(private, name, None)


def main() -> None:
    overloads = collections.defaultdict(list)
    for schema in torch._C._jit_get_all_schemas():
        space, _, name = schema.name.partition("::")
        writes_out = any(each.kwarg_only and each.is_write for each in schema.arguments)
        if space == "aten" and not writes_out:
            overloads[name].append(schema.overload_name)
    places = declared()
    print(HEADER)
    for place in PLACES:
        words = []
        for name, known in sorted(overloads.items()):
            offered = sorted(each for each in known if place in places.get((name, each), ()))
            if offered and is_built_in(place, name):
                words += [name] if len(offered) == len(known) else [f"{name}.{o}" for o in offered]
        print(f"\n{place}:\n" + textwrap.fill(" ".join(words), 100))
    # Anything of these names in a module would hide what nn.Module itself has.
    members = [name for name in dir(torch.nn.Module()) if not name.startswith("__")]
    print("\nnn.Module:\n" + textwrap.fill(" ".join(members), 100))


if __name__ == "__main__":
    main()
