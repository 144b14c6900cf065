"""Distance and similarity matrices: row x, column y compares x with y."""

from collections import deque
from collections.abc import Iterator
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank import limits
from rerank.errors import FileError, RerankError, rows_as_lines
from rerank.formats.options import Format, Options
from rerank.formats.recognise import dialect_of, rectangle
from rerank.formats.streams import allow_repetition
from rerank.formats.text import WHOLE, Block, Text, as_lines, is_blank, join_rows
from rerank.kernels.blocks import map_ordered, stream_blocks
from rerank.kernels.types import Array, Ints
from rerank.ranking import Origin, Ranking, matrices
from rerank.ranking.matrices import MatrixKind, MatrixRows, TopRows
from rerank.ranking.names import STRING, Names, matches, positions, text, to_arrow


def read(source: Text, options: Options) -> Ranking:
    kind = cast(MatrixKind, options.format)
    dialect = dialect_of(source.head, options)
    top_line = dialect.split(source.head.head(1))[1]
    [first] = rectangle(top_line)

    def numbered() -> Iterator[tuple[Block, int]]:
        row = 0
        for block in source:
            yield block, row
            row += sum(not is_blank(line) for line in block.data.decode().split("\n"))

    def parse(job: tuple[Block, int]) -> tuple[TopRows, Ints, Names]:
        labelled, fields = dialect.split(job[0])
        values = rectangle(fields, len(first))
        if np.isnan(values).any():
            raise fields.error(np.isnan(values).argmax(), "a value is {}. Give it a number.")
        top = matrices.top_rows(values, kind, options.depth, first_row=job[1])
        return top, fields.lines, labelled.column(0)

    allow_repetition(source.stream)
    blocks, line_blocks, labels = deque[TopRows](), [], []
    for top, numbers, names in map_ordered(parse, numbered()):
        source.keep(matrices.KEPT_BYTES * (top.items.size + len(numbers)), matrices.KEEP_LESS)
        blocks.append(top)
        line_blocks.append(numbers)
        labels.append(names)
    lines = np.concatenate(line_blocks)
    counts = matches(top_line.values, WHOLE).all() and (np.diff(first) == 1).all()
    if counts and len(lines) - 1 == len(first) > 2:
        cause = "this row numbers the columns. Remove the header."
        raise FileError(source.path, int(lines[0]), cause)

    with rows_as_lines(source.path, lines):
        queries = options.query_lists
        if dialect.labelled and queries is None:
            queries = _checked_labels(pa.concat_arrays(labels), options.lists)
        arguments = matrices.from_blocks(
            (blocks.popleft() for _ in range(len(blocks))),
            kind,
            query_names=queries,
            item_names=options.lists,
            collection=options.collection,
        )
        return Ranking(**arguments, origin=Origin(source.path, kind))


def _checked_labels(labels: Names, lists: Names | None) -> Names | None:
    """Row labels name the queries. If they are unrelated to a lists file, that decides."""
    if lists is None or len(lists) != len(labels):
        return labels
    if positions(labels, lists).min() >= 0 and not labels.equals(lists):
        raise RerankError("its row labels are in another order than the lists file. Use one order.")
    return None


def write(ranking: Ranking, format: Format) -> Iterator[Array]:
    limits.check_matrix(len(ranking), ranking.n_items)
    matrix = MatrixRows(ranking, cast(MatrixKind, format))

    def lines(block: slice) -> Array:
        rows = matrix[block]
        values = rows.reshape(-1)
        words = to_arrow(values).cast(STRING)
        # With a decimal point, a matrix of ranks cannot be mistaken for numeric lists.
        if (whole := (values == values.round()) & (abs(values) < 1e9)).any():
            pointed = pc.binary_join_element_wise(words, text(".0"), text(""))
            words = pc.if_else(to_arrow(whole), pointed, words)
        return as_lines(join_rows(words, np.full(len(rows), rows.shape[1])))

    return stream_blocks(lines, (len(ranking), ranking.n_items))
