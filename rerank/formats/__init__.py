"""Reading and writing Rankings. Each format has a module; this one chooses among them."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, cast, get_args

from rerank.errors import FileError, RerankError, suggest
from rerank.formats import (
    archives,
    matrix,
    nested,
    npy,
    npz,
    parts,
    ranked_lists,
    submission,
    tables,
    trec,
)
from rerank.formats.lists import read_lists
from rerank.formats.options import Format, Layout, Options
from rerank.formats.recognise import recognise
from rerank.formats.streams import PathLike, label, reading, writing
from rerank.formats.text import Text
from rerank.kernels.types import Array
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth, checked_depth
from rerank.ranking.names import Names, NamesLike, distinct, matches

Reader = Callable[[Text, Options], Ranking]
Writer = Callable[[Ranking, Format], Iterator[Array]]

_TEXT_FORMATS: dict[str, tuple[Reader, Writer]] = {
    "named": (ranked_lists.read, ranked_lists.write),
    "numeric": (ranked_lists.read, ranked_lists.write),
    "numeric1": (ranked_lists.read, ranked_lists.write),
    "distance": (matrix.read, matrix.write),
    "similarity": (matrix.read, matrix.write),
    "trec": (trec.read, trec.write),
    "submission": (submission.read, submission.write),
}
_EXTENSIONS: dict[str, Format] = {
    ".csv": "submission",
    ".json": "json",
    ".npz": "npz",
    ".parquet": "parquet",
    ".run": "trec",
    ".trec": "trec",
}


def read(
    path: PathLike,
    *,
    lists: PathLike | NamesLike | None = None,
    query_lists: PathLike | NamesLike | None = None,
    format: Format | None = None,
    layout: Layout | None = None,
    depth: Depth = None,
) -> Ranking:
    """Read ranked lists, a matrix, a TREC run, a submission, JSON, Parquet or an npz file.

    Args:
        path: The file, which may be gzipped, or "-" for standard input.
        lists: The items' names in order, or a lists file.
        query_lists: The same for the queries, where they are not the items.
        format: The format, for the rare file whose content does not tell.
        layout: "collection" if line i belongs to item i, "unordered" if a line's first entry is
            its query, "gallery" if the queries are not items. Also told from the content.
        depth: How many items of each list to keep. A matrix is cut as it is read.
    """
    _check_choice("format", format, Format)
    _check_choice("layout", layout, Layout)
    limit = checked_depth(depth, None)
    options = Options(format, _names(lists), _names(query_lists), layout, limit)
    ranking = read_with(path, options)
    return ranking if limit is None else ranking.cut(limit)


def read_with(path: PathLike, options: Options) -> Ranking:
    """`read`, except that `options.depth` cuts only matrices."""
    if path != "-" and Path(path).is_dir():
        return parts.read(path, options)
    with reading(path) as stream:
        if stream.peek(4).startswith(archives.MAGIC):
            return npz.read(label(path), stream, options)
        if stream.peek(6).startswith(npy.MAGIC):
            return npz.read_npy(label(path), stream, options)
        if stream.peek(4).startswith(tables.PARQUET_MAGIC) or options.format == "parquet":
            return tables.read(label(path), [(label(path), stream)], options)
        if options.format == "npz":
            raise FileError(label(path), None, "it is not an npz file. Leave out --from.")
        if options.format == "json" or (options.format is None and nested.looks_like(stream)):
            return nested.read(label(path), stream, options)
        text = Text(label(path), stream)
        options = replace(options, format=options.format or recognise(text.head, options))
        reader, _ = _TEXT_FORMATS[options.format or "named"]
        return reader(text, options)


def write(ranking: Ranking, path: PathLike = "-", format: Format | None = None) -> None:
    """Write a Ranking, whole or not at all.

    Args:
        ranking: What to write.
        path: The file, gzipped if it ends in .gz, or "-" for standard output.
        format: By default the one that the extension tells, else the one that was read.
    """
    _check_choice("format", format, Format)
    if format is None and parts.is_named(path):
        parts.write(ranking, path)
        return
    format = format or told_by_extension(path) or _default_format(ranking)
    if format in ("numeric", "numeric1", "distance", "similarity") and not ranking.numbered:
        raise RerankError(
            f"the {format} format refers to items by their line in a lists file. Give --lists FILE."
        )
    if format not in ("npz", "json") and not ranking.lengths.any():
        raise RerankError("there are no results to write.")
    if format in ("npz", "parquet"):
        with writing(path) as stream:
            (npz.write if format == "npz" else tables.write)(ranking, stream)
        return
    writer = nested.write if format == "json" else _TEXT_FORMATS[format][1]
    with writing(path) as stream:
        for chunk in writer(ranking, format):
            stream.write(chunk.data)


def told_by_extension(path: PathLike) -> Format | None:
    return _EXTENSIONS.get(PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix)


def _default_format(ranking: Ranking) -> Format:
    if ranking.origin.format is not None and not ranking.origin.is_matrix:
        return cast(Format, ranking.origin.format)
    if ranking.query_names is not None and not ranking.collection and not ranking.numbered:
        return "trec"  # plain lists would lose the query ids
    names = ranking.item_names
    return (
        "numeric"
        if names is None or (ranking.numbered and matches(names, r"\s").any())
        else "named"
    )


def _names(given: PathLike | NamesLike | None) -> Names | None:
    if given is None:
        return None
    return read_lists(given) if isinstance(given, str | os.PathLike) else distinct(given)


def _check_choice(what: str, value: str | None, choices: Any) -> None:
    if value is not None and value not in get_args(choices):
        raise RerankError(f"there is no {what} {value!r}. {suggest(value, get_args(choices))}")
