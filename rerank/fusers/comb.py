"""Score fusion: normalise each list, then reduce an item's scores. Fox and Shaw, TREC 1993."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Between, Weights
from rerank.toolbox import Array, Norm, Votes, combine, normalised


def _weighted(votes: Votes, rankings: Sequence[Ranking], norm: Norm, weights: Weights) -> Array:
    scores = normalised(votes, rankings, norm)
    return scores if min(weights) == max(weights) == 1 else scores * votes.weights(weights)


def _total(votes: Votes, rankings: Sequence[Ranking], norm: Norm, weights: Weights) -> Array:
    scores = _weighted(votes, rankings, norm, weights)
    if norm != "borda":
        return votes.sum(scores)
    shares = votes.leftovers / votes.pool.clip(1) * np.asarray(weights)
    return np.asarray(
        votes.sum(scores - votes.by_input(shares)) + shares.sum(axis=1, keepdims=True)
    )


def _by_total(rankings: Sequence[Ranking], norm: Norm, weights: Weights, power: float) -> Ranking:
    """The sum of an item's scores, times the number of lists that hold it to some power."""

    def score(votes: Votes) -> Array:
        total = _total(votes, rankings, norm, weights)
        return total * votes.by_count(lambda count: count**power) if power else total

    return combine(rankings, score)


def _by_one(
    rankings: Sequence[Ranking], norm: Norm, weights: Weights, pick: Callable[[Votes, Array], Array]
) -> Ranking:
    return combine(rankings, lambda votes: pick(votes, _weighted(votes, rankings, norm, weights)))


@fuser(per_query=True)
def combsum(
    rankings: Sequence[Ranking], *, norm: Norm = "min-max", weights: Weights = ()
) -> Ranking:
    """The sum of an item's normalised scores. Fox and Shaw, TREC 1993."""
    return _by_total(rankings, norm, weights, 0)


@fuser(per_query=True)
def combmnz(
    rankings: Sequence[Ranking], *, norm: Norm = "min-max", weights: Weights = ()
) -> Ranking:
    """The sum of an item's normalised scores, times the number of lists that hold it."""
    return _by_total(rankings, norm, weights, 1)


@fuser(per_query=True)
def combanz(
    rankings: Sequence[Ranking], *, norm: Norm = "min-max", weights: Weights = ()
) -> Ranking:
    """The mean of an item's normalised scores, over the lists that hold it."""
    return _by_total(rankings, norm, weights, -1)


@fuser(per_query=True)
def combgmnz(
    rankings: Sequence[Ranking],
    *,
    gamma: Annotated[float, Between(0, 10)] = 0.5,
    norm: Norm = "min-max",
    weights: Weights = (),
) -> Ranking:
    """The sum of an item's normalised scores, times a power of the number of lists that hold it.

    Lee, SIGIR 1997. With weights and the default power it is Wu and Crestani's mixed method.

    Args:
        gamma: The power: 0 gives CombSUM, and 1 CombMNZ.
    """
    return _by_total(rankings, norm, weights, gamma)


@fuser(per_query=True)
def wmnz(rankings: Sequence[Ranking], *, norm: Norm = "min-max", weights: Weights = ()) -> Ranking:
    """The sum of an item's normalised scores, times the sum of the weights of its lists.

    Wu and Crestani, CIKM 2002.
    """
    even = [1.0] * len(rankings)
    return combine(
        rankings,
        lambda votes: _total(votes, rankings, norm, even) * votes.sum(votes.weights(weights)),
    )


@fuser(per_query=True)
def combmax(
    rankings: Sequence[Ranking], *, norm: Norm = "min-max", weights: Weights = ()
) -> Ranking:
    """The highest of an item's normalised scores."""
    return _by_one(rankings, norm, weights, lambda votes, scores: votes.reduce(np.maximum, scores))


@fuser(per_query=True)
def combmin(
    rankings: Sequence[Ranking], *, norm: Norm = "min-max", weights: Weights = ()
) -> Ranking:
    """The lowest of an item's normalised scores, over the lists that hold it."""
    return _by_one(rankings, norm, weights, lambda votes, scores: votes.reduce(np.minimum, scores))


@fuser(per_query=True)
def combmed(
    rankings: Sequence[Ranking], *, norm: Norm = "min-max", weights: Weights = ()
) -> Ranking:
    """The median of an item's normalised scores, over the lists that hold it."""
    return _by_one(rankings, norm, weights, Votes.median)
