"""Inputs that the workers open for themselves."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from rerank.errors import FileError, RerankError
from rerank.features import Features, as_features
from rerank.formats import parts, read_with
from rerank.formats.features import read_features
from rerank.formats.options import Options
from rerank.formats.streams import PathLike
from rerank.kernels.types import Floats, Ints, Items
from rerank.ranking import Ranking


@dataclass(frozen=True)
class Stored:
    """Lists in a file, or in a folder of parts, that the workers can reach.

    Attributes:
        path: Where they are.
        options: How to read them.
        depth: How much of each list to use, if not all.
        notes: What the methods that made them have to say.
    """

    path: PathLike
    options: Options = field(default_factory=Options)
    depth: int | None = None
    notes: tuple[str, ...] = ()

    def __fspath__(self) -> str:
        return str(Path(self.path))

    def open(self) -> Ranking:
        """The Ranking. Of parts, rows are read only when they are asked for."""
        if parts.has_manifest(self.path):
            return _OnDisk(parts.Folder(self.path, self.options), self.depth)
        return self.load()

    def load(self) -> Ranking:
        """The Ranking, in memory."""
        check_visible(self.path)
        ranking = read_with(self.path, self.options)
        return ranking.cut(self.depth or ranking.depth)


@dataclass(frozen=True)
class StoredFeatures:
    """A file of vectors that the workers can reach, with the arguments of `read_features`."""

    path: PathLike
    lists: PathLike | None = None
    named: bool | None = None

    def open(self) -> Features:
        check_visible(self.path)
        return read_features(self.path, self.lists, named=self.named)


Lists = Ranking | Stored | PathLike
Vectors = Features | StoredFeatures | PathLike | ArrayLike


def lists_source(given: Lists) -> Ranking | Stored:
    if isinstance(given, Ranking):
        return given
    if not hasattr(given, "__fspath__") and not isinstance(given, str):
        raise RerankError(f"expected a Ranking or a path, not a {type(given).__name__}.")
    stored = given if isinstance(given, Stored) else Stored(given)
    return replace(stored, path=_absolute(stored.path))


def vectors_source(given: Any) -> Features | StoredFeatures:
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        given = StoredFeatures(given)
    if not isinstance(given, StoredFeatures):
        return as_features(given)
    return replace(given, path=_absolute(given.path), lists=given.lists and _absolute(given.lists))


def opened(source: Ranking | Stored) -> Ranking:
    return source if isinstance(source, Ranking) else source.open()


def loaded(source: Ranking | Stored) -> Ranking:
    return source if isinstance(source, Ranking) else source.load()


def check_visible(path: PathLike) -> None:
    if not Path(path).exists():
        cause = "a worker does not find it. Use a file system that all share, at the same path."
        raise FileError(str(path), None, cause)


def _absolute(path: PathLike) -> Path:
    """Workers have working directories of their own."""
    if path == "-":
        raise RerankError("workers cannot read standard input. Save it to a file first.")
    return Path(path).absolute()


def take(ranking: Ranking, rows: Ints) -> tuple[Items, Floats | None]:
    """The items and scores in some rows of what `opened` returned."""
    if isinstance(ranking, _OnDisk):
        return ranking.shelf.take(rows)
    return ranking.items[rows], None if ranking.scores is None else ranking.scores[rows]


@dataclass(frozen=True)
class _Shelf:
    """Stands in for a Ranking's array of items, as far as `items[rows]` goes."""

    folder: parts.Folder
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Ints) -> Items:
        return self.take(rows)[0]

    def take(self, rows: Ints) -> tuple[Items, Floats | None]:
        items, scores = self.folder.take(rows)
        return items[:, : self.shape[1]], None if scores is None else scores[:, : self.shape[1]]


class _OnDisk(Ranking):
    """A Ranking whose lists stay in their parts. It serves judges and `take`, never methods."""

    shelf: _Shelf

    def __init__(self, folder: parts.Folder, depth: int | None) -> None:
        shelf = _Shelf(folder, (len(folder.outline), min(folder.depth, depth or folder.depth)))
        vars(self).update(vars(folder.outline), items=shelf, shelf=shelf)

    @cached_property
    def omits_query(self) -> bool:
        own_rank = self.shelf.folder.own_rank
        return self.collection and (own_rank is None or own_rank >= self.depth)
