"""Weights learned for all inputs together, so that inputs which repeat each other count once."""

from collections.abc import Sequence

import numpy as np

from rerank.data.training import Fitted, Training
from rerank.errors import RerankError
from rerank.frame.pipeline import fuse
from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.toolbox import PADDING, Array, Floats, Votes, combine, ranks_in

_MOST_VALUES = 1e8


def _worth(ranks: Array, depth: float) -> Array:
    """From 1 at the top, by the logarithm of the rank, to 0 just below the depth."""
    height = (1 - np.log1p(ranks / 4) / np.log1p(1.1 * depth / 4)).clip(0)
    return np.asarray((height + height**2) / 2, np.float32)


def _fit(training: Training) -> list[Floats]:
    """A logistic regression of relevance, in which each query's relevant items weigh 1 together."""
    from sklearn.linear_model import LogisticRegression

    count, depth = len(training.rankings), max(ranking.depth for ranking in training.rankings)
    firsts, seconds = np.triu_indices(count)
    union = fuse(training.rankings, "rrf", depth=depth + depth // 2)
    judged = training.judged(union)
    found = judged.hits.sum(axis=1)
    asked = np.flatnonzero((found > 0) & (found < judged.lengths))
    if len(asked) == 0:
        raise RerankError("learned needs queries with both relevant and other results.")
    asked = asked[:: int(len(asked) * union.depth * len(firsts) / _MOST_VALUES) + 1]
    rows = training.rows[asked]
    items = union.items[rows]
    listed = items != PADDING
    hits = judged.hits[asked][listed]
    shares = np.repeat(1 / judged.relevant[asked], listed.sum(axis=1))
    shares *= len(asked) / shares[hits].sum()
    worth = np.array(
        [_worth(ranks_in(r.items[rows], items)[listed], depth) for r in training.rankings]
    )

    # A vote must never count against an item, so what gets a negative weight is left out.
    table = np.zeros((count, count))
    while len(firsts) and not table.any():
        evidence = np.maximum(worth[firsts], worth[seconds]).T
        weights = LogisticRegression(max_iter=1000).fit(evidence, hits, shares).coef_[0]
        if (weights > 0).all():
            table[firsts, seconds] = weights
        firsts, seconds = firsts[weights > 0], seconds[weights > 0]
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
