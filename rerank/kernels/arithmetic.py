"""Scaling, adding and summing sparse graphs on all cores, where SciPy would use one."""

from typing import Literal, get_args

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import KERNEL_CELLS, Graph, Rows, Sparse, column_totals, rows_of
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.parts import Part, joined, room_for
from rerank.kernels.types import Array, Floats, Ints, Items

Pairing = Literal["sum", "product", "maximum"]


@kernel
def _scale(
    graph: Rows,
    first: int,
    by_row: Array,
    by_column: Array,
    out_lengths: Ints,
    out_columns: Items,
    out_values: Array,
) -> int:
    starts, columns, values = graph
    written = np.uint64(0)
    for row in range(first, first + len(out_lengths)):
        before = written
        for edge in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value = values[edge] * by_row[row] * by_column[np.uint32(columns[edge])]
            out_columns[written], out_values[written] = columns[edge], value
            written += np.uint64(value != 0)
        out_lengths[row - first] = written - before
    return int(written)


def scaled(graph: Sparse, rows: Array | None = None, columns: Array | None = None) -> Graph:
    """The graph with each row, or each column, multiplied by a factor of its own. Zeros go."""
    starts, _, _ = edges = rows_of(graph)
    by_row, by_column = (
        np.broadcast_to(1 if factors is None else factors, size).astype(np.float32)
        for factors, size in zip((rows, columns), graph.shape, strict=True)
    )

    def scale(block: slice) -> Part:
        lengths, targets, values = out = room_for(block, starts[block.stop] - starts[block.start])
        count = _scale(edges, block.start, by_row, by_column, *out)
        return lengths, targets[:count], values[:count]

    return joined(scale, _extent(starts), 2 * KERNEL_CELLS, graph.shape)


def _extent(starts: Ints) -> tuple[int, int]:
    """The shape that an array of the same size would have, for cutting a graph into blocks."""
    return len(starts) - 1, int(starts[-1]) // max(1, len(starts) - 1)


@kernel
def _add_rows(graph: Rows, first: int, squares: bool, out: Floats) -> None:
    starts, _, values = graph
    for row in range(len(out)):
        total = 0.0
        for edge in range(np.uint64(starts[first + row]), np.uint64(starts[first + row + 1])):
            total += np.float64(values[edge]) * (values[edge] if squares else 1)
        out[row] = total


def row_sums(graph: Sparse, squares: bool = False) -> Floats:
    """The sum of each row's values, or of their squares."""
    edges, sums = rows_of(graph), np.empty(graph.shape[0])
    map_blocks(lambda b: _add_rows(edges, b.start, squares, sums[b]), _extent(edges[0]), 1 << 19)
    return sums


@kernel
def _add_columns(columns: Items, values: Array, out: Floats) -> None:
    for edge in range(len(columns)):
        out[np.uint32(columns[edge])] += values[edge]


def column_sums(graph: Sparse) -> Floats:
    """The sum of each column's values."""
    (_, columns, values), width = rows_of(graph), graph.shape[1]

    def add(edges: slice) -> Floats:
        _add_columns(columns[edges], values[edges], sums := np.zeros(width))
        return sums

    return column_totals(add, len(columns), width)


@kernel
def _pair(
    a: Rows,
    b: Rows,
    first: int,
    pairing: int,
    scratch: Array,
    out_lengths: Ints,
    out_columns: Items,
    out_values: Array,
) -> int:
    (a_starts, a_columns, a_values), (b_starts, b_columns, b_values) = a, b
    written, zero = np.uint64(0), np.float32(0)
    for row in range(first, first + len(out_lengths)):
        before, theirs = written, range(np.uint64(b_starts[row]), np.uint64(b_starts[row + 1]))
        for edge in theirs:
            scratch[np.uint32(b_columns[edge])] = b_values[edge]
        for edge in range(np.uint64(a_starts[row]), np.uint64(a_starts[row + 1])):
            column = np.uint32(a_columns[edge])
            x, y, scratch[column] = a_values[edge], scratch[column], zero
            value = x + y if pairing == 0 else x * y if pairing == 1 else max(x, y)
            out_columns[written], out_values[written] = column, value
            written += np.uint64(value != 0)
        for edge in theirs:  # those that met one of a's are zero by now
            column = np.uint32(b_columns[edge])
            y, scratch[column] = scratch[column], zero
            value = y if pairing == 0 else zero if pairing == 1 else max(zero, y)
            out_columns[written], out_values[written] = column, value
            written += np.uint64(value != 0)
        out_lengths[row - first] = written - before
    return int(written)


def paired(a: Sparse, b: Sparse, pairing: Pairing) -> Graph:
    """The sum, product or maximum of two graphs, edge by edge. A missing edge counts as 0."""
    if a.shape != b.shape:
        raise ValueError(f"cannot pair {a.shape} with {b.shape}")
    left, right, code = rows_of(a), rows_of(b), get_args(Pairing).index(pairing)
    starts, scratch = left[0] + right[0], Scratch(a.shape[1], np.float32)

    def pair(block: slice) -> Part:
        lengths, columns, values = out = room_for(block, starts[block.stop] - starts[block.start])
        count = _pair(left, right, block.start, code, scratch.array, *out)
        return lengths, columns[:count], values[:count]

    return joined(pair, _extent(starts), 2 * KERNEL_CELLS, a.shape)
