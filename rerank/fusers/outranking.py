"""The outranking approach."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Count, Share, Weights
from rerank.toolbox import Array, Bools, Ints
from rerank.toolbox.majority import CANDIDATES, Contest, by_contest

_NOISE = 1e-9  # a share that is met exactly must not be missed by rounding


def _distillation(outranks: Bools) -> Ints:
    """Each candidate's class, from 1: the best of those left, by outranking less outranked."""
    balance = outranks.view(np.int8) - outranks.T.view(np.int8)
    classes, leads = np.zeros(len(outranks), np.int64), balance.sum(axis=1, dtype=float)
    while not classes.all():
        best = np.flatnonzero(leads == leads.max())
        classes[best], leads[best] = classes.max() + 1, -np.inf
        leads += balance[best].sum(axis=0)
    return classes


@fuser(per_query=True)
def outranking(
    rankings: Sequence[Ranking],
    *,
    preference: Share = 0.0,
    veto: Share = 0.75,
    concordance: Share = 0.0,
    discordance: Share = 0.25,
    distil: bool = False,
    candidates: Count = CANDIDATES,
    weights: Weights = (),
) -> Ranking:
    """Outranking: a outranks b if enough inputs agree, and few enough object strongly.

    Farah and Vanderpooten, SIGIR 2007. An item scores the weight that agrees, summed over the
    items that it outranks. A list puts what it lacks level with each other, far below the rest.

    Args:
        preference: An input agrees if a leads b by this share of all the query's candidates.
        veto: An input objects if a trails b by this share of them.
        concordance: The least share of the inputs that must agree.
        discordance: The greatest share of the inputs that may object.
        distil: Order as the paper does instead: take out the items that outrank the most, less
            those that outrank them, and repeat with what is left.
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def score(contest: Contest) -> Array:
        total = contest.weights.sum()
        agreeing = contest.ahead(int(preference * contest.pool + _NOISE))
        objecting = contest.behind(max(1, int(veto * contest.pool + _NOISE)))
        outranks = objecting <= (discordance + _NOISE) * total
        outranks &= agreeing >= (concordance - _NOISE) * total
        np.fill_diagonal(outranks, False)
        if distil:
            return -_distillation(outranks)
        return np.asarray(np.einsum("ab,ab->a", agreeing, outranks))

    return by_contest(rankings, weights, candidates, score)
