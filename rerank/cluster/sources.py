"""Inputs that the workers open for themselves."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from rerank import formats
from rerank.data.features import Features, as_features
from rerank.errors import FileError, RerankError
from rerank.formats.features import read_features
from rerank.formats.streams import PathLike
from rerank.ranking import Ranking
from rerank.ranking.options import Options
from rerank.ranking.paged import Paged


@dataclass(frozen=True)
class Stored:
    """Lists in a file, or in a folder of parts, that the workers can reach.

    Attributes:
        path: Where they are.
        options: How to read them.
        number: Which input, if the file holds several.
        depth: How much of each list to use, if not all.
        name: What to call them.
        notes: What their reader, or the methods that made them, have to say.
        omits_query: As in `Ranking`, if a worker has looked.
    """

    path: PathLike
    options: Options = field(default_factory=Options)
    number: int | None = None
    depth: int | None = None
    name: str | None = None
    notes: tuple[str, ...] = ()
    omits_query: bool = False

    def __fspath__(self) -> str:
        return str(Path(self.path))

    def cut(self, depth: int | None) -> "Stored":
        return replace(self, depth=depth)

    def inputs(self) -> list[Paged]:
        check_visible(self.path)
        return formats.opened(self.path, self.options)


@dataclass(frozen=True)
class StoredFeatures:
    """A file of vectors, with the arguments of `read_features`."""

    path: PathLike
    lists: PathLike | None = None
    named: bool | None = None

    def load(self) -> Features:
        return read_features(self.path, self.lists, named=self.named)

    def on_worker(self) -> Features:
        check_visible(self.path)
        return self.load()


Source = Ranking | Paged | Stored
Lists = Ranking | Stored | PathLike
Vectors = Features | StoredFeatures | PathLike | ArrayLike


def lists_source(given: Lists) -> Ranking | Stored:
    if isinstance(given, Ranking):
        return given
    if not hasattr(given, "__fspath__") and not isinstance(given, str):
        raise RerankError(f"expected a Ranking or a path, not a {type(given).__name__}.")
    stored = given if isinstance(given, Stored) else Stored(given)
    return replace(stored, path=absolute(stored.path))


def vectors_source(given: Any) -> Features | StoredFeatures:
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        given = StoredFeatures(given)
    if not isinstance(given, StoredFeatures):
        return as_features(given)
    return replace(given, path=absolute(given.path), lists=given.lists and absolute(given.lists))


def opened(source: Source) -> Paged:
    if not isinstance(source, Stored):
        return Paged.of(source)
    inputs = source.inputs()
    if source.number is None and len(inputs) > 1:
        raise FileError(str(source.path), None, "it holds several rankings. Give each alone.")
    return inputs[source.number or 0].cut(source.depth)


def check_visible(path: PathLike) -> None:
    if not Path(path).exists():
        cause = "a worker does not find it. Use a file system that all share, at the same path."
        raise FileError(str(path), None, cause)


def absolute(path: PathLike) -> Path:
    """Workers have working directories of their own."""
    if path == "-":
        raise RerankError("workers cannot read standard input. Save it to a file first.")
    return Path(path).absolute()
