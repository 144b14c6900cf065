"""Sparse graphs over items: made from ranked lists, and taken apart for compiled kernels."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from rerank.kernels.blocks import by_rows, map_blocks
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
    """A graph for a kernel. Row i has the edges from `starts[i]` up to `starts[i + 1]`."""
    graph = graph.tocsr()
    return (
        graph.indptr.astype(np.int64, copy=False),
        graph.indices.astype(np.int32, copy=False),
        graph.data.astype(np.float32, copy=False),
    )


def from_rows(lengths: Ints, columns: Items, values: Array, width: int) -> Graph:
    """The graph whose rows take, in turn, so many of these edges."""
    starts = np.append(0, np.cumsum(lengths))
    # SciPy would widen the columns to match 64-bit starts.
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return csr_array((values, columns, starts), shape=(len(starts) - 1, width))


def list_graph(items: Items, weights: ArrayLike, width: int) -> Graph:
    """The edges from each i to `items[i, r]`, weighing `weights[i, r]`. Zeros make no edge.

    The graph may share the memory of `items`.
    """
    weights = np.asarray(weights, np.float32)
    values = np.broadcast_to(weights, items.shape)
    if weights.all() and items.min(initial=0) != PADDING:
        lengths = np.full(len(items), items.shape[1])
        return from_rows(lengths, items.ravel(), by_rows(np.asarray, values).ravel(), width)
    edges = (items != PADDING) & (weights != 0)
    return from_rows(edges.sum(axis=1, dtype=np.int32), items[edges], values[edges], width)


def check_fit(items: Items, shape: tuple[int, int]) -> None:
    """Refuse lists that do not fit a graph of this shape, since kernels index unchecked."""
    if items.dtype != np.int32 or len(items) != shape[0]:
        raise ValueError(
            f"expected int32 lists for {shape[0]} rows, not {items.dtype} {items.shape}"
        )
    if items.min(initial=0) < PADDING or items.max(initial=PADDING) >= shape[1]:
        raise ValueError(f"the lists name items outside the graph's {shape[1]} columns")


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


def sample(graph: Sparse, items: Items) -> Array:
    """`graph[i, items[i, r]]` as a dense array, with 0 where there is no edge."""
    check_fit(items, graph.shape)
    rows, scratch = rows_of(graph), Scratch(graph.shape[1] + 1, np.float32)
    out = np.empty(items.shape, np.float32)
    map_blocks(lambda b: _sample(rows, items[b], b.start, scratch.array, out[b]), items.shape)
    return out


@kernel
def _tally(values: Items, out: Items) -> None:
    spare = np.uint32(out.shape[1] - 1)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            out[row, min(np.uint32(values[row, column]), spare)] += 1


def tallies(values: Ints, size: int) -> Items:
    """[i, v]: how often `values[i]` holds v, for v from 0 to `size` − 1. Others are left out."""
    out = np.zeros((len(values), size + 1), np.int32)
    _tally(np.asarray(values, np.int32).reshape(len(values), -1), out)
    return out[:, :size]
