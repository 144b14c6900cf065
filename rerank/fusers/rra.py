"""Robust rank aggregation."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.toolbox import Array, Floats, Votes, combine, first_columns


def _log_tails(lists: Array, chances: Floats) -> Floats:
    """At [query, k, rank]: log P(more than k of the query's lists succeed, each by that chance)."""
    hits, trials = np.arange(1, lists.max() + 1)[:, None], lists[:, :, None]
    ways = np.log((trials - hits + 1).clip(1e-300) / hits).cumsum(axis=1)
    ways[hits > trials] = -np.inf
    misses = np.log1p(-chances.clip(max=1 - 1e-16))[:, None]
    terms = hits * (np.log(chances)[:, None] - misses) + ways + trials * misses
    # In logarithms, since a hundred lists that agree would underflow.
    np.logaddexp.accumulate(terms[:, ::-1], axis=1, out=terms[:, ::-1])
    return np.asarray(terms)


@fuser(per_query=True)
def rra(rankings: Sequence[Ranking]) -> Ranking:
    """Robust rank aggregation: how unlikely an item's best ranks would be in shuffled lists.

    For each k, take the chance that the k-th best of m random ranks is as good as the item's. The
    score is −log10 of m times the least of these, so it is positive where that bound on the
    p-value is below 1. Kolde, Laur, Adler and Vilo, Bioinformatics 2012.
    """

    def surprise(votes: Votes) -> Floats:
        lists = (votes.lengths > 0).sum(axis=1, keepdims=True).clip(1)
        ranks = np.arange(1, max(ranking.depth for ranking in rankings) + 1)
        tails = _log_tails(lists, (ranks / votes.pool.clip(1)).clip(max=1))
        # An item's votes stand best first, so a vote's distance from the first is its k.
        cells = np.minimum(np.arange(votes.items.shape[1]) - first_columns(votes), lists - 1)
        cells += np.arange(len(tails))[:, None] * tails.shape[1]
        cells *= len(ranks)
        cells += votes.by_rank(lambda _, rank: rank)
        least = votes.reduce(np.minimum, tails.take(cells, mode="clip"))
        return np.asarray((least + np.log(lists)) / -np.log(10))

    return combine(rankings, surprise)
