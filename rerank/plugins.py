"""Finding and importing plugins. Importing one is what registers its methods."""

import importlib.util
import logging
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rerank.errors import NameTaken, RerankError

ENTRY_POINT_GROUP = "rerank.plugins"

_log = logging.getLogger("rerank")
_tried: set[str] = set()
_lock = threading.RLock()


def load_plugins(*paths: str | os.PathLike[str]) -> None:
    """Import these Python files, and the ones directly inside these folders."""
    for path in map(Path, paths):
        if not path.is_dir() and not (path.is_file() and path.suffix == ".py"):
            raise RerankError(f"{path}: a plugin is a .py file or a folder of them.")
        for file in sorted(path.glob("[!_.]*.py")) if path.is_dir() else [path]:
            _try(str(file.resolve()), partial(_import_file, file))


def load_from_environment() -> None:
    """Import the files and folders in RERANK_PLUGINS."""
    # An empty entry would mean the working directory.
    load_plugins(*filter(None, os.environ.get("RERANK_PLUGINS", "").split(os.pathsep)))


def discover() -> None:
    """Import the plugins named in the environment, and the installed ones."""
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    load_from_environment()
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        _try(f"{entry.name} ({entry.value})", entry.load)


def _try(name: str, load: Callable[[], object]) -> None:
    with _lock:
        if name in _tried:
            return
        _tried.add(name)
        try:
            load()
        except NameTaken:
            raise
        except (Exception, SystemExit) as error:
            _log.warning("the plugin %s did not load: %s: %s", name, type(error).__name__, error)


def _import_file(file: Path) -> None:
    name = f"rerank_plugin_{file.stem}"
    while name in sys.modules:  # two folders may hold files of one name
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
