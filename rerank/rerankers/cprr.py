"""Cartesian product of ranking references."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Count
from rerank.toolbox import Array, Items, pooled
from rerank.toolbox.graphs import localised, mutual_ranks, neighbour_graph, sampled_product, tamed


def _references(ranking: Ranking, k: int, items: Items) -> Array:
    """BᵀB + B₀B₀ᵀ, between each query and these items."""
    weights = k - np.arange(min(k, ranking.depth))
    near = neighbour_graph(ranking, weights)
    others = neighbour_graph(ranking, weights * (weights < k))
    score = sampled_product(near.T, near, items)
    score += sampled_product(others, tamed(others.T, ranking), items)
    return score


def _rounds(ranking: Ranking, k: int, count: int) -> Ranking:
    ranking = ranking.reorder(-mutual_ranks(ranking))
    for _ in range(count):
        ranking = ranking.reorder(_references(ranking, k, ranking.items))
    return ranking


@reranker(needs="collection")
@localised
def cprr(ranking: Ranking, *, k: Count = 20, t: Count = 2) -> Ranking:
    """Items are alike if they stand together in top-k lists, or have the same items in their own.

    Valem and Pedronette, SIBGRAPI 2016. With B holding k − rank for each top k, and B₀ the same
    without the queries, lists are sorted by rank + reverse rank, then t times by BᵀB + B₀B₀ᵀ.

    Args:
        k: The size of a neighbourhood, the query included.
        t: The number of rounds.
    """
    return _rounds(ranking, k, t)


@fuser(name="cprr", needs=("collection", "equal depths"))
@localised
def fuse_cprr(rankings: Sequence[Ranking], *, k: Count = 20, t: Count = 2) -> Ranking:
    """Sum the inputs' CPRR scores, then run two more rounds.

    Each input goes through CPRR, and A is the sum of their last rounds' scores. The union of the
    results is sorted by A, and cut to their depth. The next round sorts it by its own CPRR score
    plus A, and the last by that score alone, or with A again if k is over half the depth.

    MAP is up to 0.06 above UDLF's, which leaves scores of earlier steps in the sum and gives all
    ties to the first input.
    """
    refined = [_rounds(ranking, k, t - 1) for ranking in rankings]

    def agreed(items: Items) -> Array:
        return np.asarray(sum(_references(ranking, k, items) for ranking in refined))

    depth = rankings[0].depth
    union = pooled([r.reorder(_references(r, k, r.items)) for r in refined])
    fused = union.reorder(agreed(union.items)).cut(depth)
    # A neighbourhood of over half a list says too little to stand alone in the last round.
    for share in (1, int(2 * k > depth)):
        score = _references(fused, k, fused.items) + share * agreed(fused.items)
        fused = fused.reorder(score)
    return fused
