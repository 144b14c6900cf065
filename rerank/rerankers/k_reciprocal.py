"""Re-ranking with k-reciprocal encoding."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count, Share
from rerank.toolbox import relative_distances
from rerank.toolbox.graphs import (
    Graph,
    extend,
    localised,
    mutual_graph,
    neighbour_graph,
    normalise_rows,
    product,
    split_product,
    tamed,
)


def expanded_neighbours(ranking: Ranking, k: int) -> Graph:
    """The k-reciprocal neighbours, plus the tighter circle of each that mostly lies among them."""
    wide, tight = (mutual_graph(ranking.cut(size + 1), 1) for size in (k, round(k / 2)))
    shared = product(wide, tight) * wide
    shared.data = (3 * shared.data > 2 * np.diff(tight.indptr)[shared.indices]).astype(np.float32)
    members = wide + product(shared, tight)
    members.data[:] = 1
    return members


@reranker(needs="collection")
@localised
def k_reciprocal(
    ranking: Ranking, *, k1: Count = 20, k2: Count = 6, lambda_: Share = 0.3
) -> Ranking:
    """Compare items by the Jaccard distance between their sets of reciprocal neighbours.

    Zhong, Zheng, Cao and Li, CVPR 2017. Distances come from the scores where there are any, and
    else from the ranks. An item beyond a list is as far as the list's last, and may enter it.

    Args:
        k1: The size of the neighbourhoods that must be mutual.
        k2: How many nearest items' sets are averaged into each item's.
        lambda_: The share of the original distance in the final one.
    """
    closeness = 1 - relative_distances(ranking) ** 2
    members = expanded_neighbours(ranking, k1)
    # exp(−distance), up to a factor that leaves 1 for members beyond the list.
    sets = members + members * neighbour_graph(ranking, np.expm1(closeness))
    sets = product(normalise_rows(neighbour_graph(ranking.cut(k2))), normalise_rows(sets))

    shared, others = split_product(sets, tamed(sets.T, ranking), ranking.items, "minimum")
    for overlap in (shared, others.data):
        overlap *= (1 - lambda_) / (2 - overlap)
    return extend(ranking, shared + lambda_ * closeness, others)
