"""Loads a checkpoint of any release into the running one."""

from __future__ import annotations

import atexit
import importlib.util
import os
import pickle
import shutil
import sys
import tempfile
from typing import TYPE_CHECKING, Any

from ._api import convert_quietly, info, warn_of_losses
from ._errors import Refusal
from ._programs import StrPath
from ._restore import NAMES, restore

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._programs import EditOptions

ADVICE = (
    "If you trust the file, pass weights_only=False, which runs whatever it names. "
    'For the weights of a model that was saved whole, pass passes=["state-dict"].'
)

# torch.load does not return these either, and the file keeps them.
AROUND_THE_CHECKPOINT = ["trailing-bytes", "archive-entries", "file-metadata"]


def running_versions(torch: Any) -> dict[str, str]:
    # Importing torch has imported NumPy, if there is one.
    numpy = getattr(sys.modules.get("numpy"), "__version__", "1")
    return {
        "target": torch.__version__,
        "python": "{}.{}".format(*sys.version_info),
        "numpy": ".".join(numpy.split(".")[:2]),
    }


def load_script(path: StrPath, options: dict[str, Any]) -> Any:
    """Translates a TorchScript archive, and imports the package under a name of its own."""
    folder = tempfile.mkdtemp(prefix="ckpt_opt_script_")
    # Tracebacks and torch.compile read the source, so it stays until Python ends.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    warn_of_losses(convert_quietly(path, folder, {**options, "emit": "python"}))
    name = os.path.basename(folder)
    spec: Any = importlib.util.spec_from_file_location(name, os.path.join(folder, "__init__.py"))
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    try:
        return package.load()
    finally:
        os.remove(os.path.join(folder, "weights.pt"))


def load(
    path: StrPath,
    weights_only: bool | None = True,
    *,
    map_location: object = None,
    **options: Unpack[EditOptions],
) -> Any:
    """Converts a temporary copy for the running PyTorch, and returns what `torch.load` makes of it.

    With `weights_only`, a file that names anything but tensors, plain data and a few harmless
    classes raises Refusal, on every release. Without it, a TorchScript archive gives an
    `nn.Module`. `map_location` is a device or its name.
    """
    # None is torch.load's word for its default.
    weights_only = weights_only is not False
    torch = importlib.import_module("torch")
    release = tuple(int(part) for part in torch.__version__.split(".")[:2])
    here = running_versions(torch)
    given = options.get("accept") or []
    accepted = [*([given] if isinstance(given, str) else given), *AROUND_THE_CHECKPOINT]
    first = {
        **here,
        **options,
        "accept": accepted,
        "weights_only": weights_only,
        "spell_out": NAMES if weights_only else None,
        "map_location": map_location,
    }
    # The restricted loader of 1.13 rejects every float, so there the newest one's rules stand in.
    detour = weights_only and release == (1, 13)
    with tempfile.TemporaryDirectory(prefix="ckpt-opt-") as folder:
        copy = os.path.join(folder, "converted")
        try:
            warn_of_losses(
                convert_quietly(path, copy, {**first, "target": "latest"} if detour else first)
            )
        except Refusal as refusal:
            is_script = any("--emit=python -o" in finding.message for finding in refusal.findings)
            if is_script and not weights_only:
                return load_script(path, {"target": here["target"], "map_location": map_location})
            if is_script or any("weights_only" in finding.message for finding in refusal.findings):
                raise Refusal(f"{refusal}\n{ADVICE}", refusal.findings) from None
            raise
        if detour:
            warn_of_losses(convert_quietly(copy, copy, {**here, "accept": accepted}))
        if not weights_only and info(copy, target=here["target"]).format == "pickle":
            with open(copy, "rb") as file:
                return pickle.load(file)
        restriction = {"weights_only": weights_only} if release >= (2, 0) else {}
        loaded = torch.load(copy, **restriction)
    return restore(loaded) if weights_only else loaded
