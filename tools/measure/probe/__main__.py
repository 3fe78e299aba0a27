"""Prints everything that is measured, as one JSON object."""

import contextlib
import json
import sys
import warnings
from typing import Any, Dict

from . import classes, loading, names, restricted, saving, script
from .release import torch


def measure() -> Dict[str, Any]:
    # First, because importing more of torch lengthens the allow-list.
    weights_only = restricted.measure()
    container, tensor = saving.container(), saving.tensor_encoding()
    modules = names.import_modules()
    layouts = script.features()
    facts = {
        "version": str(getattr(torch, "__version__", "unknown")),
        "reads": loading.containers(),
        "writes": container,
        "tensor": tensor,
        "parameter": saving.parameter_encoding(),
        "dtypes": loading.dtypes(container, tensor),
        "devices": loading.devices(),
        "features": sorted(loading.features(container, tensor) + saving.features() + layouts),
        "globals": {name: names.globals_of(module) for name, module in modules.items()},
        "classes": classes.measure(modules),
        **script.measure(layouts),
    }
    if weights_only:
        facts["weights_only"] = weights_only
    return facts


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(sys.stderr):
        measured = measure()
    json.dump(measured, sys.stdout)
