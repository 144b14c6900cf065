"""A Ranking as a folder of Parquet files, of which any rows can be read or written apart.

Each part has a line for each of some consecutive queries, with its item numbers and scores as
lists. The names of the numbers are in files of their own, and the manifest says the rest.
"""

import json
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank import limits
from rerank.errors import FileError, RerankError, blaming
from rerank.formats import parquet
from rerank.formats.streams import PathLike, label, reading, writing
from rerank.kernels.blocks import map_ordered
from rerank.kernels.rows import pad_rows
from rerank.kernels.types import PADDING, Array, Floats, Items
from rerank.ranking import Ranking
from rerank.ranking.names import Names, distinct, to_arrow, to_numpy
from rerank.ranking.options import Options
from rerank.ranking.origin import Fact, Origin
from rerank.ranking.paged import Paged, split
from rerank.ranking.ragged import Rows
from rerank.ranking.said import ScoreKind

VERSION = 1
MANIFEST = "_rerank.json"
_OURS = re.compile(r"_rerank\.json|(_items|_queries|part-\d+)\.parquet")


@dataclass(frozen=True)
class Part:
    """What the manifest says of one file.

    Attributes:
        own_rank: The best rank, from 0, at which a list holds the number of its own row.
    """

    rows: int
    depth: int
    score_kind: ScoreKind | None
    own_rank: int | None


def is_named(path: PathLike) -> bool:
    """Whether output to this path is meant to be a folder of parts."""
    return Path(path).suffix.lower() == ".parts"


def has_manifest(path: PathLike) -> bool:
    return (Path(path) / MANIFEST).is_file()


def _file(folder: Path, number: int) -> Path:
    return folder / f"part-{number:06}.parquet"


# Writing


def write(lists: Paged, path: PathLike) -> None:
    def one(numbered: tuple[int, slice]) -> Part:
        number, rows = numbered
        return write_part(folder, number, rows.start, lists.rows(rows))

    with staging(path) as folder:
        written = list(map_ordered(one, enumerate(split(len(lists), lists.depth))))
        finish(folder, lists.outline, written)


def write_part(folder: Path, number: int, first: int, lists: Ranking) -> Part:
    """Write the lists of the queries from `first` on. Doing so again is harmless."""
    queries, listed = np.arange(first, first + len(lists)), lists.items != PADDING
    ends = to_arrow(np.append(0, np.cumsum(lists.lengths)))
    columns = {"query": to_arrow(queries)} | {
        name: pa.LargeListArray.from_arrays(ends, to_arrow(values[listed]))
        for name, values in {"items": lists.items, "scores": lists.scores}.items()
        if values is not None
    }
    _save(_file(folder, number), columns)
    own = (lists.items == queries[:, None]).any(axis=0)
    return Part(
        len(lists),
        lists.depth,
        None if lists.scores is None else lists.score_kind,
        int(own.argmax()) if own.any() else None,
    )


def finish(folder: Path, outline: Ranking, parts: Sequence[Part]) -> None:
    """Add the names and the manifest. Of `outline`, the lists do not matter."""
    queries = None if outline.collection else outline.query_names
    named = {"items": outline.item_names, "queries": queries}
    for what, names in named.items():
        if names is not None:
            _save(folder / f"_{what}.parquet", {"name": names})
    manifest = {
        "rerank_parts_version": VERSION,
        "n_items": int(outline.n_items),
        "collection": bool(outline.collection),
        "inferred": bool(outline.inferred),
        "numbered": bool(outline.numbered),
        "named": [what for what, names in named.items() if names is not None],
        "parts": list(map(asdict, parts)),
    }
    with writing(folder / MANIFEST) as stream:
        stream.write(json.dumps(manifest, indent=1).encode())


def _save(path: Path, columns: dict[str, pa.Array]) -> None:
    from pyarrow.parquet import write_table

    with writing(path) as stream:
        write_table(pa.table(columns), stream, use_dictionary=False, write_page_checksum=True)


@contextmanager
def staging(path: PathLike) -> Iterator[Path]:
    """A hidden folder to write in, which takes the place of `path` once it is complete."""
    target = Path(path).resolve()
    hidden = f".{target.name[:100]}.{os.urandom(4).hex()}"
    new, old = target.with_name(f"{hidden}.part"), target.with_name(f"{hidden}.old")
    try:
        _check_replaceable(target, label(path))
        new.mkdir()
    except OSError as error:
        raise FileError(label(path), None, f"cannot write it: {error.strerror}.") from None
    try:
        yield new
        for unfinished in new.glob(".*.part"):  # left by a writer that was killed
            unfinished.unlink(missing_ok=True)
        _check_replaceable(target, label(path))
        if target.exists():
            shutil.copymode(target, new)
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(old, ignore_errors=True)
        with suppress(OSError):
            shutil.rmtree(new.rename(old))  # moved first, since workers may still be writing


def _check_replaceable(target: Path, name: str) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not has_manifest(target) or not all(_OURS.fullmatch(f.name) for f in target.iterdir()):
        cause = "it holds something other than rerank's parts. Move it, or choose another name."
        raise FileError(name, None, cause)


# Reading


def read(path: PathLike, options: Options) -> Paged:
    """A folder of ours. A part is read only when its rows are asked for."""
    folder = _Folder(path, options)
    outline = folder.outline
    omits_query = outline.collection and folder.own_rank is None
    return Paged(outline, np.broadcast_to(folder.depth, len(outline)), folder.take, omits_query)


