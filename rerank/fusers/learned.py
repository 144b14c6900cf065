"""Weights learned for all inputs together, so that inputs which repeat each other share theirs."""

from collections.abc import Sequence

import numpy as np

from rerank import Fitted, Ranking, Training, fuser
from rerank.toolbox import (
    ABSENT,
    PADDING,
    Array,
    Floats,
    Votes,
    combine,
    normalise,
    pooled,
    ranks_in,
)

_MOST_VALUES = 5e7
_RIDGE = 1.0


def _evidence(ranking: Ranking, rows: slice | Array) -> list[Array]:
    """What a place in a list says: that the item is there, how high, and with what score."""
    scores = normalise(ranking, rows, "min-max")
    ranks = np.arange(ranking.depth)
    return [
        np.broadcast_to(part, scores.shape)
        for part in (1 / (1 + ranks / 10), 1 / (1 + ranks / 200), scores)
    ]


def _fit(training: Training) -> list[Floats]:
    """Maximise each query's mean log-probability of its relevant items, under a softmax."""
    from scipy.optimize import minimize

    union = pooled(training.rankings)
    hits = training.judged(union).hits
    asked = np.flatnonzero(hits.any(axis=1))
    asked = asked[:: int(len(asked) * union.depth * 3 * len(training.rankings) / _MOST_VALUES) + 1]
    rows, wanted = training.rows[asked], hits[asked] / hits[asked].sum(axis=1, keepdims=True)
    items, columns = union.items[rows], []
    for ranking in training.rankings:
        ranks = ranks_in(ranking.items[rows], items)
        at = np.where(ranks == ABSENT, ranking.depth, ranks)
        columns += [
            np.take_along_axis(np.pad(part, ((0, 0), (0, 1))), at, 1)
            for part in _evidence(ranking, rows)
        ]
    evidence = np.array(columns, np.float32).reshape(len(columns), -1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = (weights.astype(np.float32) @ evidence).reshape(items.shape).astype(float)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True, initial=0)) * (items != PADDING)
        odds /= odds.sum(axis=1, keepdims=True)
        fit = -(wanted * np.log(odds.clip(1e-300))).sum()
        slope = evidence @ (odds - wanted).reshape(-1).astype(np.float32)
        return fit + _RIDGE * weights @ weights / 2, slope + _RIDGE * weights

    # No weight is negative, so that a vote never counts against an item.
    best = minimize(
        loss, np.zeros(len(columns)), jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(columns)
    )
    return list(best.x.reshape(len(training.rankings), -1))


@fuser(per_query=True, fit=_fit)
def learned(rankings: Sequence[Ranking], *, model: Fitted) -> Ranking:
    """A sum with three learned weights for each input: of two reciprocal ranks, and of the score.

    The weights are fitted together, to make each query's relevant items likely under a softmax.
    """

    def score(votes: Votes) -> Array:
        sums = [
            np.asarray(
                sum(
                    w * part
                    for w, part in zip(weights, _evidence(ranking, votes.rows), strict=False)
                )
            )
            for ranking, weights in zip(rankings, model.values, strict=True)
        ]
        return votes.sum(votes.gather(sums))

    return combine(rankings, score)
