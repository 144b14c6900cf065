"""Re-ranking with k-reciprocal encoding."""

import numpy as np

from rerank import Count, Ranking, Share, reranker
from rerank.toolbox import relative_distances
from rerank.toolbox.graphs import (
    Graph,
    neighbour_graph,
    normalise_rows,
    rescore,
    strongest,
    top_product,
)


def _mutual(ranking: Ranking, k: int) -> Graph:
    """Each item's k-reciprocal neighbours, itself included."""
    near = neighbour_graph(ranking.cut(k + 1))
    return Graph(near.multiply(near.T))


def _expanded(ranking: Ranking, k: int) -> Graph:
    """Those neighbours, plus the tighter circle of each one that mostly lies among them."""
    wide, tight = _mutual(ranking, k), _mutual(ranking, round(k / 2))
    shared = (wide @ tight).multiply(wide).tocsr()
    shared.data = (3 * shared.data > 2 * np.diff(tight.indptr)[shared.indices]).astype(np.float32)
    return (wide + shared @ tight).sign()


@reranker(needs="collection")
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
    members = _expanded(ranking, k1)
    # exp(−distance), up to a factor that leaves 1 for members beyond the list.
    sets = members + members.multiply(neighbour_graph(ranking, np.expm1(closeness)))
    sets = normalise_rows(neighbour_graph(ranking.cut(k2))) @ normalise_rows(sets)

    owners = strongest(sets.T.tocsr(), max(ranking.depth, 1000))
    overlap = top_product(sets, owners, ranking.depth, also=ranking.items, minimum=True)
    overlap.data *= (1 - lambda_) / (2 - overlap.data)
    return rescore(ranking, overlap, bonus=lambda_ * closeness)
