"""Re-ranking by the similarity of ranked lists."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Count
from rerank.rerankers.disagreements import disagreements
from rerank.toolbox import Array, by_mean_rank, by_rows, starting_distances
from rerank.toolbox.graphs import localised, overlap, rank_biased_overlap, reverse_values

Measure = Literal[
    "intersection",
    "rbo",
    "jaccard",
    "jaccard_k",
    "spearman",
    "kendall_tau",
    "goodman",
    "kendall_tau_w",
]


def _similarity(ranking: Ranking, k: int, depth: int, measure: Measure) -> Array:
    """Between each list and those of its first `depth` items; 0 where their top k are disjoint."""
    items, k = ranking.items[:, :depth], min(k, ranking.depth)

    def jaccard(size: int) -> Array:
        common = overlap(ranking, np.arange(size) == size - 1, items)
        return np.asarray(common / (2 * size - common))

    match measure:
        case "intersection":
            return overlap(ranking, np.ones(k), items) / np.float32(k * (k + 1) / 2)
        case "rbo":
            return rank_biased_overlap(ranking, k, 0.9, items)
        case "jaccard":
            return jaccard(k)
        case "jaccard_k":
            return np.asarray(sum(map(jaccard, range(1, k + 1))) / k)

    def correlation(size: Array, moved: Array, discordant: Array, weighted: Array) -> Array:
        if measure == "goodman":
            return np.asarray(1 - discordant / (size * (size - 1) / 2).clip(1))
        if measure == "spearman":
            return np.asarray(1 / (1 + moved / (2 * k * len(ranking))))
        count = discordant if measure == "kendall_tau" else weighted / 2
        return np.asarray(1 / (1 + count / max(1, k * (k - 1))))

    return disagreements(ranking.items, k, jaccard(k) > 0, 0.8, correlation)


def _rounds(
    ranking: Ranking, distances: Array, k: int, ck: int, t: int, measure: Measure
) -> Ranking:
    def updated(old: Array, alike: Array) -> Array:
        head = np.where(alike > 0, 1 / (1 + alike), old[:, : ck + 1] + 1)
        return np.hstack([head, old[:, ck + 1 :] + 2])

    def nearer(own: Array, returned: Array) -> Array:
        return -np.where(returned > 0, np.minimum(own, returned), own)

    for size in range(k, k + t):
        by_rows(updated, distances, _similarity(ranking, size, ck + 1, measure), out=distances)
        returned = reverse_values(ranking.items, distances)
        ranking, score = ranking.carry(by_rows(nearer, distances, returned, out=returned))
        distances = np.negative(score, out=score)
    return ranking


@reranker(needs="collection")
@localised
def rlsim(
    ranking: Ranking,
    *,
    k: Count = 15,
    ck: Count = 700,
    t: Count = 3,
    measure: Measure = "intersection",
    distances: bool = False,
) -> Ranking:
    """Items are alike if their lists are.

    RL-Sim*: Okada, Pedronette and Torres, ICMR 2015. Distances start as ranks. In each round, a
    pair's becomes 1 / (1 + the similarity of their top k), or grows by 1 if that is 0, and by 2
    below rank ck. Lists are then sorted by the lesser of both directions.

    Args:
        k: How deep lists are compared in the first round. It grows by one each round.
        ck: How many items of each list are compared with it.
        t: The number of rounds.
        measure: How two lists are compared.
        distances: Whether to start from the input's distances, if it has any, and not its ranks.
    """
    return _rounds(ranking, starting_distances(ranking, distances), k, ck, t, measure)


@fuser(name="rlsim", needs=("collection", "equal depths"))
@localised
def fuse_rlsim(
    rankings: Sequence[Ranking],
    *,
    k: Count = 15,
    ck: Count = 700,
    t: Count = 3,
    measure: Measure = "intersection",
    distances: bool = False,
) -> Ranking:
    """Order the union by the geometric mean of its ranks, then run RL-Sim from there.

    Ranks count from 1, and an absent item stands just beyond the lists. The union is cut to the
    inputs' depth, and the means are RL-Sim's starting distances.
    """
    fused, start = by_mean_rank(rankings, distances)
    return _rounds(fused, start + 1, k, ck, t, measure)
