"""Finished results, kept in the user's cache folder under a digest of all that they depend on."""

import hashlib
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from rerank.errors import RerankError
from rerank.formats.streams import writing

_PACKAGE = Path(__file__).parents[1]


def digest(parts: Iterable[Any]) -> str:
    """A fingerprint of some arrays, bytes and plain values."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(repr((part.shape, part.dtype)).encode())
            total.update(np.ascontiguousarray(part).data)
        else:
            total.update(repr(part).encode())
    return total.hexdigest()[:32]


def code_digest(functions: Iterable[Callable[..., Any]]) -> str:
    """A fingerprint of rerank's source, and of the plugins that hold these functions."""
    files = set(_PACKAGE.rglob("*.py"))
    for function in functions:
        if function.__module__.startswith("rerank."):
            continue
        file = getattr(sys.modules.get(function.__module__), "__file__", None)
        if file is None:  # a notebook's function may have changed, and nothing would show it
            return os.urandom(16).hex()
        files |= _plugin_files(function.__module__, Path(file))
    return digest(file.read_bytes() for file in sorted(files))


def _plugin_files(module: str, file: Path) -> set[Path]:
    """A plugin's package, or else its one file and the modules beside it, which it may import."""
    package = sys.modules.get(module.partition(".")[0])
    if folders := getattr(package, "__path__", None):
        return {source for folder in folders for source in Path(folder).rglob("*.py")}
    return {file, *(other for other in file.parent.glob("*.py") if other.stem in sys.modules)}


def load(key: str) -> dict[str, float] | None:
    """The figures that were saved under this key, unless they are missing or damaged."""
    try:
        return {name: float(value) for name, value in json.loads(_path(key).read_bytes())}
    except (OSError, TypeError, ValueError):
        return None


def save(key: str, figures: dict[str, float]) -> None:
    try:
        _path(key).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with writing(_path(key)) as stream:
            stream.write(json.dumps(list(figures.items())).encode())
    except (OSError, RerankError) as error:
        logging.getLogger("rerank").warning("a result was not kept for the next run: %s", error)


def _path(key: str) -> Path:
    cache = Path(os.environ.get("RERANK_CACHE") or user_cache_path("rerank"))
    return cache / "bench" / f"{key}.json"
