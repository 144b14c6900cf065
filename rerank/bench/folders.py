"""Collections on disk: `classes.txt`, an optional `lists.txt`, and a file for each view."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rerank.bench.collection import Collection, Source, shuffled
from rerank.errors import FileError, RerankError, blaming
from rerank.evaluation.classes import Classes
from rerank.formats import read
from rerank.formats.features import read_features
from rerank.formats.lists import read_lists
from rerank.formats.truth import read_classes
from rerank.frame.alignment import align
from rerank.ranking import Ranking
from rerank.ranking.names import Names, as_names, name_of, positions

_LISTS = (".txt", ".npz", ".json", ".parquet", ".run", ".trec")
_VECTORS = (".npy", ".csv")
_NOT_VIEWS = ("classes", "lists", "readme", "license")


def sources(paths: Sequence[str | os.PathLike[str]]) -> list[Source]:
    """The collections in these folders, or in the folders that they hold."""
    folders = [folder for path in paths for folder in _collections_in(Path(path))]
    folders = list(dict.fromkeys(Path(os.path.normpath(f.absolute())) for f in folders))
    uses = Counter(folder.name for folder in folders)
    found = []
    for folder in folders:
        views = tuple(sorted({*_files(folder, _LISTS), *_files(folder, _VECTORS)}))
        if not views:
            cause = "it has no view. Add ranked lists as VIEW.txt, or vectors as VIEW.npy."
            raise FileError(str(folder), None, cause)
        name = folder.name if uses[folder.name] == 1 else str(folder)
        found.append(Source(name, views, partial(_load, folder)))
    return found


def _collections_in(path: Path) -> list[Path]:
    if (path / "classes.txt").is_file():
        return [path]
    if inner := sorted(file.parent for file in path.glob("*/classes.txt")):
        return inner
    cause = "it is no folder with a classes.txt. Give one that has it, and a file for each view."
    raise FileError(str(path), None, cause)


def _files(folder: Path, suffixes: Sequence[str]) -> dict[str, Path]:
    """The files of one kind, by the name of their view."""
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        plain = Path(path.name.removesuffix(".gz"))
        if plain.suffix.lower() not in suffixes or plain.stem.lower() in _NOT_VIEWS:
            continue
        if plain.stem in files:
            cause = f"{files[plain.stem].name} is a view of the same name. Rename one of them."
            raise FileError(str(path), None, cause)
        files[plain.stem] = path
    return files


def _load(folder: Path, depth: int | None) -> Collection:
    classes = read_classes(folder / "classes.txt")
    listed = read_lists(folder / "lists.txt") if (folder / "lists.txt").exists() else None
    names = _implied_names(classes) if listed is None else listed

    lists = {}
    for view, path in _files(folder, _LISTS).items():
        with blaming(str(path)):
            lists[view] = _view(path, names, listed)
    vectors = {}
    for view, path in _files(folder, _VECTORS).items():
        with blaming(str(path)):
            vectors[view] = read_features(path).named(names).vectors
    return shuffled(classes.of(names).to_pylist(), lists, vectors, depth)


def _implied_names(classes: Classes) -> Names:
    """Without a lists file, item i is the one named i, or else line i of the classes."""
    numbers = as_names(np.arange(len(classes.names)))
    if set(numbers.to_pylist()) == set(classes.names.to_pylist()):
        return numbers
    return classes.names


def _view(path: Path, names: Names, listed: Names | None) -> Ranking:
    """The lists in a file, with the items numbered as `names` has them."""
    ranking = read(path, lists=listed)  # with no layout stated, lines out of order are refused
    if len(ranking) != len(names):
        cause = f"it has {len(ranking)} lists for {len(names)} items. A view has one for each."
        raise RerankError(cause)
    if not ranking.collection:
        ranking = read(path, lists=listed, layout="collection")
    if ranking.item_names is None:
        return ranking
    if (places := positions(ranking.item_names, names)).min() < 0:
        unknown = name_of(ranking.item_names, places.argmin())
        raise RerankError(f"{unknown!r} is not in classes.txt. Add it, or correct the name.")
    each_alone = Ranking(np.arange(len(names))[:, None], item_names=names, collection=True)
    return align([each_alone, ranking])[1]
