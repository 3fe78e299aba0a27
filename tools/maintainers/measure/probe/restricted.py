"""What torch.load(weights_only=True) accepts."""

import importlib
from typing import Any, Dict, Optional

from .checkpoints import Call, zip_file
from .release import HAS_RESTRICTED_LOADER, isolated, load_with


def accepts(value: Any, **options: bool) -> bool:
    return bool(isolated(lambda: load_with(zip_file(value), **options) is not None))


def measure() -> Optional[Dict[str, Any]]:
    if not HAS_RESTRICTED_LOADER:
        return None
    unpickler = importlib.import_module("torch._weights_only_unpickler")
    # Parts of torch register their classes in the list that is meant for users.
    registered: Any = getattr(unpickler, "_get_user_allowed_globals", dict)()
    return {
        "default": not accepts(Call("argparse.Namespace")),
        "floats": accepts(0.5, weights_only=True),
        "globals": sorted({*unpickler._get_allowed_globals(), *registered}),
    }
