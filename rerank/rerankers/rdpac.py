"""Rank diffusion process with assured convergence."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Between, Count, Decay
from rerank.toolbox import Array, Ints, Items, Scratch, filled, kernel, map_blocks, pooled
from rerank.toolbox.estimates import tightness
from rerank.toolbox.graphs import (
    Graph,
    Rows,
    localised,
    neighbour_graph,
    normalise_columns,
    reverse_values,
    rows_of,
    sample,
    sampled_product,
    strongest,
    summed,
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


@kernel
def _sweep(
    left: Rows, listings: tuple[Ints, Items, Items], items: Ints, scratch: Array, out: Array
) -> None:
    starts, middles, weights = left
    item_starts, queries, ranks = listings
    for item in items:  # scratch holds its column of S
        begin, end = item_starts[item], item_starts[item + 1]
        for at in range(begin, end):
            scratch[queries[at]] = out[queries[at], ranks[at]]
        settled = begin
        for at in range(begin, end):
            while ranks[settled] < ranks[at]:
                scratch[queries[settled]] = out[queries[settled], ranks[settled]]
                settled += 1
            total = 0.0
            for edge in range(np.uint64(starts[queries[at]]), np.uint64(starts[queries[at] + 1])):
                total += weights[edge] * scratch[np.uint32(middles[edge])]
            out[queries[at], ranks[at]] = total
        for at in range(begin, end):
            scratch[queries[at]] = 0


def _multiply_rank_by_rank(left: Graph, items: Items, scores: Array) -> None:
    """For r = 0, 1, …: replace S by `left @ S` at each list's r-th item. `scores` holds S.

    A column of S depends on no other, so each item's is worked through alone, from its best rank.
    """
    count, depth = items.shape
    # Ranks × items, holding the queries. Column 0 takes the padding.
    edges = np.tile(np.arange(count, dtype=np.int32), depth), (items.T + 1).reshape(-1)
    found = csr_array((*edges, np.arange(depth + 1) * count), (depth, count + 1)).tocsc()
    listings = found.indptr[1:].astype(np.int64), found.data, found.indices.astype(np.int32)
    rows, scratch, every = rows_of(left), Scratch(count, np.float64), np.arange(count)
    map_blocks(lambda b: _sweep(rows, listings, every[b], scratch.array, scores), items.shape)


def _diffuse(ranking: Ranking, k: int, p: float, steps: int, weights: Array) -> Ranking:
    top = ranking.cut(int(np.count_nonzero(weights)))
    walk = normalise_columns(neighbour_graph(top, p ** np.arange(1, min(k, top.depth) + 1)))
    spread = walk
    for _ in range(steps):
        values = sampled_product(spread, walk.T, top.items)
        values[:, 0] += (1 - _ALPHA) / _ALPHA
        spread = normalise_columns(neighbour_graph(top, values))
    left = strongest(spread, _STRONGEST)
    scores = sampled_product(left, spread, ranking.items)
    _multiply_rank_by_rank(left, ranking.items, scores)
    return ranking.reorder(scores, as_scores=True)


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

    Pedronette, Valem and Latecki, Journal of Imaging 2021. Ranks count from 1, and a list's head is
    its first depth / l_mult items. With H holding pl^rank on the heads, lists are first sorted by
    H + Hᵀ. W then holds p^rank on each top k, with columns that sum to 1.

    From P = W, each step takes 0.95 PWᵀ + 0.05 I on the heads, and scales its columns to sum to 1.
    The score S starts as PP. Then, for each rank in turn from the top, the pairs at that rank take
    their values in PS. As a left factor, P keeps each row's 200 largest entries.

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
    """Sort the union by all inputs' rank weights, then run RDPAC.

    Each input is sorted by its H + Hᵀ. V is then the sum of 1 + H over the inputs that list a pair.
    The union is sorted by V and cut to the inputs' depth, and RDPAC's first sort is by V + H + Hᵀ.
    Ties go to the input whose neighbourhoods are tightest, so the inputs' order does not matter.

    Args:
        union: Whether all inputs' items are candidates, or only the last one's, as in UDLF.
    """
    if union:  # ties go to the earlier input, so let that be the one that seems best
        rankings = [rankings[i] for i in np.argsort(-tightness(rankings), kind="stable")]
    weights = _head_weights(rankings[0], pl, l_mult)
    inputs = [_by_both_ranks(ranking, weights) for ranking in rankings]
    votes = summed([neighbour_graph(ranking, 1 + weights) for ranking in inputs])
    fused = pooled(inputs) if union else filled(inputs[-1], inputs)
    fused = fused.reorder(sample(votes, fused.items)).cut(len(weights))
    weights = weights[: fused.depth]  # the inputs may be wider than their longest list
    fused = _by_both_ranks(fused, weights, sample(votes, fused.items))
    return _diffuse(fused, k, p, t or k, weights)
