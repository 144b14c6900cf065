"""Sparse graphs over items: from ranked lists, transposed, and read back at the listed items."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from rerank.kernels.blocks import by_rows, map_blocks, map_ordered, thread_count
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.types import PADDING, Array, Ints, Items

if TYPE_CHECKING:
    Graph: TypeAlias = csr_array[Any, tuple[int, int]]
else:
    Graph = csr_array

Sparse: TypeAlias = Any
"""A SciPy sparse array in any layout, such as a graph's `.T`."""

Rows = tuple[Ints, Items, Array]
"""A graph as kernels take it: row starts, columns and float32 values."""

KERNEL_CELLS = 1 << 17


def rows_of(graph: Sparse) -> Rows:
    if graph.format == "csc":
        return transposed(rows_of(graph.T), graph.shape[0])
    graph = graph.tocsr()
    return (
        graph.indptr.astype(np.int64, copy=False),
        graph.indices.astype(np.int32, copy=False),
        graph.data.astype(np.float32, copy=False),
    )


def as_graph(rows: Rows, width: int) -> Graph:
    starts, columns, values = rows
    # SciPy would widen the columns to match 64-bit starts.
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return csr_array((values, columns, starts), shape=(len(starts) - 1, width))


def starts_of(lengths: Ints) -> Ints:
    return np.append(0, np.cumsum(lengths))


def stacked(graphs: Sequence[Sparse]) -> Graph:
    """Graphs of one width, each below the last."""
    if len({graph.shape[1] for graph in graphs}) != 1:
        raise ValueError(f"cannot stack {[graph.shape for graph in graphs]}")
    old, *edges = zip(*map(rows_of, graphs), strict=True)
    starts = starts_of(np.concatenate([np.diff(own) for own in old]))
    each: Callable[..., Iterable[Array]] = map_ordered if starts[-1] > KERNEL_CELLS else map
    columns, values = each(np.concatenate, edges)
    return as_graph((starts, columns, values), graphs[0].shape[1])


@kernel
def _extremes(items: Items) -> tuple[int, int]:
    least, greatest = np.int32(0), np.int32(PADDING)
    for at in range(len(items)):
        least, greatest = min(least, items[at]), max(greatest, items[at])
    return int(least), int(greatest)


def _bounds(items: Items) -> tuple[int, int]:
    """The least item or 0, and the greatest or -1."""
    found = map_blocks(lambda b: _extremes(items[b].ravel()), items.shape, 2 * KERNEL_CELLS)
    return min((low for low, _ in found), default=0), max((high for _, high in found), default=-1)


@kernel
def _edges(items: Items, weights: Array, out_columns: Items, out_values: Array) -> None:
    written = np.uint64(0)
    for row in range(len(items)):
        for rank in range(items.shape[1]):
            if written < len(out_columns):
                out_columns[written], out_values[written] = items[row, rank], weights[row, rank]
                written += np.uint64((items[row, rank] != PADDING) & (weights[row, rank] != 0))


def list_rows(items: Items, weights: ArrayLike, *, copy: bool = False) -> Rows:
    """The edges from each i to `items[i, r]`, weighing `weights[i, r]`. Zeros make no edge."""
    weights = np.atleast_2d(weights)
    if weights.dtype != np.float32:
        weights = by_rows(np.asarray, weights, out=np.empty(weights.shape, np.float32))
    given = np.broadcast_to(weights, items.shape)
    no_zeros = all(map_blocks(lambda rows: weights[rows].all(), weights.shape, KERNEL_CELLS))
    if no_zeros and _bounds(items)[0] >= 0:
        columns = by_rows(np.asarray, items) if copy or not items.flags.c_contiguous else items
        starts = np.arange(len(items) + 1) * items.shape[1]
        return starts, columns.ravel(), by_rows(np.asarray, given).ravel()

    def count(block: slice) -> Ints:
        return np.asarray(((items[block] != PADDING) & (given[block] != 0)).sum(axis=1))

    def fill(block: slice) -> None:
        own = slice(starts[block.start], starts[block.stop])
        _edges(items[block], given[block], columns[own], values[own])

    starts = starts_of(np.concatenate(map_blocks(count, items.shape, 2 * KERNEL_CELLS)))
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    map_blocks(fill, items.shape, 2 * KERNEL_CELLS)
    return starts, columns, values


