"""Ranked-list recommendation."""

import numpy as np

from rerank import Count, Positive, Ranking, Share, reranker
from rerank.toolbox import Array, Items, by_rows
from rerank.toolbox.graphs import (
    localised,
    mutual_ranks,
    neighbour_graph,
    reduce_neighbourhoods,
    shrink,
)


def _cohesion(ranks: Items) -> Array:
    """The share of the neighbours' neighbours, weighted by rank, that are the query's too."""
    k = ranks.shape[1] - 1
    theirs, weights = ranks[:, 1:, 1:k], 1 / np.arange(2, k + 1)
    hits = ((theirs > 0) & (theirs <= k)).view(np.uint8)
    return np.asarray(np.einsum("qab->qb", hits, dtype=np.int32) @ weights / (k * weights.sum()))


@reranker(needs="collection")
@localised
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
    presorted, score = ranking.carry(-mutual_ranks(ranking))
    items, distances = by_rows(np.asarray, presorted.items), np.negative(score, out=score)
    latest, before = ranking.items, 0.0
    for size in range(max(2, min(k, ranking.depth - 1)), ranking.depth):
        top = ranking.replace(items=by_rows(np.asarray, latest[:, : size + 1]))
        cohesion = reduce_neighbourhoods(top.items, _cohesion)
        weights = np.sqrt(lambda_ * cohesion)[:, None] * np.arange(size, 0, -1) / (size + 1)
        shrink(neighbour_graph(top, weights), items, distances)
        mean = (before + cohesion.sum()) / len(ranking)  # as in UDLF, to stop in the same round
        if mean - before <= epsilon * mean:
            break
        latest, before = items, mean
    return presorted.replace(items=items)
