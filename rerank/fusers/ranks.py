"""Fusers that need only each item's ranks."""

from collections.abc import Callable, Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Decay, Share, Weights
from rerank.toolbox import Array, Votes, combine


def _inverse_squares(
    rankings: Sequence[Ranking], weights: Weights, factor: Callable[[Array], Array]
) -> Ranking:
    weight = np.asarray(weights)

    def score(votes: Votes) -> Array:
        return votes.sum(
            votes.by_rank(lambda i, rank: weight[i] / (rank + 1) ** 2)
        ) * votes.by_count(factor)

    return combine(rankings, score)


@fuser(per_query=True)
def isr(rankings: Sequence[Ranking], *, weights: Weights = ()) -> Ranking:
    """Inverse square rank: the sum of 1 / rank², times the number of lists that hold the item.

    Mourão, Martins and Magalhães, Computerized Medical Imaging and Graphics 2015.
    """
    return _inverse_squares(rankings, weights, lambda count: count)


@fuser(per_query=True)
def log_isr(rankings: Sequence[Ranking], *, weights: Weights = ()) -> Ranking:
    """Inverse square rank with the logarithm of that number, so that a lone vote is worth 0."""
    return _inverse_squares(rankings, weights, np.log)


@fuser(per_query=True)
def logn_isr(rankings: Sequence[Ranking], *, sigma: Share = 0.01, weights: Weights = ()) -> Ranking:
    """Inverse square rank with the logarithm of that number plus σ.

    Args:
        sigma: Keeps a lone vote from being worth 0.
    """
    return _inverse_squares(rankings, weights, lambda count: np.log(count + sigma))


@fuser(per_query=True)
def rbc(rankings: Sequence[Ranking], *, phi: Decay = 0.95, weights: Weights = ()) -> Ranking:
    """Rank-biased centroids: the sum of (1 − φ) φ^rank, with ranks from 0.

    Bailey, Moffat, Scholer and Thomas, SIGIR 2017.

    Args:
        phi: The chance that a reader goes on to the next item.
    """
    weight = np.asarray(weights) * (1 - phi)
    return combine(
        rankings, lambda votes: votes.sum(votes.by_rank(lambda i, rank: weight[i] * phi**rank))
    )


@fuser(per_query=True)
def median(rankings: Sequence[Ranking]) -> Ranking:
    """Order items by their median rank. A list that lacks an item ranks it just below the longest.

    Fagin, Kumar and Sivakumar, SIGMOD 2003. The score is 1 / that median.
    """

    def score(votes: Votes) -> Array:
        voters = (votes.lengths > 0).sum(axis=1, keepdims=True)
        beyond = votes.lengths.max(axis=1, keepdims=True) + 1
        leads = votes.median(beyond - votes.by_rank(lambda _, rank: rank + 1), among=voters)
        return np.asarray(1 / (beyond - leads))

    return combine(rankings, score)
