"""Query-specific fusion of reciprocal-neighbour graphs."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from rerank import Between, Count, Decay, Ranking, fuser
from rerank.toolbox import combine, followed_by
from rerank.toolbox.graphs import Graph, densest, localised, neighbour_graph, overlap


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
    grown = densest([_links(r, k) for r in rankings], base.items, hops, decay, min(size, len(base)))
    return followed_by(base.with_items(grown), base)
