"""Growing a dense subgraph around each query."""

from collections.abc import Sequence

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, Rows, check_fit, rows_of, stacked
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items

_MOST_NODES = 2000


@kernel
def _grow(
    layers: Rows,
    items: Items,
    first: int,
    fading: Floats,
    scratch_hops: Array,
    scratch_gains: Floats,
    scratch_ties: Items,
    scratch_nodes: Ints,
    out: Items,
) -> None:
    starts, columns, weights = layers
    hops, gains, ties = scratch_hops, scratch_gains, scratch_ties  # hops count from 1
    reached, frontier = scratch_nodes[0], scratch_nodes[1]
    count = len(gains)
    for row in range(len(items)):
        query, found = first + row, 0
        for base in range(0, len(hops), count):  # breadth first, in each input's own graph
            at = begin = found
            reached[found], hops[base + query] = base + query, 1
            found += 1
            while at < found and hops[reached[at]] < len(fading) - 1:
                for edge in range(starts[reached[at]], starts[reached[at] + 1]):
                    node = base + columns[edge]
                    if hops[node] == 0 and found - begin < _MOST_NODES:
                        reached[found], hops[node] = node, hops[reached[at]] + 1
                        found += 1
                at += 1
        for rank in range(items.shape[1]):
            ties[items[row, rank]] = items.shape[1] - rank

        frontier[0], gains[query], size = query, 1, 1
        for place in range(min(out.shape[1], found)):
            best = -1
            for i in range(size):
                a, b = frontier[i], frontier[max(best, 0)]
                lead = gains[a] - gains[b]
                if gains[a] > 0 and (
                    best < 0 or lead > 1e-9 or (lead > -1e-9 and ties[a] > ties[b])
                ):
                    best = i
            if best < 0:
                break
            out[row, place] = chosen = frontier[best]
            gains[chosen] = -np.inf
            for base in range(0, len(hops), count):
                for edge in range(starts[base + chosen], starts[base + chosen + 1]):
                    other = columns[edge]
                    if hops[base + chosen] and hops[base + other]:
                        frontier[size] = other
                        size += gains[other] == 0
                        gains[other] += (
                            weights[edge] * fading[max(hops[base + chosen], hops[base + other])]
                        )

        for i in range(found):
            hops[reached[i]] = 0
        for i in range(size):
            gains[frontier[i]] = 0
        for item in items[row]:
            ties[item] = 0


def densest(graphs: Sequence[Graph], items: Items, hops: int, decay: float, size: int) -> Items:
    """From each query, greedily take the node most heavily linked to those already taken.

    Links are those of every graph within `hops` of the query, fading by `decay` with each hop.
    Ties follow `items`.
    """
    count = len(items)
    for graph in graphs:
        check_fit(items, graph.shape)
    layers, fading = (
        rows_of(stacked(graphs)),
        (decay ** np.arange(-1.0, hops + 1)).clip(1e-30),
    )
    depths, gains, ties = (
        Scratch(len(graphs) * count, np.int8),
        Scratch(count, np.float64),
        Scratch(count + 1, np.int32),
    )
    out = np.full((count, size), PADDING, np.int32)

    def grow(block: slice) -> None:
        nodes = np.empty((2, len(graphs) * _MOST_NODES + 1), np.int64)
        _grow(
            layers,
            items[block],
            block.start,
            fading,
            depths.array,
            gains.array,
            ties.array,
            nodes,
            out[block],
        )

    map_blocks(grow, (count, 256))
    return out
