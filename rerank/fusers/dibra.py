"""Distance-based iterative rank aggregation."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Count, Positive, Weights
from rerank.toolbox import Array, Ballots, Floats, by_ballots

Distance = Callable[[Floats], Floats]
"""From the fused positions of each list's items, to queries × inputs."""


def _cosine(ballots: Ballots) -> Distance:
    """1 − the cosine of a list's points and the fused ranks, with the end terms of FLAGR."""

    def norm(count: Array) -> Array:
        return np.asarray(np.sqrt(count * (count + 1.0) * (2 * count + 1) / 6))  # of 1 to count

    points = ballots.lengths[:, :, None] - np.arange(ballots.listed.shape[2], dtype=float)
    points *= points > 1
    scale = (np.sqrt(norm(ballots.lengths + 1) ** 2 - 1) * norm(ballots.pool)).clip(1)
    shift = points.sum(axis=2)  # fused ranks count from 1 here
    return lambda fused: 1 - (np.einsum("qir,qir->qi", points, fused) + shift) / scale


def _footrule(ballots: Ballots) -> Distance:
    """Twice the mean gap between an item's relative ranks in a list and in the fusion."""
    lengths, pool = ballots.lengths.clip(1), ballots.pool.clip(1)
    own = np.arange(ballots.listed.shape[2]) * (pool / lengths)[:, :, None]
    return lambda fused: 2 * abs(fused - own).sum(axis=2, where=ballots.listed) / lengths / pool


def _spread(merits: Floats, voting: Array) -> Floats:
    """Each query's merits, stretched from 0 to 1 over the inputs that vote. Equal ones give 1."""
    best = merits.max(axis=1, keepdims=True, where=voting, initial=0)
    span = best - np.where(voting, merits, best).min(axis=1, keepdims=True)
    return np.asarray(voting * (1 - (best - merits) / np.where(span > 1e-9, span, np.inf)))


@fuser(per_query=True)
def dibra(
    rankings: Sequence[Ranking],
    *,
    distance: Literal["cosine", "footrule"] = "cosine",
    gamma: Positive = 1.5,
    tolerance: Positive = 0.01,
    rounds: Count = 50,
    weights: Weights = (),
) -> Ranking:
    """DIBRA: a Borda count that weighs each query's lists by their distance from its own result.

    In round t, a list at distance d gains exp(−gamma × t × d). The gains so far, stretched from 0
    to 1, are the next round's weights. Akritidis, Fevgas, Bozanis and Manolopoulos, Expert Systems
    with Applications 2022, without list pruning.

    Args:
        distance: The cosine distance of the authors' FLAGR library, or the scaled footrule.
        gamma: How fast a gain falls with distance.
        tolerance: A query is done once no list gains more than this.
        rounds: The most times that the weights are revised.
        weights: How much each input counts, as a factor on the weight that it earns.
    """

    def scores(ballots: Ballots) -> Floats:
        measure = {"cosine": _cosine, "footrule": _footrule}[distance](ballots)
        voting = (ballots.lengths > 0) & (np.asarray(weights) > 0)
        merits, going = np.zeros(voting.shape), voting.any(axis=1, keepdims=True)
        for done in range(rounds + 1):
            fused = ballots.borda(_spread(merits, voting) * np.asarray(weights))
            distances = measure(ballots.by_place(ballots.positions(fused)))
            gains = voting * np.exp(-gamma * (done + 1) * distances)
            going &= gains.max(axis=1, keepdims=True) > tolerance
            if not going.any():
                break
            merits += gains * going
        return fused

    return by_ballots(rankings, scores)
