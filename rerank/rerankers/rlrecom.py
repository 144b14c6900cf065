"""Ranked-list recommendation."""

import numpy as np

from rerank import Count, Positive, Ranking, Share, reranker
from rerank.toolbox import Array, Items
from rerank.toolbox.graphs import (
    mutual_ranks,
    neighbour_graph,
    reduce_neighbourhoods,
    sampled_product,
)


def _cohesion(ranks: Items) -> Array:
    """The share of the neighbours' neighbours, weighted by rank, that are the query's too."""
    k = ranks.shape[1] - 1
    weights, theirs = 1 / np.arange(2, k + 1), ranks[:, 1:, 1:k]
    return np.asarray(
        (((theirs > 0) & (theirs <= k)).sum(axis=1) * weights).sum(axis=1) / (k * weights.sum())
    )


@reranker(needs="collection")
def rlrecom(
    ranking: Ranking, *, k: Count = 8, lambda_: Positive = 2, epsilon: Share = 0.0125
) -> Ranking:
    """Each list recommends its top items to one another, as strongly as it is cohesive.

    Valem, Pedronette, Torres, Borin and Almeida, ICMR 2015. Distances start as rank + reverse rank.
    Each top k that holds both items shrinks theirs by the factor 1 − λ × cohesion × both weights.

    Args:
        k: The size of a neighbourhood in the first round. It grows by one each round.
        lambda_: How strong a recommendation is.
        epsilon: Rounds end when the mean cohesion gains less than this share.
    """
    with np.errstate(divide="ignore"):
        score = -np.log(mutual_ranks(ranking), dtype=np.float32)
    before = 0.0
    for size in range(max(2, min(k, ranking.depth - 1)), ranking.depth):
        cohesion = reduce_neighbourhoods(ranking.items[:, : size + 1], _cohesion)
        weights = np.sqrt(lambda_ * cohesion)[:, None] * np.arange(size, 0, -1) / (size + 1)
        advice = neighbour_graph(ranking, weights)
        score -= sampled_product(advice.T, advice, ranking.items, "log-complement")
        ranking, score = ranking.carry(score)
        if cohesion.mean() - before <= epsilon * cohesion.mean():
            break
        before = cohesion.mean()
    return ranking
