"""Distance and similarity matrices as text: row x, column y compares x with y."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from rerank import limits
from rerank.formats.grid import counts_up, grid_of, rectangle
from rerank.formats.source import Source
from rerank.formats.spelling import as_lines, join_rows, spliced
from rerank.formats.streams import allow_repetition
from rerank.formats.text import Block
from rerank.kernels.blocks import map_ordered, stream_blocks
from rerank.kernels.types import Array, Ints
from rerank.ranking import matrices
from rerank.ranking.direction import MatrixKind
from rerank.ranking.names import STRING, Names, as_names, distinct, to_arrow
from rerank.ranking.paged import Paged
from rerank.ranking.said import Matrix, Said


def read(source: Source) -> list[Said]:
    grid = grid_of(source)
    head = rectangle(grid.split(source.top)[1], len(grid.header) if grid.header else None)
    kept = min(head.shape[1], source.options.depth or head.shape[1])

    def parse(block: Block) -> tuple[Array, Names | None, Ints]:
        labels, fields = grid.split(block)
        return rectangle(fields, head.shape[1]), labels, fields.lines

    def blocks() -> Iterator[tuple[Array, Names | None]]:
        for values, labels, lines in map_ordered(parse, source.text):
            source.keep(lines, matrices.KEPT_BYTES * (kept + 1) * len(lines), matrices.KEEP_LESS)
            yield values, labels

    allow_repetition(source.stream)
    named = grid.header is not None and not counts_up(as_names(grid.header))
    words = distinct(grid.header or ()) if named else None
    return [Said(rows=Matrix(head, blocks()), words=words, origin=source.origin(None))]


def write(lists: Paged, kind: MatrixKind) -> Iterator[Array]:
    shape = len(lists), lists.outline.n_items
    limits.check_matrix(*shape)
    matrix = matrices.MatrixRows(lists.whole(), kind)

    def lines(block: slice) -> Array:
        rows = matrix[block]
        values = rows.reshape(-1)
        words = to_arrow(values).cast(STRING)
        # With a decimal point, a matrix of ranks cannot be mistaken for numeric lists.
        if (whole := (values == values.round()) & (abs(values) < 1e9)).any():
            words = pc.if_else(to_arrow(whole), spliced(words, ".0"), words)
        return as_lines(join_rows(words, np.full(len(rows), rows.shape[1])))

    return stream_blocks(lines, shape)