def check_fit(items: Items, shape: tuple[int, int]) -> None:
    """Compiled kernels index unchecked, so their callers check first."""
    if items.dtype != np.int32 or len(items) != shape[0]:
        raise ValueError(
            f"expected int32 lists for {shape[0]} rows, not {items.dtype} {items.shape}"
        )
    least, greatest = _bounds(items)
    if least < PADDING or greatest >= shape[1]:
        raise ValueError(f"the lists name items outside the graph's {shape[1]} columns")


@kernel
def _count(columns: Items, out: Ints) -> None:
    for column in columns:
        out[np.uint32(column)] += 1


def _counts(columns: Items, width: int) -> Ints:
    _count(columns, counts := np.zeros(width, np.int64))
    return counts


def column_totals(add: Callable[[slice], Array], edges: int, width: int) -> Array:
    """The sum of `add` over runs of edges, which are long enough to outweigh their totals."""
    parts = map_blocks(add, (edges, 1), max(8 * width, 2 * KERNEL_CELLS))
    return reduce(np.add, parts or [add(slice(0))])


def column_counts(columns: Items, width: int) -> Ints:
    """How often each column occurs."""
    return column_totals(lambda edges: _counts(columns[edges], width), len(columns), width)


@kernel
def _scatter(
    graph: Rows, first: int, last: int, out_ends: Ints, out_rows: Items, out_values: Array
) -> None:
    starts, columns, values = graph
    for row in range(first, last):
        for edge in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint32(columns[edge])
            at = np.uint64(out_ends[column])
            out_rows[at], out_values[at] = row, values[edge]
            out_ends[column] += 1


def transposed(graph: Rows, width: int) -> Rows:
    """The transpose, each row in the order of its sources, however the work is shared out."""
    starts, columns, _ = graph
    parts = min(thread_count(), 1 + len(columns) // KERNEL_CELLS, 8)
    cuts = np.linspace(0, len(starts) - 1, parts + 1).astype(int).tolist()

    def count(part: slice) -> Ints:
        return _counts(columns[starts[cuts[part.start]] : starts[cuts[part.stop]]], width)

    counts = map_blocks(count, (parts, 1), cells=1)
    new_starts = starts_of(reduce(np.add, counts))
    ends = list(accumulate(counts[:-1], initial=new_starts[:-1].copy()))
    rows, moved = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    map_blocks(
        lambda part: _scatter(
            graph, cuts[part.start], cuts[part.stop], ends[part.start], rows, moved
        ),
        (parts, 1),
        cells=1,
    )
    return new_starts, rows, moved


@kernel
def _sample(graph: Rows, items: Items, first: int, scratch: Array, out: Array) -> None:
    starts, columns, values = graph
    for row in range(len(items)):
        for rank in range(items.shape[1]):  # other cells may hold anything, since none is read
            scratch[np.uint32(items[row, rank] + 1)] = 0
        for edge in range(np.uint64(starts[first + row]), np.uint64(starts[first + row + 1])):
            scratch[np.uint32(columns[edge] + 1)] = values[edge]
        for rank in range(items.shape[1]):
            out[row, rank] = scratch[np.uint32(items[row, rank] + 1)]


def sample_rows(rows: Rows, items: Items, width: int) -> Array:
    scratch, out = Scratch(width + 1, np.float32), np.empty(items.shape, np.float32)
    map_blocks(
        lambda b: _sample(rows, items[b], b.start, scratch.array, out[b]), items.shape, KERNEL_CELLS
    )
    return out


def sample(graph: Sparse, items: Items) -> Array:
    """`graph[i, items[i, r]]` as a dense array, with 0 where there is no edge."""
    check_fit(items, graph.shape)
    return sample_rows(rows_of(graph), items, graph.shape[1])
