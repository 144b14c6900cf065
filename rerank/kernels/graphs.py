"""Sparse graphs over items: made from ranked lists, and taken apart for compiled kernels."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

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
    """The edges from each i to `items[i, r]`, weighing `weights[i, r]`. Zeros make no edge."""
    weights = np.asarray(weights, np.float32)
    edges = (items != PADDING) & (weights != 0)
    values = np.broadcast_to(weights, items.shape)[edges]
    return from_rows(edges.sum(axis=1, dtype=np.int32), items[edges], values, width)


def check_fit(items: Items, shape: tuple[int, int]) -> None:
    """Refuse lists that do not fit a graph of this shape, since kernels index unchecked."""
    if items.dtype != np.int32 or len(items) != shape[0]:
        raise ValueError(
            f"expected int32 lists for {shape[0]} rows, not {items.dtype} {items.shape}"
        )
    if items.min(initial=0) < PADDING or items.max(initial=PADDING) >= shape[1]:
        raise ValueError(f"the lists name items outside the graph's {shape[1]} columns")
