"""Finding and importing plugins. Importing one is what registers its methods."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from rerank.errors import FileError, NameTaken, PluginError, RerankError
from rerank.registry.faults import authored, package_of

ENTRY_POINT_GROUP = "rerank.plugins"

_log = logging.getLogger("rerank")
_tried: set[str] = set()
_lock = threading.RLock()


def load_plugins(*paths: str | os.PathLike[str], strict: bool = False) -> list[str]:
    """Import plugins that are not installed, and return the names of their top-level modules.

    Args:
        paths: Python files, folders of them, or packages' folders with a pyproject.toml.
        strict: Raise if one does not load, instead of logging a warning.
    """
    modules: list[str] = []
    for path in map(Path, paths):
        if (project := path / "pyproject.toml").is_file() and (
            entries := _entries(project, strict)
        ):
            for module in entries:
                load = partial(_import_from_project, module, path.resolve())
                _try(f"{module} in {path.resolve()}", module, load, strict)
            modules += map(package_of, entries)
        elif path.is_dir() or (path.is_file() and path.suffix == ".py"):
            for file in sorted(path.glob("[!_.]*.py")) if path.is_dir() else [path]:
                spec = _file_spec(file.resolve())
                _try(str(spec.origin), spec.name, partial(_execute, spec), strict)
                modules.append(spec.name)
        else:
            raise RerankError(
                f"{path}: a plugin is a .py file, a folder of them, or a package's folder."
            )
    return modules


def load_from_environment() -> None:
    """Import the files and folders in RERANK_PLUGINS."""
    load_plugins(*paths_in_environment())


def paths_in_environment() -> list[str]:
    # An empty entry would mean the working directory.
    return list(filter(None, os.environ.get("RERANK_PLUGINS", "").split(os.pathsep)))


def discover() -> None:
    """Import the plugins named in the environment, and the installed ones."""
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    load_from_environment()
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        _try(f"{entry.name} ({entry.value})", entry.module, entry.load)


def _try(name: str, module: str, load: Callable[[], object], strict: bool = False) -> None:
    with _lock:
        if name in _tried:
            return
        _tried.add(name)
        try:
            with authored(f"the plugin {name} did not load", module):
                load()
        except (PluginError, RerankError) as error:
            if strict or isinstance(error, NameTaken):
                _tried.remove(name)  # so that it is an error the next time too
                raise
            _log.warning("%s", error)


def _file_spec(file: Path) -> ModuleSpec:
    name = f"rerank_plugin_{file.stem.replace('.', '_')}"
    while name in sys.modules and sys.modules[name].__file__ != str(file):
        name += "_"  # two folders may hold files of one name
    spec = spec_from_file_location(name, file)
    assert spec is not None
    return spec


def _entries(project: Path, strict: bool) -> list[str]:
    """The modules that installing a package would register."""
    import tomllib

    try:
        with project.open("rb") as stream:
            groups = tomllib.load(stream).get("project", {}).get("entry-points", {})
    except ValueError as error:
        raise FileError(str(project), None, f"it is not valid TOML: {error}.") from None
    targets = groups.get(ENTRY_POINT_GROUP, {}).values()
    # Without its quotes, the group's name reads as two.
    if not targets and (strict or "plugins" in groups.get("rerank", {})):
        table = f'[project.entry-points."{ENTRY_POINT_GROUP}"]'
        cause = f'installing this would register nothing. Add {table}, with name = "your_module".'
        raise FileError(str(project), None, cause)
    return [target.partition(":")[0].strip() for target in targets]


def _import_from_project(module: str, folder: Path) -> None:
    """Import under its real name, so that it stands in for an installed copy."""
    top = package_of(module)
    spec = PathFinder.find_spec(top, [str(folder / "src"), str(folder)])
    if spec is None:
        raise RerankError(f"pyproject.toml names {top}, which is neither there nor in src/.")
    if top not in sys.modules:
        _execute(spec)
    elif (other := sys.modules[top].__file__) and Path(other).resolve() != Path(str(spec.origin)):
        raise RerankError(f"{top} was imported from {other} already. Load this folder first.")
    import_module(module)


def _execute(spec: ModuleSpec) -> None:
    module = sys.modules[spec.name] = module_from_spec(spec)
    assert spec.loader is not None
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
