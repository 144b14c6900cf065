"""The strongly connected components of a graph at each of many thresholds."""

import numpy as np
from scipy.sparse import coo_array

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, Rows, rows_of
from rerank.kernels.jit import kernel
from rerank.kernels.types import Array, Ints, Items


def nested_components(items: Items, heights: Ints, levels: int) -> Items:
    """Items × levels: each item's component among the edges whose height is above that level.

    Halving the range of levels, an edge inside a component can matter only to higher levels, and
    one between components only to lower ones. So each edge is seen log(levels) times.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import, and seldom needed

    count = len(items)
    labels = np.empty((levels, count), np.int32)

    def solve(low: int, high: int, finer: Items, tails: Items, heads: Items, heights: Ints) -> None:
        if low >= high or len(tails) == 0:
            labels[low:high] = finer
            return
        middle = (low + high) // 2
        present = np.flatnonzero(heights > middle)
        edges = np.ones(len(present), bool), (tails[present], heads[present])
        _, merged = connected_components(coo_array(edges, (count, count)), connection="strong")
        labels[middle] = merged[finer]
        from_, to = merged.take(tails), merged.take(heads)
        inside, between = present[(from_ == to)[present]], np.flatnonzero(from_ != to)
        solve(middle + 1, high, finer, tails[inside], heads[inside], heights[inside])
        solve(low, middle, labels[middle], from_[between], to[between], heights[between])

    own = np.arange(count, dtype=np.int32)
    edges = (heights > 0) & (items >= 0)
    solve(0, levels, own, np.repeat(own, edges.sum(axis=1)), items[edges], heights[edges])
    return np.ascontiguousarray(labels.T)


@kernel
def _shared(labels: Items, graph: Rows, first: int, last: int, out: Array) -> None:
    starts, columns, _ = graph
    for row in range(first, last):
        for edge in range(starts[row], starts[row + 1]):
            mine, theirs = labels[row], labels[columns[edge]]
            low, size = 0, len(mine) + 1
            while size > 1:
                probe = np.uint64(low + size // 2 - 1)
                low += (mine[probe] == theirs[probe]) * (size // 2)
                size -= size // 2
            out[edge] = low


def shared_levels(labels: Items, graph: Graph) -> Ints:
    """For each edge, at how many levels its two ends share a component."""
    if graph.shape != (len(labels), len(labels)):
        raise ValueError(f"a graph of {graph.shape} does not fit {len(labels)} items")
    rows, out = rows_of(graph), np.empty(graph.nnz, np.int16)
    map_blocks(lambda b: _shared(labels, rows, b.start, b.stop, out), (len(labels), 256))
    return out
