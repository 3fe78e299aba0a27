"""Prints everything that is measured, as one JSON object."""

import json
import os
import warnings
from typing import Any, Dict

from . import building, classes, loading, names, restricted, saving, script
from .release import torch


def measure() -> Dict[str, Any]:
    # First, because importing more of torch lengthens the allow-list.
    weights_only = restricted.measure()
    container, tensor = saving.container(), saving.tensor_encoding()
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
        **script.measure(layouts),
    }
    if weights_only:
        facts["weights_only"] = weights_only
    # Last, because some modules patch others as they are imported.
    built = building.collect()
    unimported = names.import_below("torch")
    spaces = names.namespaces()
    defined = names.definitions(spaces)
    return {
        **facts,
        "globals": {module: list(space) for module, space in spaces.items()},
        "unimported": unimported,
        "aliases": names.aliases(spaces),
        "arguments": names.argument_counts(defined),
        "classes": classes.measure(defined, built),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # Whatever torch prints, from Python or from C++, goes to the standard error.
    with os.fdopen(os.dup(1), "w") as out:
        os.dup2(2, 1)
        json.dump(measure(), out)
    # With every module imported, shutting down is slow and can crash.
    os._exit(0)