class _Folder:
    """A folder of parts, open for reading.

    Attributes:
        outline: The Ranking without its lists: its depth is 0.
        depth: The depth of the lists.
        scored: Whether they have scores.
        own_rank: As in `Part`, over all parts.
    """

    def __init__(self, path: PathLike, options: Options) -> None:
        self._path = Path(path)
        with _damage(label(self._path / MANIFEST)), reading(self._path / MANIFEST) as stream:
            manifest = json.load(stream)
            if manifest["rerank_parts_version"] > VERSION:
                raise RerankError("it has a later format version. Upgrade rerank to read it.")
            self._parts = [Part(**part) for part in manifest["parts"]]
            self._starts = np.cumsum([0, *(part.rows for part in self._parts)])
            self.depth = max(part.depth for part in self._parts)
            kind = next((part.score_kind for part in self._parts if part.score_kind), None)
            ranks = [part.own_rank for part in self._parts if part.own_rank is not None]
            self.own_rank, self.scored = min(map(int, ranks), default=None), kind is not None
            if not (
                all(type(part.rows) is type(part.depth) is int for part in self._parts)
                and (np.diff(self._starts) > 0).all()
                and self._starts[-1] < 2**31
                and 0 <= self.depth <= manifest["n_items"] < 2**31
                and kind in (None, *get_args(ScoreKind))
            ):
                raise ValueError("a size or a kind of score is impossible")
            self.outline = self._outline(manifest, kind or "other", options)
        self._last = threading.local()

    def _outline(self, manifest: dict[str, Any], kind: ScoreKind, options: Options) -> Ranking:
        items, queries = (
            self._names(what) if what in manifest["named"] else None
            for what in ("items", "queries")
        )
        collection, numbered = bool(manifest["collection"]), bool(manifest["numbered"])
        queries = items if collection else queries
        with blaming(label(self._path)):
            if options.lists is not None:
                if items is not None and not items.equals(options.lists):
                    raise RerankError("it names its items, and not as `lists=` does. Leave it out.")
                if len(options.lists) < manifest["n_items"]:
                    raise RerankError("it has more items than the lists file has names.")
                items, numbered = options.lists, True
            queries = options.query_lists if queries is None else queries
            collection = collection if options.collection is None else options.collection
            if collection and not (queries is None or items is None or queries.equals(items)):
                raise RerankError("in a collection query i is item i, and here it is not.")
            inferred = options.layout is None and bool(manifest.get("inferred"))
            facts = (
                Fact("format", "a folder of parts, by its manifest.", stated=True),
                Fact("collection", "yes." if collection else "no.", stated=not inferred),
            )
            return Ranking(
                np.empty((self._starts[-1], 0), np.int32),
                score_kind=kind,
                query_names=queries,
                item_names=items,
                n_items=int(manifest["n_items"]),
                collection=collection,
                numbered=numbered,
                origin=Origin(label(self._path), facts=facts),
            ).replace(inferred=inferred)

    def _names(self, what: str) -> Names:
        file = self._path / f"_{what}.parquet"
        with _damage(label(file)):
            return distinct(_load(file)["name"].combine_chunks())

    def take(self, rows: Rows) -> tuple[Items, Floats | None]:
        """The lists in these rows, and their scores. Only the parts that hold them are read."""
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        with blaming(label(self._path)):
            limits.check_lists(len(rows), self.depth, 12 if self.scored else 4)
        items = np.full((len(rows), self.depth), PADDING, np.int32)
        scores = np.full(items.shape, -np.inf) if self.scored else None
        order = np.argsort(rows, kind="stable")
        groups = np.split(order, np.searchsorted(rows[order], self._starts))[1:-1]

        def fill(number: int) -> None:
            part, places = self._recent(number), groups[number]
            within = rows[places] - self._starts[number]
            items[places, : part.depth] = part.items[within]
            if scores is not None and part.scores is not None:
                scores[places, : part.depth] = part.scores[within]

        list(map_ordered(fill, [number for number, group in enumerate(groups) if len(group)]))
        return items, scores

    def _recent(self, number: int) -> Ranking:
        """A thread tends to ask for the same one or two parts several times running."""
        held: dict[int, Ranking] = vars(self._last).setdefault("parts", {})
        if number not in held:
            if len(held) > 1:
                del held[next(iter(held))]
            held[number] = self._part(number)
        return held[number]

    def _part(self, number: int) -> Ranking:
        file, rows = _file(self._path, number), np.arange(*self._starts[number : number + 2])
        table = _load(file)
        with _damage(label(file)):
            items = _rows(table["items"], PADDING)
            queries = to_numpy(_whole(table["query"].combine_chunks()))
            if not np.array_equal(queries, rows) or items.shape[1] > self.depth:
                raise ValueError("its queries or its depth are not those in the manifest")
            scores = _rows(table["scores"], -np.inf) if self.scored and items.size else None
            return Ranking(items, scores, n_items=self.outline.n_items, collection=False)


def _rows(column: pa.ChunkedArray, fill: float) -> Array:
    lists = _whole(column.combine_chunks())
    if not (pa.types.is_integer(kind := lists.type.value_type) or pa.types.is_floating(kind)):
        raise ValueError(f"it has lists of {kind}, not of numbers")
    lengths = to_numpy(pc.list_value_length(lists))
    limits.check_lists(len(lengths), lengths.max(initial=0), 12)
    return pad_rows(to_numpy(_whole(lists.flatten())), lengths, fill)


def _whole(values: pa.Array) -> pa.Array:
    if values.null_count:
        raise ValueError("values are missing")
    return values


def _load(file: Path) -> pa.Table:
    with reading(file) as stream:
        return parquet.load_parquet(label(file), stream)


@contextmanager
def _damage(path: str) -> Iterator[None]:
    """Whatever goes wrong is put down to the file."""
    try:
        with blaming(path):
            yield
    except FileError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, pa.ArrowException) as e:
        raise FileError(path, None, f"it is damaged ({e}). Write the folder again.") from None
