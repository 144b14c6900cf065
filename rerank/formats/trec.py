"""TREC runs: `query Q0 document rank score tag`. Lines that start with # are comments."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rerank.formats.source import Source
from rerank.formats.spelling import as_lines, check_names, check_words
from rerank.formats.text import MARKS, Block, Fields
from rerank.kernels.blocks import map_ordered
from rerank.kernels.rows import separate_ties
from rerank.kernels.types import PADDING, Array, Floats, Ints
from rerank.ranking import Ranking, interop
from rerank.ranking.names import NUMBER, STRING, Names, matches, take, to_arrow, to_numpy
from rerank.ranking.origin import Fact
from rerank.ranking.paged import Paged
from rerank.ranking.records import RECORD_BYTES, Records
from rerank.ranking.said import Said

_SHAPE = "A run's lines are: query Q0 document rank score tag."


def separator_of(top: Block) -> str | None:
    """What separates the fields, if this is a run. A spreadsheet may have put in commas."""
    top = top.uncommented()
    marks = [" ", *(mark for mark in MARKS if mark.encode() in top.data)]
    return next((mark for mark in marks if _is_run(top.fields(mark))), None)


def _is_run(fields: Fields) -> bool:
    if len(fields) == 0 or (fields.counts >= 5).mean() < 0.5:
        return False
    ranks, scores, tags = (matches(fields.column(column), NUMBER) for column in (3, 4, 5))
    if fields.counts[0] >= 5 and not ranks[0] and not scores[0]:  # a header makes it a table
        return False
    if matches(fields.column(1), "^[Qq]0$").mean() >= 0.5:
        return True
    # Other tools put 0 in the second column. Their mark is the run's name on every line.
    same = all(len(pc.unique(fields.column(column))) == 1 for column in (1, 5))
    zero = matches(fields.column(1), r"^(0|1|-|[Qq]?[O0]|iter)$").all()
    return bool(fields.width == 6 and same and zero and (ranks & scores & ~tags).all())


def read(source: Source) -> list[Said]:
    separator, tags = separator_of(source.top) or " ", set[tuple[str, ...]]()

    def parse(block: Block) -> tuple[list[Any], Ints]:
        fields = block.uncommented().fields(separator)
        fields = fields if separator == " " else fields.filled()
        if (short := fields.counts < 5).any():
            raise fields.error(fields.starts[short.argmax()], f"this line lacks fields. {_SHAPE}")
        if len(fields):
            tags.update(tuple(fields.row(row)[5:6]) for row in (0, len(fields) - 1))
        numbers = [fields.floats(_SHAPE, column) for column in (3, 4)]
        return [fields.column(0), fields.column(2), *numbers], fields.lines

    header = ["query", "document", "rank", "score"]
    records = Records(header, ["query", "item", "rank", "score"], truth=False)
    for batch, lines in map_ordered(parse, source.text):
        source.keep(lines, RECORD_BYTES * len(lines))
        records.add(batch)
    if len(tags) > 1:
        text = (
            'its tags differ, but it is one run unless `columns="query,-,item,rank,score,system"`.'
        )
        source.facts.append(Fact("columns", text, stated=False, told=True))
    return records.inputs(source.origin("trec"))


def readable_scores(piece: Ranking, precision: type[np.floating]) -> tuple[Names, Floats]:
    """Some lists' ids, and scores that keep their order when ties are broken by falling id."""
    listed = piece.items != PADDING
    rows, ranks = np.nonzero(listed)
    documents = take(piece.item_names, piece.items[listed])
    must_fall = np.zeros(listed.shape, bool)
    rising = to_numpy(pc.greater(documents[1:], documents[:-1]))
    must_fall[rows[1:], ranks[1:]] = rising & (ranks[1:] > 0)
    return documents, separate_ties(interop.scores_of(piece), must_fall, precision)


def write(lists: Paged) -> Iterator[Array]:
    check_words(lists.outline.query_names, "trec")
    check_words(lists.outline.item_names, "trec")
    check_names(lists.outline.query_names, '^"*#', "would start a comment. Use a table or JSON.")

    def lines(piece: Ranking) -> Array:
        listed = piece.items != PADDING
        rows, ranks = np.nonzero(listed)
        documents, scores = readable_scores(piece, np.float32)  # as trec_eval reads them
        queries, values = take(piece.query_names, rows), to_arrow(scores[listed]).cast(STRING)
        ranks = take(None, ranks + 1)
        return as_lines(queries, " Q0 ", documents, " ", ranks, " ", values, " rerank")

    return lists.map(lines, cells=1 << 14)
