"""The strongly connected components of a graph at each of many thresholds."""

import numpy as np

from rerank.kernels.blocks import by_rows, map_blocks
from rerank.kernels.graphs import Graph, Rows, check_fit, list_rows, rows_of
from rerank.kernels.jit import kernel
from rerank.kernels.types import Array, Ints, Items

_NONE = -1


@kernel
def _strong(tails: Items, heads: Items, scratch: Ints, scratch_next: Ints, out: Items) -> None:
    """Tarjan's search, which names each component that it meets by one of its items."""
    pending, lowest, parents, stack = scratch[0], scratch[1], scratch[2], scratch[3]
    for edge in range(len(tails)):
        scratch_next[edge], pending[tails[edge]] = pending[tails[edge]], edge
    for root in tails:
        if lowest[root] != _NONE:
            continue
        item, size, stack[0], lowest[root] = int(root), 1, root, 0
        while item != _NONE:
            edge = pending[item]
            if edge == _NONE:
                if stack[lowest[item]] == item:
                    size, top = lowest[item], size
                    for member in stack[size:top]:
                        out[member], lowest[member] = item, len(stack)
                item = parents[item]
            elif lowest[heads[edge]] == _NONE:  # the edge stays, and is read again on the way back
                parents[heads[edge]], item = item, heads[edge]
                stack[size], lowest[item], size = item, size, size + 1
            else:
                lowest[item] = min(lowest[item], lowest[heads[edge]])
                pending[item] = scratch_next[edge]


def nested_components(items: Items, heights: Ints, levels: int) -> Items:
    """Items × levels: each item's component among the edges whose height is above that level.

    A component is named by one of its items. Halving the range of levels, an edge inside a
    component can matter only to higher levels, and one between components only to lower ones. So
    each edge is seen log(levels) times.
    """
    check_fit(items, (len(items), len(items)))
    own, labels = np.arange(len(items), dtype=np.int32), np.empty((levels, len(items)), np.int32)

    def solve(low: int, high: int, finer: Items, tails: Items, heads: Items, heights: Ints) -> None:
        if low >= high or len(tails) == 0:
            labels[low:high] = finer
            return
        middle, merged = (low + high) // 2, own.copy()
        present = np.flatnonzero(heights > middle)
        scratches = np.full((4, len(own)), _NONE), np.empty_like(present)
        _strong(tails[present], heads[present], *scratches, merged)
        labels[middle] = merged.take(finer)
        from_, to = merged.take(tails), merged.take(heads)
        inside, between = present[(from_ == to)[present]], np.flatnonzero(from_ != to)
        solve(middle + 1, high, finer, tails[inside], heads[inside], heights[inside])
        solve(low, middle, labels[middle], from_[between], to[between], heights[between])

    starts, heads, values = list_rows(items, heights)
    solve(0, levels, own, np.repeat(own, np.diff(starts)), heads, values.astype(heights.dtype))
    return by_rows(np.asarray, labels.T)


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
