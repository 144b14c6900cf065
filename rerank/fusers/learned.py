"""Weights learned for all inputs together, so that inputs which repeat each other count once."""

from collections.abc import Sequence

import numpy as np

from rerank import Fitted, Ranking, RerankError, Training, fuse, fuser
from rerank.toolbox import PADDING, Array, Floats, Votes, combine, ranks_in

_MOST_VALUES = 2e8
_RIDGE = 1.0
_RIVALS = 0.2  # a relevant item competes with this share of the misses that there are for each hit


def _worth(ranks: Array, depth: float) -> Array:
    """From 1 at the top, by the logarithm of the rank, to 0 just below the depth."""
    height = (1 - np.log1p(ranks / 4) / np.log1p(1.1 * depth / 4)).clip(0)
    return np.asarray((height + height**2) / 2, np.float32)


def _fit(training: Training) -> list[Floats]:
    """Maximise each query's mean log-odds of a relevant item against the others."""
    from scipy.optimize import minimize

    count, depth = len(training.rankings), max(ranking.depth for ranking in training.rankings)
    firsts, seconds = np.triu_indices(count)
    union = fuse(training.rankings, "rrf", depth=depth + depth // 2)
    judged = training.judged(union)
    found = judged.hits.sum(axis=1, keepdims=True)
    asked = np.flatnonzero((found[:, 0] > 0) & (found[:, 0] < judged.lengths))
    if len(asked) == 0:
        raise RerankError("learned needs queries with both relevant and other results.")
    asked = asked[:: int(len(asked) * union.depth * len(firsts) / _MOST_VALUES) + 1]
    rows, hits = training.rows[asked], judged.hits[asked]
    items, shares = union.items[rows], hits / judged.relevant[asked, None]
    shares *= len(asked) / shares.sum()
    misses = (~hits & (items != PADDING)) * (_RIVALS / found[asked])
    worth = [_worth(ranks_in(r.items[rows], items), depth).reshape(-1) for r in training.rankings]
    evidence = np.array(
        [np.maximum(worth[i], worth[j]) for i, j in zip(firsts, seconds, strict=True)]
    )

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = (weights.astype(np.float32) @ evidence).reshape(items.shape).astype(float)
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-300))
        rivals = (odds * misses).sum(axis=1, keepdims=True)
        chance = odds / (odds + rivals)
        pull = shares * (1 - chance)
        slope = odds * misses * (pull.sum(axis=1, keepdims=True) / rivals) - pull
        total = _RIDGE * weights @ weights / 2 - (shares * np.log(chance)).sum()
        return total, _RIDGE * weights + evidence @ slope.reshape(-1).astype(np.float32)

    # No weight is negative, so that a vote never counts against an item.
    bounds = [(0, None)] * len(firsts)
    table = np.zeros((count, count))
    table[firsts, seconds] = minimize(
        loss, np.zeros(len(firsts)), jac=True, method="L-BFGS-B", bounds=bounds
    ).x
    return [np.append(depth, row) for row in table]


@fuser(per_query=True, fit=_fit)
def learned(rankings: Sequence[Ranking], *, model: Fitted) -> Ranking:
    """A learned weight for each input, and for each pair of inputs, on the better of their ranks.

    A pair's weight counts once for what both of them find, so that twins do not outvote the rest.
    """
    if {len(row) for row in model.values} != {1 + len(rankings)} or model.values[0][0] < 1:
        raise RerankError("the model is damaged. Make it again with `rerank tune`.")
    depth, weights = model.values[0][0], np.array(model.values)[:, 1:]

    def score(votes: Votes) -> Array:
        worth = votes.table(votes.by_rank(lambda _, rank: _worth(rank, depth)), fill=0)
        total = np.zeros(worth.shape[1])
        for i, j in np.argwhere(weights):
            total += weights[i, j] * np.maximum(worth[i], worth[j])
        return votes.from_table(total)

    return combine(rankings, score)
