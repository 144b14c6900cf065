"""TREC runs: `query Q0 document rank score tag`. The rank column is ignored, as in trec_eval."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank import interop
from rerank.errors import RerankError, RowError, rows_as_lines
from rerank.formats.options import Format, Options
from rerank.formats.text import Block, Text, as_lines, check_not_comment, check_words
from rerank.kernels.blocks import map_ordered, stream_blocks
from rerank.kernels.rows import separate_ties
from rerank.kernels.types import PADDING, Array, Floats, Ints
from rerank.names import STRING, Names, name_of, positions, take, to_arrow, to_numpy
from rerank.ranking import Origin, Ranking

_SHAPE = "A run's lines are: query Q0 document rank score tag."


def _parse(block: Block) -> tuple[Names, Names, Floats, Ints]:
    fields = block.fields()
    if (short := fields.counts < 5).any():
        raise fields.error(fields.starts[short.argmax()], f"this line lacks fields. {_SHAPE}")
    fields.floats(_SHAPE, column=3)  # a space inside an id would shift the rank into the score
    return fields.column(0), fields.column(2), fields.floats(_SHAPE, column=4), fields.lines


def read(text: Text, options: Options) -> Ranking:
    queries, documents, scores, lines = zip(*map_ordered(_parse, text), strict=True)
    documents = pa.concat_arrays(documents)
    with rows_as_lines(text.path, np.concatenate(lines)):
        if options.lists is not None and (found := positions(documents, options.lists)).min() < 0:
            name = name_of(documents, found.argmin())
            raise RowError(found.argmin(), interop.not_listed(name))
        rows = interop.from_records(pa.concat_arrays(queries), documents, np.concatenate(scores))
        arguments = interop.from_named_rows(
            **rows, lists=options.lists, collection=options.collection
        )
    return Ranking(**arguments, origin=Origin(text.path, "trec"))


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
    if ranking.lengths.max() == 0:
        raise RerankError("there are no results to write.")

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
