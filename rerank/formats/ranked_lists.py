"""UDLF's ranked lists, a line for each query; and a single list, with a line for each item."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from rerank.errors import FileError, RerankError
from rerank.formats.grid import Grid, counts_up, grid_of, separator_of
from rerank.formats.lists import check_lines, names_in
from rerank.formats.source import HEAD_LINES, Source
from rerank.formats.spelling import (
    as_lines,
    check_names,
    check_not_comment,
    check_words,
    join_rows,
)
from rerank.formats.text import Block
from rerank.kernels.blocks import BLOCK_CELLS, map_ordered
from rerank.kernels.rows import Growing
from rerank.kernels.types import PADDING, Array, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import (
    WHOLE,
    Names,
    as_names,
    encode,
    matches,
    name_of,
    take,
    to_bytes,
    to_numpy,
)
from rerank.ranking.options import Format, Options
from rerank.ranking.paged import Paged
from rerank.ranking.ragged import Ragged
from rerank.ranking.said import Said
from rerank.ranking.vocabulary import Vocabulary

_ENTRY_BYTES, _LINE_BYTES = 12, 48


def _parse(block: Block, grid: Grid) -> tuple[Items | Names, Ints, Ints, Names | None]:
    """A block's entries, as numbers if all are; and each line's count, number and label."""
    labels, fields = grid.split(block)
    numbers = _plain_numbers(fields.values)
    return fields.values if numbers is None else numbers, fields.counts, fields.lines, labels


def _plain_numbers(values: Names) -> Items | None:
    """The values as numbers, if that loses nothing: 007 is a name, and so is 0x7."""
    if not matches(values[:16], r"^-?\d+$").all():  # a cast that fails is slow
        return None
    try:
        numbers = to_numpy(values.cast(pa.int32()))
    except pa.ArrowInvalid:
        return None
    data, offsets = to_bytes(values)
    small = np.flatnonzero(data.take(offsets[:-1]) <= ord("0"))
    return numbers if matches(take(values, small), WHOLE).all() else None


def read(source: Source) -> list[Said]:
    grid = grid_of(source)
    numbers, words, counts, labels = Growing(np.int32), None, [], []
    for entries, lengths, lines, own in map_ordered(lambda b: _parse(b, grid), source.text):
        source.keep(lines, _ENTRY_BYTES * len(entries) + _LINE_BYTES * len(lines))
        if words is None and not isinstance(entries, np.ndarray):
            words = Vocabulary(1 << 19)  # one word makes words of all the numbers too
            for start in range(0, len(numbers), BLOCK_CELLS):
                words.add(as_names(numbers.view()[start : start + BLOCK_CELLS]))
        if words is None:
            numbers.add(entries)
        else:
            words.add(as_names(entries))
        counts.append(lengths)
        labels.append(own)
    names, items = (None, numbers.view()) if words is None else words.finish()
    lists, own = Ragged(items, np.concatenate(counts)), None
    if grid.labelled:
        own = pa.concat_arrays(labels)
    elif names is None and source.options.row_labels is None and grid.separator != " ":
        _check_index(source.path, lists)
    origin, gap = source.origin(None), source.gap
    return [Said(rows=lists, words=names, labels=own, plain=True, gap=gap, origin=origin)]


def _check_index(path: str, lists: Ragged) -> None:
    """In a table, a first column that counts the rows is an index, unless it is a collection's."""
    first = int(lists.firsts[0])
    counted = len(lists) > 1 and first < 2 and counts_up(as_names(lists.firsts), first)
    if counted and not first <= lists.items[
        lists.items >= 0
    ].min() <= lists.items.max() < first + len(lists):
        cause = (
            "its first column may number the rows. Give `row_labels=True` or `row_labels=False`."
        )
        raise FileError(path, None, cause)


def read_one(source: Source) -> list[Said]:
    names, lines = names_in(source.text)
    source.keep(lines, 0)
    words, items = encode(names)
    lists, origin = Ragged(items, np.array([len(items)])), source.origin("list")
    return [Said(rows=lists, words=words, records=range(len(items)), origin=origin)]


def write_one(lists: Paged) -> Iterator[Array]:
    if len(lists) > 1:
        raise RerankError(f"the list format holds one list, and there are {len(lists)}.")
    [row] = lists.whole().items
    check_lines(names := take(lists.outline.item_names, row[row != PADDING]))
    yield as_lines(names)


def write(lists: Paged, format: Format) -> Iterator[Array]:
    outline, first = lists.outline, int(format == "numeric1")
    names = outline.item_names if format == "named" else None
    if format == "named" and names is None:
        raise RerankError("the items have no names to write. Give `lists=`.")
    check_words(names, format)
    if names is None and outline.n_items < lists.widths.sum():  # each number is spelled only once
        names = as_names(np.arange(outline.n_items + first))

    def lines(piece: Ranking) -> Array:
        if piece.lengths.min() == 0:
            query = name_of(piece.query_names, piece.lengths.argmin())
            raise RerankError(
                f"query {query} has no results, which the {format} format cannot say. Write a run."
            )
        words = take(names, piece.items[piece.items != PADDING] + first)
        return as_lines(join_rows(words, piece.lengths))

    top = Block("", 1, lines(lists.rows(slice(0, min(len(lists), HEAD_LINES)))).tobytes())
    check_not_comment(top.data.split(maxsplit=1)[0].decode())
    if format == "named" and separator_of(top, Options(format)) != " ":
        check_names(names, "[,;]", "would be split at its comma or semicolon. Write a run.")
    return lists.map(lines)
