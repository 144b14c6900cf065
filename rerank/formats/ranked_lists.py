"""UDLF's ranked lists: line i holds the results of query i, as names or as item numbers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rerank.errors import FileError, RerankError, rows_as_lines
from rerank.formats.entries import Entries
from rerank.formats.options import Format, Options
from rerank.formats.recognise import HEAD_LINES, Dialect, dialect_of
from rerank.formats.text import (
    NUMBER,
    WHOLE,
    Block,
    Text,
    as_lines,
    check_names,
    check_not_comment,
    check_words,
    join_rows,
)
from rerank.kernels.blocks import BLOCK_CELLS, map_ordered, stream_blocks
from rerank.kernels.rows import Growing
from rerank.kernels.types import PADDING, Array, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import (
    Names,
    Spellings,
    as_names,
    matches,
    name_of,
    take,
    to_bytes,
    to_numpy,
)
from rerank.ranking.vocabulary import Vocabulary

_ENTRY_BYTES, _LINE_BYTES = 12, 48


class _Parsed(NamedTuple):
    """A block's entries: whole numbers if all are, or else text."""

    entries: Items | Names
    counts: Ints
    lines: Ints
    labels: Names | None


def _parse(block: Block, dialect: Dialect) -> _Parsed:
    labelled, fields = dialect.split(block)
    labels = labelled.column(0) if dialect.labelled else None
    if labels is not None and (unlabelled := matches(labels, NUMBER)).any():
        cause = "the lines above start with a label, but this one with {}. Give it a label too."
        raise labelled.error(labelled.starts[unlabelled.argmax()], cause)
    numbers = _plain_numbers(fields.values)
    return _Parsed(
        fields.values if numbers is None else numbers, fields.counts, fields.lines, labels
    )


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


def _load(text: Text, options: Options) -> tuple[Entries, Ints]:
    """The file's entries, and the line of each list."""
    dialect = dialect_of(text.head, options)
    numbers, words, counts, lines, labels = Growing(np.int32), None, [], [], []
    for block in map_ordered(lambda block: _parse(block, dialect), text):
        text.keep(_ENTRY_BYTES * len(block.entries) + _LINE_BYTES * len(block.lines))
        if words is None and not isinstance(block.entries, np.ndarray):
            words = Vocabulary(1 << 19)  # one word makes words of all the numbers too
            for start in range(0, len(numbers), BLOCK_CELLS):
                words.add(as_names(numbers.view()[start : start + BLOCK_CELLS]))
        if words is None:
            numbers.add(block.entries)
        else:
            words.add(as_names(block.entries))
        counts.append(block.counts)
        lines.append(block.lines)
        labels.append(block.labels)
    names, entries = (None, numbers.view()) if words is None else words.finish()
    own = pa.concat_arrays(labels) if dialect.labelled else None
    found = Entries(text.path, entries, names, np.concatenate(counts), own, options)
    return found, np.concatenate(lines)


def read(text: Text, options: Options) -> Ranking:
    entries, lines = _load(text, options)
    with rows_as_lines(text.path, lines):
        ranking = entries.ranking()
    gaps = np.flatnonzero(np.diff(lines) > 1)
    if len(gaps) and (not ranking.collection or ranking.omits_query):
        raise FileError(
            text.path,
            int(lines[gaps[0]]) + 1,
            "this blank line may be an empty list or mere spacing, which would shift the queries "
            "after it. Remove it, or use a format with query ids.",
        )
    return ranking


def write(ranking: Ranking, format: Format) -> Iterator[Array]:
    if ranking.lengths.min() == 0:
        query = name_of(ranking.query_names, ranking.lengths.argmin())
        raise RerankError(
            f"query {query} has no results, which the {format} format cannot say. Use --to trec."
        )
    names = ranking.item_names if format == "named" else None
    if format == "named" and names is None:
        raise RerankError("the items have no names to write. Give --lists FILE.")
    check_words(names, format)
    check_not_comment(name_of(names, ranking.items[0, 0]))
    first = int(format == "numeric1")
    if names is None and ranking.n_items < ranking.items.size:  # each number is spelled only once
        names = as_names(np.arange(ranking.n_items + first))
    spellings = Spellings(names)

    def lines(block: slice) -> Array:
        items = ranking.items[block]
        return as_lines(
            join_rows(spellings.of(items[items != PADDING] + first), ranking.lengths[block])
        )

    if format == "named":  # only where spaces tell as separators may names hold commas
        top = Block("", 1, lines(slice(0, HEAD_LINES)).tobytes())
        if dialect_of(top, Options(format)).separator != "spaces":
            check_names(names, "[,;]", "would be split at its comma or semicolon. Use --to trec.")
    return stream_blocks(lines, ranking.items.shape)
