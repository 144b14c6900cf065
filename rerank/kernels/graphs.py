"""Sparse graphs over items: from ranked lists, and back to values at the listed items."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from rerank.kernels.blocks import map_blocks
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.types import ABSENT, PADDING, Array, Ints, Items

if TYPE_CHECKING:
    Graph: TypeAlias = csr_array[Any, tuple[int, int]]
else:
    Graph = csr_array

Rows = tuple[Ints, Items, Array]
"""A graph as kernels take it: row starts, columns and float32 values."""

KERNEL_CELLS = 1 << 18


def rows_of(graph: Graph) -> Rows:
    graph = graph.tocsr()
    return (
        graph.indptr.astype(np.int64, copy=False),
        graph.indices.astype(np.int32, copy=False),
        graph.data.astype(np.float32, copy=False),
    )


def from_rows(lengths: Ints, columns: Items, values: Array, width: int) -> Graph:
    starts = np.append(0, np.cumsum(lengths))
    # SciPy would widen the columns to match 64-bit starts.
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return csr_array((values, columns, starts), shape=(len(lengths), width))


def graph_of(items: Items, weights: ArrayLike, n_items: int | None = None) -> Graph:
    """The graph with `weights[i, r]` on the edge from i to `items[i, r]`, but for zeros."""
    values = np.broadcast_to(np.asarray(weights, np.float32), items.shape)
    kept = (items != PADDING) & (values != 0)
    width = len(items) if n_items is None else n_items
    check_fit(items, (len(items), width))
    if kept.all():
        return from_rows(
            np.full(len(items), items.shape[1]), items.flatten(), values.flatten(), width
        )
    return from_rows(np.count_nonzero(kept, axis=1), items[kept], values[kept], width)


def check_fit(items: Items, shape: tuple[int, int]) -> None:
    """Compiled kernels index unchecked, so their callers check first."""
    if items.dtype != np.int32 or len(items) != shape[0]:
        raise ValueError(
            f"expected int32 lists for {shape[0]} rows, not {items.dtype} {items.shape}"
        )
    if items.size and not PADDING <= items.min() <= items.max() < shape[1]:
        raise ValueError(f"the lists name items outside the graph's {shape[1]} columns")


@kernel
def _sample(graph: Rows, items: Items, first: int, scratch: Array, out: Array) -> None:
    starts, columns, values = graph
    for row in range(len(items)):
        edges = range(starts[first + row], starts[first + row + 1])
        for edge in edges:
            scratch[columns[edge]] += values[edge]
        for rank in range(items.shape[1]):
            out[row, rank] = scratch[items[row, rank]]  # padding reads the spare last cell
        for edge in edges:
            scratch[columns[edge]] = 0


def sample(graph: Graph, items: Items) -> Array:
    """`graph[i, items[i, r]]` as a dense array, with 0 where there is no edge."""
    check_fit(items, graph.shape)
    rows, scratch = rows_of(graph), Scratch(graph.shape[1] + 1, np.float32)
    out = np.empty(items.shape, np.float32)
    map_blocks(
        lambda b: _sample(rows, items[b], b.start, scratch.array, out[b]),
        items.shape,
        KERNEL_CELLS,
    )
    return out


def reverse_ranks(items: Items, within: int) -> Items:
    """The rank of i in the list of `items[i, r]`, or ABSENT if it is not `within` its top."""
    top = items[:, :within]
    places = sample(graph_of(top, np.arange(1, top.shape[1] + 1)).T.tocsr(), items)
    ranks = places.astype(np.int32)
    ranks -= 1
    ranks &= ABSENT  # -1, for no edge, becomes the largest int32
    return ranks
