"""Reading and writing Rankings. A file is recognised, then parsed, and then resolved."""

import os
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from rerank.errors import FileError, RerankError, blaming, rows_as_lines
from rerank.formats import catalogue, parquet, parts
from rerank.formats.lists import read_lists
from rerank.formats.source import Source
from rerank.formats.spelling import SPACE
from rerank.formats.streams import PathLike, extension, label, reading, writing
from rerank.ranking import Ranking, outlined
from rerank.ranking.depths import Depth, checked_depth
from rerank.ranking.names import Names, NamesLike, distinct, matches
from rerank.ranking.options import ColumnsLike, Format, Layout, Options, Order, check_choice
from rerank.ranking.origin import Origin
from rerank.ranking.paged import Paged


def read(
    path: PathLike,
    *,
    lists: PathLike | NamesLike | None = None,
    query_lists: PathLike | NamesLike | None = None,
    format: Format | None = None,
    layout: Layout | None = None,
    depth: Depth = None,
    columns: ColumnsLike | None = None,
    header: bool | None = None,
    row_labels: bool | None = None,
    order: Order | None = None,
) -> Ranking:
    """Read ranked lists, a matrix, a TREC run, a table, a submission, JSON, Parquet or npz.

    The other arguments are for what the file does not tell. An error names the one that it needs.

    Args:
        path: The file, which may be compressed, or "-" for standard input.
        lists: The items' names in order, or a lists file.
        query_lists: The same for the queries, where they are not the items.
        format: The format.
        layout: "collection" if line i belongs to item i, "unordered" if a line's first entry is
            its query, "gallery" if the queries are not items.
        depth: How many items of each list to keep. A matrix is cut as it is read.
        columns: A table's columns in order, as "query,item,rank", or by heading, as "item=url".
        header: Whether the first line is a header.
        row_labels: Whether each row of lists or of a matrix starts with its query's id.
        order: Whether "score" or "rank" decides, where a run's two columns disagree.
    """
    how = {"format": format, "layout": layout, "columns": columns, "header": header}
    how |= {"row_labels": row_labels, "order": order}
    found = read_all(path, lists=lists, query_lists=query_lists, depth=depth, **how)
    if len(found) > 1:
        cause = f"it holds {len(found)} rankings. rerank.read_all reads them all."
        raise FileError(label(path), None, cause)
    return found[0]


def read_all(path: PathLike, *, depth: Depth = None, **how: Any) -> list[Ranking]:
    """Like `read`, for a table that may hold the rankings of several systems."""
    names = {key: _names(how.pop(key, None)) for key in ("lists", "query_lists")}
    options = Options(**names, depth=checked_depth(depth, None), **how)
    with blaming(label(path)):
        return [lists.cut(options.depth).whole() for lists in opened(path, options)]


def opened(path: PathLike, options: Options) -> list[Paged]:
    """The inputs in a file or a folder. `options.depth` cuts only matrices."""
    if path != "-" and parts.has_manifest(path):
        return [parts.read(path, options)]
    if path != "-" and Path(path).is_dir():  # of Parquet runs, such as Spark and Dask write
        with blaming(label(path)):
            records = parquet.load(_each_open(Path(path)), options.columns, truth=False)
            inputs = records.inputs(Origin(label(path), "parquet"))
            return [Paged.of_ragged(*outlined(said, options)) for said in inputs]
    with reading(path) as stream:
        source = Source(label(path), stream, options)
        with rows_as_lines(source.path, source):
            inputs = catalogue.recognise(source).read(source)
            return [Paged.of_ragged(*outlined(said, options)) for said in inputs]


def _each_open(folder: Path) -> Iterator[tuple[str, BufferedReader]]:
    if not (files := sorted(folder.glob("[!_.]*.parquet"))):
        raise RerankError("it is a folder without Parquet parts. Name a file.")
    for file in files:
        with reading(file) as stream:
            yield label(file), stream


def write(ranking: Ranking | Paged, path: PathLike = "-", format: Format | None = None) -> None:
    """Write a Ranking, whole or not at all.

    Args:
        ranking: What to write.
        path: The file, compressed if it ends in .gz or the like, or "-" for standard output.
        format: By default the one that the extension tells, else the one that was read.
    """
    check_choice("format", format, Format)
    lists = Paged.of(ranking)
    if format is None and parts.is_named(path):
        parts.write(lists, path)
        return
    outline = lists.outline
    format = format or told_by_extension(path, outline.origin.format) or _default_format(outline)
    if format in ("numeric", "numeric1", "distance", "similarity") and not outline.numbered:
        raise RerankError(
            f"the {format} format refers to items by their line in a lists file. Give `lists=`."
        )
    if format not in ("npz", "json") and not any(lists.map(lambda piece: piece.lengths.any())):
        raise RerankError("there are no results to write.")
    tabbed = format == "table" and extension(path) == ".tsv"
    with writing(path) as stream:
        (catalogue.TSV if tabbed else catalogue.WRITERS[format])(lists, stream)


def told_by_extension(path: PathLike, read_as: str | None = None) -> Format | None:
    """The format that a name asks for. Of several, it is the one that was read."""
    found = [entry.formats for entry in catalogue.ENTRIES if extension(path) in entry.extensions]
    if any(read_as in formats for formats in found):
        return (
            "table" if read_as == "msmarco" and extension(path) == ".csv" else cast(Format, read_as)
        )
    return next(iter(found[0])) if found else None


def _default_format(outline: Ranking) -> Format:
    origin, names = outline.origin, outline.item_names
    plain = origin.format in (None, "named", "numeric", "numeric1") or origin.is_matrix
    if not plain and not (origin.format == "list" and len(outline) > 1):
        return cast(Format, origin.format)
    spaced = names is not None and matches(names, SPACE).any()
    # Plain lists would lose the queries' ids, unless the user has those in a file of their own.
    if outline.query_names is not None and not outline.collection and not origin.query_lists:
        return "table" if spaced or matches(outline.query_names, SPACE).any() else "trec"
    if origin.format in ("named", "numeric", "numeric1"):
        return cast(Format, origin.format)
    return "numeric" if names is None or (outline.numbered and spaced) else "named"


def _names(given: PathLike | NamesLike | None) -> Names | None:
    if given is None:
        return None
    return read_lists(given) if isinstance(given, str | os.PathLike) else distinct(given)
