"""What torch.jit.load accepts: layouts, file versions and operators."""

import collections
import io
import itertools
import json
import mmap
import re
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, Dict, Iterator, List

from .release import isolated, nn, torch

# Other namespaces depend on the build's libraries, and on what has been imported.
NAMESPACES = "(?:aten|prim|quantized)"
# From 1.6 the compiler defines these as functions: they have no schema, yet calls of them load.
BUILT_IN = {"aten::list_with_default", "prim::shape"}

MODEL = {
    "protoVersion": "1",
    "mainModule": {"name": "archive", "torchscriptArena": {"key": "code/archive.py"}},
}
JSON_RECORDS = {
    "model.json": json.dumps(MODEL),
    "code/archive.py": "op_version_set = 0\ndef forward(self, x: Tensor) -> Tensor:\n  return x\n",
}
PICKLE_RECORDS = {
    "data.pkl": b"\x80\x02c__torch__\nM\n)\x81}(X\x08\x00\x00\x00training\x89ub.",
    "constants.pkl": b"\x80\x02).",
    "code/__torch__.py": "op_version_set = 1\n"
    "class M(Module):\n"
    "  __parameters__ = []\n"
    "  training : bool\n"
    "  def forward(self: __torch__.M, x: Tensor) -> Tensor:\n"
    "    return x\n",
}
LAYOUTS: Dict[str, Dict[str, Any]] = {"script-json": JSON_RECORDS, "script-pickle": PICKLE_RECORDS}


def runs(archive: bytes) -> bool:
    with tempfile.NamedTemporaryFile() as file:
        file.write(archive)
        file.flush()
        return bool(torch.jit.load(file.name)(torch.ones(2)).sum() == 2)


def loads(layout: str, version: int) -> bool:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {"version": f"{version}\n", **LAYOUTS[layout]}.items():
            archive.writestr(f"archive/{name}", content)
    return bool(isolated(partial(runs, file.getvalue())))


def loads_own_flatbuffer() -> bool:
    module = torch.jit.trace(nn.Identity(), torch.ones(2))
    return runs(module._save_to_buffer_for_lite_interpreter(_use_flatbuffer=True))


def features() -> List[str]:
    found = [layout for layout in LAYOUTS if loads(layout, 1)]
    return [*found, "script-flatbuffer"] if isolated(loads_own_flatbuffer) else found


def highest_version(layout: str) -> int:
    return next(version for version in itertools.count(1) if not loads(layout, version + 1))


def names_in_libraries() -> Iterator[str]:
    for library in Path(torch.__path__[0]).glob("lib/libtorch*.so*"):
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
            yield from map(bytes.decode, re.findall(NAMESPACES.encode() + rb"::\w+", text))


def schemas() -> List[Any]:
    if hasattr(torch._C, "_jit_get_all_schemas"):
        return list(torch._C._jit_get_all_schemas())
    names = set(names_in_libraries())
    return [schema for name in names for schema in torch._C._jit_get_schemas_for_operator(name)]


def operators() -> Dict[str, List[str]]:
    """Each operator's overloads, as in ".Tensor(Tensor self, Tensor other) -> Tensor"."""
    found = collections.defaultdict(set)
    for schema in schemas():
        if re.match(NAMESPACES + "::", schema.name) and schema.name not in BUILT_IN:
            # Releases differ in whether they bracket a single result.
            text = re.sub(r"-> \(([^,]+)\)$", r"-> \1", str(schema))
            found[schema.name].add(text[len(schema.name) :])
    return {name: sorted(found[name]) for name in sorted(found)}


def measure(found: List[str]) -> Dict[str, Any]:
    """A release that has none of the layouts among its features has no version."""
    versions = [highest_version(layout) for layout in LAYOUTS if layout in found]
    return {**({"script_version": max(versions)} if versions else {}), "operators": operators()}
