"""CPRR from the public toolbox alone. It gives the built-in method's lists."""

import numpy as np

from rerank import Count, Ranking, reranker
from rerank.toolbox.graphs import mutual_ranks, neighbour_graph, sampled_product, tamed


@reranker(needs="collection")
def short_cprr(ranking: Ranking, *, k: Count = 20, t: Count = 2) -> Ranking:
    """Items are alike if they stand together in top-k lists, or have the same items in their own.

    Args:
        k: The size of a neighbourhood, the query included.
        t: The number of rounds.
    """
    weights = k - np.arange(k)
    ranking = ranking.reorder(-mutual_ranks(ranking))
    for _ in range(t):
        near = neighbour_graph(ranking, weights)
        others = neighbour_graph(ranking, weights * (weights < k))  # without the query
        together = sampled_product(near.T, near, ranking.items)
        shared = sampled_product(others, tamed(others.T, ranking), ranking.items)
        ranking = ranking.reorder(together + shared)
    return ranking
