"""For CorGraph: the strongly connected components of a graph at each of many thresholds.

An edge's height is the number of thresholds that it reaches. The graph of level l, counted from 0,
has the edges higher than l, so components only split as the level rises.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from rerank.toolbox import Array, Ints, Items, kernel, map_blocks
from rerank.toolbox.graphs import Graph, Rows, rows_of


def nested_components(heights: Graph, levels: int) -> Items:
    """Items × levels: the number of each item's component at each level.

    Once the middle level is solved, an edge inside a component matters only to higher levels, and
    one between components only to lower ones. So each edge is seen log(levels) times.
    """
    count = heights.shape[0]
    labels = np.empty((levels, count), np.int32)

    def solve(low: int, high: int, nodes: Items, tails: Items, heads: Items, height: Array) -> None:
        """Fill in the levels from low up to high. Item i is part of the node `nodes[i]`."""
        if low >= high or len(tails) == 0:
            labels[low:high] = nodes
            return
        middle = (low + high) // 2
        present = height > middle
        edges = np.ones(present.sum(), bool), (tails[present], heads[present])
        _, merged = connected_components(csr_array(edges, (count, count)), connection="strong")
        labels[middle] = merged[nodes]
        between = merged[tails] != merged[heads]
        inside = present & ~between
        solve(middle + 1, high, nodes, tails[inside], heads[inside], height[inside])
        tails, heads = merged[tails[between]], merged[heads[between]]
        solve(low, middle, labels[middle], tails, heads, height[between])

    edges = heights.tocoo()
    solve(0, levels, np.arange(count, dtype=np.int32), edges.row, edges.col, edges.data)
    return np.ascontiguousarray(labels.T)


@kernel
def _search(labels: Items, graph: Rows, first: int, last: int, out: Array) -> None:
    """Bisect for the first level at which the labels of an edge's ends differ."""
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
    """For each edge of a graph over the same items: at how many levels its ends are together."""
    rows, out = rows_of(graph), np.empty(graph.nnz, np.int16)
    map_blocks(lambda b: _search(labels, rows, b.start, b.stop, out), (len(labels), 256))
    return out
