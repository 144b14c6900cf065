"""A graph of ranked lists."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Count, Decay
from rerank.toolbox import Array, Items, filled, pooled
from rerank.toolbox.graphs import (
    localised,
    mutual_ranks,
    neighbour_graph,
    rank_biased_overlap,
    sample,
    sampled_product,
)


def _adjacency(ranking: Ranking, k: int, p: float, items: Items) -> Array:
    """V + Vᵀ + UᵀU, between each query and these items."""
    alike = rank_biased_overlap(ranking, k, p, ranking.items[:, : k + 1])
    near, direct = neighbour_graph(ranking, alike), neighbour_graph(ranking, alike[:, :k] ** 2)
    total = sampled_product(near.T, near, items)
    total += sample(direct + direct.T, items)
    return total


def _rounds(ranking: Ranking, k: int, p: float, t: int) -> Ranking:
    for _ in range(t):
        ranking = ranking.reorder(_adjacency(ranking, k, p, ranking.items))
    return ranking


@reranker(needs="collection")
@localised
def rkgraph(ranking: Ranking, *, k: Count = 20, t: Count = 1, p: Decay = 0.95) -> Ranking:
    """Each list links its top items, as strongly as their own lists resemble it.

    Pedronette, Almeida and Torres, Pattern Recognition Letters 2016. Lists are sorted by rank +
    reverse rank, then t times by V + Vᵀ + UᵀU. U holds each item's rank-biased overlap, to depth k,
    with its top k + 1, and V the squares of those with its top k.

    Args:
        k: The size of a neighbourhood.
        t: The number of rounds.
        p: The persistence of the rank-biased overlap.
    """
    return _rounds(ranking.reorder(-mutual_ranks(ranking)), k, p, t)


@fuser(name="rkgraph", needs=("collection", "equal depths"))
@localised
def fuse_rkgraph(
    rankings: Sequence[Ranking],
    *,
    k: Count = 20,
    t: Count = 1,
    p: Decay = 0.95,
    union: bool = True,
) -> Ranking:
    """Sort the union by the product of all inputs' distances, then run RkGraph's rounds.

    An input's distance is 1 + 1 / (1 + 2A), where A is its score in RkGraph's first round. Ties
    follow the lists that this round gives, and the union is cut to their depth.

    Args:
        union: Whether all inputs' items are candidates, or only the last one's, as in UDLF.
    """
    inputs = [ranking.reorder(-mutual_ranks(ranking)) for ranking in rankings]
    sources = inputs if union else [filled(inputs[-1], inputs)]
    fused = pooled([_rounds(ranking, k, p, 1) for ranking in sources])
    score = sum(
        -np.log1p(1 / (1 + 2.0 * _adjacency(r, k, p, fused.items).astype(float))) for r in inputs
    )
    return _rounds(fused.reorder(score).cut(inputs[0].depth), k, p, t)
