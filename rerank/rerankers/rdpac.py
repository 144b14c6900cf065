"""Rank diffusion process with assured convergence."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from rerank import Between, Count, Decay, Ranking, fuser, reranker
from rerank.toolbox import Array, filled, pooled
from rerank.toolbox.graphs import (
    Graph,
    localised,
    neighbour_graph,
    normalise_columns,
    reverse_values,
    sample,
    sampled_product,
    strongest,
    summed,
    swept_product,
)

_ALPHA = 0.95
_STRONGEST = 200  # bounds the last two products' work on very deep lists

Multiple = Annotated[float, Between(1)]


def _head_weights(ranking: Ranking, pl: float, l_mult: float) -> Array:
    """pl to the power of the rank, on the part of each list that diffuses, and 0 below it."""
    ranks = np.arange(1, ranking.depth + 1)
    return np.asarray(
        (pl**ranks).clip(1e-30) * (ranks <= max(1, ranking.depth / l_mult)), np.float32
    )


def _by_both_ranks(ranking: Ranking, weights: Array, prior: Array | int = 0) -> Ranking:
    head = weights[weights > 0]
    score = prior + weights + reverse_values(ranking.items, head, len(head))
    return ranking.reorder(score)


def _diffuse(ranking: Ranking, k: int, p: float, steps: int, weights: Array) -> Ranking:
    top = ranking.cut(int(np.count_nonzero(weights)))
    walk: Graph = normalise_columns(neighbour_graph(top, p ** np.arange(1, min(k, top.depth) + 1)))
    spread = walk
    for _ in range(steps):
        values = sampled_product(spread, walk.T, top.items)
        values[:, 0] += (1 - _ALPHA) / _ALPHA
        spread = normalise_columns(neighbour_graph(top, values))
    left = strongest(spread, _STRONGEST)
    squared = sampled_product(left, spread, ranking.items)
    return ranking.reorder(swept_product(left, ranking.items, squared), as_scores=True)


@reranker(needs="collection")
@localised
def rdpac(
    ranking: Ranking,
    *,
    k: Count = 15,
    p: Decay = 0.6,
    pl: Decay = 0.99,
    t: Count | None = None,
    l_mult: Multiple = 2,
) -> Ranking:
    """Diffuse rank weights through the top-k graph, keeping only what falls on each list's head.

    Pedronette, Valem and Latecki, Journal of Imaging 2021. With W holding p^rank, its columns
    summing to 1, P ← 0.95 PWᵀ + 0.05 I is repeated and normalised. The score is P cubed.

    Args:
        k: The size of a neighbourhood, the query included.
        p: How slowly the weights of the graph fall with rank.
        pl: The same for the first sort, by rank and reverse rank.
        t: The number of steps; by default k.
        l_mult: How many times deeper a list is than the head that diffuses.
    """
    weights = _head_weights(ranking, pl, l_mult)
    return _diffuse(_by_both_ranks(ranking, weights), k, p, t or k, weights)


@fuser(name="rdpac", needs=("collection", "equal depths"))
@localised
def fuse_rdpac(
    rankings: Sequence[Ranking],
    *,
    k: Count = 15,
    p: Decay = 0.6,
    pl: Decay = 0.99,
    t: Count | None = None,
    l_mult: Multiple = 2,
    union: bool = True,
) -> Ranking:
    """Sort the inputs' items by all inputs' rank weights, then run RDPAC.

    Args:
        union: Whether all inputs' items are candidates. If false, only the last's are, as in UDLF.
    """
    weights = _head_weights(rankings[0], pl, l_mult)
    inputs = [_by_both_ranks(ranking, weights) for ranking in rankings]
    votes = summed([neighbour_graph(ranking, 1 + weights) for ranking in inputs])
    fused = pooled(inputs) if union else filled(inputs[-1], inputs)
    fused = fused.reorder(sample(votes, fused.items)).cut(len(weights))
    weights = weights[: fused.depth]  # the inputs may be wider than their longest list
    fused = _by_both_ranks(fused, weights, sample(votes, fused.items))
    return _diffuse(fused, k, p, t or k, weights)
