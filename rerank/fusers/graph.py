"""Query-specific fusion of reciprocal-neighbour graphs."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Between, Count, Decay
from rerank.toolbox import (
    PADDING,
    Array,
    Floats,
    Ints,
    Items,
    Scratch,
    combine,
    followed_by,
    kernel,
    map_blocks,
)
from rerank.toolbox.graphs import Graph, Rows, localised, neighbour_graph, overlap, rows_of, stacked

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
    """`layers` is the inputs' graphs, stacked: item j in input i is the node i × count + j."""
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


def _densest(graphs: Sequence[Graph], items: Items, hops: int, decay: float, size: int) -> Items:
    """From each query, greedily take the `size` items most heavily linked to those already taken.

    Links are those of every graph within `hops` of the query, fading by `decay` with each hop.
    Ties follow `items`.
    """
    count, layers = len(items), rows_of(stacked(graphs))
    fading = (decay ** np.arange(-1.0, hops + 1)).clip(1e-30)
    depths = Scratch(len(graphs) * count, np.int8)
    gains, ties = Scratch(count, np.float64), Scratch(count + 1, np.int32)
    out = np.full((count, size), PADDING, np.int32)

    def grow(block: slice) -> None:
        nodes = np.empty((2, len(graphs) * _MOST_NODES + 1), np.int64)
        scratches = depths.array, gains.array, ties.array, nodes
        _grow(layers, items[block], block.start, fading, *scratches, out[block])

    map_blocks(grow, (count, 256))
    return out


def _links(ranking: Ranking, k: int) -> Graph:
    """Mutual neighbours, weighted by the Jaccard index of their top k."""
    top = ranking.cut(k)
    common = overlap(top, np.arange(top.depth) == top.depth - 1, top.items)
    mutual = (top.reverse_ranks() < k) & (np.arange(top.depth) > 0)
    return neighbour_graph(top, mutual * common / (2 * top.depth - common))


@fuser(needs="collection")
@localised
def graph(
    rankings: Sequence[Ranking],
    *,
    k: Count = 5,
    decay: Decay = 0.8,
    hops: Annotated[int, Between(1, 100)] = 3,
    size: Count = 30,
) -> Ranking:
    """Add up the inputs' graphs of mutual neighbours around a query, and grow its densest part.

    Zhang, Yang, Cour, Yu and Metaxas, ECCV 2012, ranked by graph density. Ties, and the items that
    the graphs do not reach, follow the sum of reciprocal ranks.

    Args:
        k: The size of a neighbourhood, the query included. It should be near the size of a class.
        decay: How much of its weight an edge keeps with each hop from the query.
        hops: How far from the query a graph reaches.
        size: How many items are taken from the graphs.
    """
    base = combine(rankings, lambda votes: votes.sum(votes.by_rank(lambda _, rank: 1 / (1 + rank))))
    graphs = [_links(ranking, k) for ranking in rankings]
    grown = _densest(graphs, base.items, hops, decay, min(size, len(base)))
    return followed_by(base.with_items(grown), base)
