"""The release under measurement, and safe ways to call it."""

import importlib
import inspect
import json
import os
import signal
import tempfile
from typing import Any, Callable

# Imported by name because its interface differs in every release: no stubs could describe it.
torch = importlib.import_module("torch")
nn = importlib.import_module("torch.nn")
optim = importlib.import_module("torch.optim")
autograd = importlib.import_module("torch.autograd")

HAS_RESTRICTED_LOADER = "weights_only" in inspect.signature(torch.load).parameters
TIME_LIMIT_SECONDS = 120


def isolated(action: Callable[[], Any]) -> Any:
    """The JSON result of `action` in a child process; None if it raises or crashes."""
    read_end, write_end = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(TIME_LIMIT_SECONDS)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(1, 2)
            with os.fdopen(write_end, "w") as out:
                out.write(json.dumps(action()))
        finally:
            os._exit(0)
    os.close(write_end)
    with os.fdopen(read_end) as pipe:
        text = pipe.read()
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM:
        raise TimeoutError("an experiment hung, so its result is unknown")
    return json.loads(text) if text else None


def save(value: Any) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        torch.save(value, file.name)
        return file.read()


def load_with(checkpoint: bytes, **options: bool) -> Any:
    with tempfile.NamedTemporaryFile() as file:
        file.write(checkpoint)
        file.flush()
        return torch.load(file.name, **options)


def load(checkpoint: bytes) -> Any:
    """Loads without restriction, whatever the release's default."""
    if HAS_RESTRICTED_LOADER:
        return load_with(checkpoint, weights_only=False)
    return load_with(checkpoint)


def belongs_to_torch(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).split(".")[0] == "torch"


def full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
