"""Feature vectors: .npy, or a table of numbers with or without a header and a column of names."""

import logging
import re

import numpy as np
import pyarrow as pa

from rerank.data.features import Features
from rerank.errors import FileError, RerankError, RowError, blaming, rows_as_lines
from rerank.formats import archives, npy
from rerank.formats.grid import counts_up, rectangle, separator_of
from rerank.formats.lists import name_column, read_lists
from rerank.formats.source import Source
from rerank.formats.streams import PathLike, label, reading
from rerank.formats.table import Table, table_of
from rerank.formats.text import Block, Fields
from rerank.kernels.blocks import map_ordered
from rerank.kernels.rows import Growing
from rerank.kernels.types import Floats, Ints
from rerank.ranking import columns
from rerank.ranking.names import NUMBER, WHOLE, Names, as_names, encode, matches, name_of, to_arrow
from rerank.ranking.options import Options

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?$")
_NO_FEATURE = re.compile(
    r"[a-z]I[dD]$|(?i:^$|^unnamed|^(split|fold)$|(^|[_ ])(id|name|index|label|class)$)"
)


def read_features(
    path: PathLike, lists: PathLike | None = None, *, named: bool | None = None
) -> Features:
    """Read one vector a row. Columns that a header calls ids or labels are no features.

    Args:
        path: A .npy file, or text with numbers separated by commas, semicolons or spaces.
        lists: A lists file, which names the rows, or orders them if they have names.
        named: Whether the first column holds names. By default it does if it holds any text.
    """
    with reading(path) as stream:
        source = Source(label(path), stream, Options())
        with rows_as_lines(source.path, source):
            if source.start.startswith(archives.MAGIC):
                raise RerankError("it is an archive. Save the vectors alone, as .npy or CSV.")
            is_npy = source.start.startswith(npy.MAGIC)
            features = Features(npy.load(stream)) if is_npy else _read_table(source, named)
    if lists is None:
        return features
    names = read_lists(lists)
    if len(names) != len(features):
        cause = f"it has {len(features)} rows, but {label(lists)} has {len(names)} names."
        raise FileError(label(path), None, cause)
    with blaming(label(path)):
        return features.named(names)


def _read_table(source: Source, named: bool | None) -> Features:
    separator_of(source.top, Options())  # it refuses decimal commas
    table = _start(source)
    names_at, left_out = _by_header(table, named) if table.header else _by_content(table, named)
    width = len(table.header or ()) or int(table.body.counts[0])
    kept = np.ones(width, bool)
    kept[left_out] = False

    def parse(block: Block) -> tuple[Names | None, Floats, Ints]:
        fields = table.split(block)
        places = np.arange(len(fields.values)) - np.repeat(fields.starts, fields.counts)
        values = rectangle(fields if kept.all() else fields.only(kept[places]), int(kept.sum()))
        return None if names_at is None else fields.column(names_at), values, fields.lines

    names, vectors = [], Growing(float)
    for own, values, lines in map_ordered(parse, source.text):
        source.keep(lines, values.nbytes, "Save the vectors as .npy, which can stay on disk.")
        names.append(own)
        vectors.add(values)
    ids = None if names_at is None else pa.concat_arrays(names)
    if not named and names_at == 0 and (table.header or "-")[0] == "" and counts_up(ids):
        ids = None  # pandas' index only counts the rows
    features = Features(vectors.view().reshape(-1, max(1, kept.sum())), ids)
    _check_no_total(features)
    return features


def _start(source: Source) -> Table:
    """The table, also where its header numbers the columns, as pandas' does by default."""
    table = table_of(source.text, "name class")
    if table.header is not None or len(table.body) < 2 or not table.body.width:
        return table
    top, below = as_names(table.body.row(0)), table.body.without(rows=1)
    numbers = matches(top, NUMBER)
    if not counts_up(top.filter(to_arrow(numbers))):
        return table
    word_above_number = (~numbers & below.numeric[: len(top)]).any()
    fractions = matches(below.values, r"\d\.\d|\de-").mean() > 0.5
    if word_above_number or numbers.sum() > (1 if fractions else 4):
        return table_of(source.text, "", header=True)
    if numbers.all() and len(top) > 2:
        raise RerankError("its first row may number the columns. Remove it, or name them.")
    return table


def _by_header(table: Table, named: bool | None) -> tuple[int | None, list[int]]:
    """The column of names, and all columns that are no features."""
    header, body = table.header or [], table.body
    # A column with any number in it holds values, and the reader then names what is none.
    places = np.arange(len(body.values)) - np.repeat(body.starts, body.counts)
    words = np.bincount(places, body.numeric, len(header)) == 0
    target = (
        "y" in header
        and "x" not in header
        and matches(table.body.column(header.index("y")), WHOLE).all()
    )
    left_out = [
        column
        for column, heading in enumerate(header)
        if _NO_FEATURE.search(heading)
        or words[column]
        or (heading == "y" and target)
        or any(columns.find([heading], kind) == 0 for kind in ("name", "class", "camera", "grade"))
    ]
    labels = {columns.find(header, kind) for kind in ("class", "camera", "grade")}
    names = name_column(["" if i in labels else heading for i, heading in enumerate(header)])
    if names is None:
        ids = [i for i in left_out if i not in labels and header[i] != "y"]
        distinct = [i for i in ids if len(encode(table.body.column(i))[0]) == len(table.body)]
        names = next((i for i in distinct if header[i]), next(iter(distinct), None))
    if named is not None:
        names = 0 if named else None
    if others := [header[column] for column in left_out if column != names and header[column]]:
        told = "%s: left out of the features: %s."
        logging.getLogger("rerank").info(told, table.body.path, ", ".join(others))
    return names, left_out + [0] * bool(named)


def _by_content(table: Table, named: bool | None) -> tuple[int | None, list[int]]:
    """Like `_by_header`, for a table that has none."""
    body = table.body
    if named is not None:
        return (0, [0]) if named else (None, [])
    first = int(len(body) > 2 and body.counts[0] > 1 and counts_up(body.column(0)))  # an index
    rest, ids = body.without(columns=first), body.column(first)
    has_ids = matches(ids, NUMBER).mean() <= 0.5 or matches(ids, r"^0\d+$").any()
    _check_only_values(rest.without(columns=int(has_ids)))
    return (first, [*range(first + 1)]) if has_ids else (None, [*range(first)])


def _check_only_values(body: Fields) -> None:
    """A first or last column of whole numbers may be ids or labels, if it stands out."""
    if len(body) < 3 or body.width < 2:
        return
    whole = np.asarray(matches(body.values, r"^-?\d+$").reshape(len(body), -1).all(axis=0))
    first = body.column(0)
    ids = whole[0] and len(encode(first)[0]) == len(body)
    beside_fractions = whole[[0, -1]].any() and not whole[1:-1].any() and not whole.all()
    if beside_fractions or (ids and (counts_up(first, None) or not whole.all())):
        raise RerankError(
            f"its {'first' if whole[0] else 'last'} column holds whole numbers, which may be ids, "
            "labels or values. Add a header, or give `named=True` or `named=False`."
        )


def _check_no_total(features: Features) -> None:
    last = len(features) - 1
    if last > 1 and _TOTAL.match(name_of(features.names, last)):
        with np.errstate(all="ignore"):
            sums = features.vectors[:last].sum(axis=0)
            if any(np.allclose(features.vectors[last], sums / n, 1e-2, 1e-2) for n in (1, last)):
                raise RowError(last, "this row sums up the others. Remove it.")
