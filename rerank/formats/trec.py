"""TREC runs: `query Q0 document rank score tag`. The rank column is ignored, as in trec_eval."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from rerank.errors import RowError, blaming
from rerank.formats.options import Format, Options
from rerank.formats.recognise import trec_separator
from rerank.formats.text import (
    Block,
    LineNumbers,
    Separator,
    Text,
    as_lines,
    check_not_comment,
    check_words,
)
from rerank.kernels.blocks import map_ordered, stream_blocks
from rerank.kernels.rows import Growing, separate_ties
from rerank.kernels.types import PADDING, Array, Floats, Ints
from rerank.ranking import Origin, Ranking, interop
from rerank.ranking.names import STRING, Names, name_of, positions, take, to_arrow, to_numpy
from rerank.ranking.runs import RECORD_BYTES, Run
from rerank.ranking.vocabulary import Vocabulary

_SHAPE = "A run's lines are: query Q0 document rank score tag."


def _parse(block: Block, separator: Separator) -> tuple[Names, Names, Floats, Ints]:
    block.check_no_empty_cell(separator)
    fields = block.fields(separator)
    if (short := fields.counts < 5).any():
        raise fields.error(fields.starts[short.argmax()], f"this line lacks fields. {_SHAPE}")
    fields.floats(_SHAPE, column=3)  # a space inside an id would shift the rank into the score
    return fields.column(0), fields.column(2), fields.floats(_SHAPE, column=4), fields.lines


def _load(text: Text, lines: LineNumbers) -> Run:
    queries, documents, scores = Vocabulary(1 << 18), Vocabulary(), Growing(np.float64)
    separator = trec_separator(text.head) or "spaces"
    for asked, found, values, numbers in map_ordered(lambda b: _parse(b, separator), text):
        text.keep(RECORD_BYTES * len(values))
        queries.add(asked)
        documents.add(found)
        scores.add(values)
        lines.add(numbers)
    return Run(*queries.finish(), *documents.finish(), scores.view())


def read(text: Text, options: Options) -> Ranking:
    lines = LineNumbers(text.path)
    run = _load(text, lines)
    with lines.blamed():
        if (
            options.lists is not None
            and (found := positions(run.item_names, options.lists)).min() < 0
        ):
            name = name_of(run.item_names, found.argmin())
            raise RowError((run.items == found.argmin()).argmax(), interop.not_listed(name))
        rows = run.sorted()
    del run
    with blaming(text.path):
        arguments = interop.from_named_rows(
            **rows, lists=options.lists, collection=options.collection
        )
        return Ranking(**arguments, origin=Origin(text.path, "trec"), copy=False)


def readable_scores(
    ranking: Ranking, block: slice, precision: type[np.floating]
) -> tuple[Names, Floats]:
    """Some lists' ids, and scores that keep their order when ties are broken by falling id."""
    listed = ranking.items[block] != PADDING
    rows, ranks = np.nonzero(listed)
    documents = take(ranking.item_names, ranking.items[block][listed])
    must_fall = np.zeros(listed.shape, bool)
    must_fall[rows[1:], ranks[1:]] = to_numpy(pc.greater(documents[1:], documents[:-1])) & (
        ranks[1:] > 0
    )
    return documents, separate_ties(interop.scores_of(ranking)[block], must_fall, precision)


def write(ranking: Ranking, format: Format) -> Iterator[Array]:
    check_words(ranking.query_names, format)
    check_words(ranking.item_names, format)
    check_not_comment(name_of(ranking.query_names, 0))

    def lines(block: slice) -> Array:
        listed = ranking.items[block] != PADDING
        rows, ranks = np.nonzero(listed)
        documents, scores = readable_scores(ranking, block, np.float32)  # as trec_eval reads them
        return as_lines(
            take(ranking.query_names, rows + block.start),
            " Q0 ",
            documents,
            " ",
            take(None, ranks + 1),
            " ",
            to_arrow(scores[listed]).cast(STRING),
            " rerank",
        )

    return stream_blocks(lines, ranking.items.shape, cells=1 << 14)
