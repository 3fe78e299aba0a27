# RUN: %python %s %S/Inputs %t
"""Functions and classes that dill and cloudpickle saved by value pass through unchanged.

Python's own unpickler reads each file with stand-ins that record every call and change.
"""

import io
import pathlib
import pickle
import subprocess
import sys
import zipfile
from typing import Any

inputs, output = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2])


def trace(path: pathlib.Path) -> list[str]:
    events: list[str] = []

    def made(*origin: object) -> type:
        events.append(repr(origin))
        return StandIn(f"#{len(events)}", (), {"__new__": made})

    class StandIn(type):
        def __repr__(cls) -> str:
            return cls.__name__

        def __call__(cls, *arguments: object) -> type:
            return made("call", cls, arguments)

        def __setstate__(cls, state: object) -> None:
            made("state", cls, state)

        def __setitem__(cls, key: object, value: object) -> None:
            made("item", cls, key, value)

    class Tracer(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) == ("torch.storage", "_load_from_bytes"):
                return lambda _: "storage"
            module = module.replace("__builtin__", "builtins")
            if name in ("set", "encode", "bytes"):
                return super().find_class(module, name)
            return StandIn(f"{module}.{name}", (), {"__new__": made})

        def persistent_load(self, _: object) -> str:
            return "storage"

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            content = archive.read(next(n for n in archive.namelist() if n.endswith("data.pkl")))
    else:
        content = path.read_bytes()
    made("result", Tracer(io.BytesIO(content)).load())
    return events


def convert(*arguments: object) -> str:
    command = ["ckpt-opt", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


for name in "dill.pth", "cloudpickle.pth", "cloudpickle.pkl":
    expected = trace(inputs / name)
    assert any("'power'" in event for event in expected)
    for flags in [], ["--target=2.13", "--map-location=cpu"]:
        convert(inputs / name, *flags, "-o", output)
        assert trace(output) == expected, (name, flags)

    weights = convert(inputs / name, "--pass=select{path=model}", "--pass=state-dict")
    assert "shift = tensor<2xf32>([1.0, 2.0])" in weights and '"norm.bias"' in weights, weights
