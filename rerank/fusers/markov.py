"""Markov chains that move from an item to better ones. An item scores its share of the time."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Between, Count, Weights
from rerank.toolbox import Array, Floats, ratio
from rerank.toolbox.majority import CANDIDATES, Contest, by_contest

Jump = Annotated[float, Between(1e-6, 1)]


def _walk(moves: Callable[[Contest], Floats], jump: float) -> Callable[[Contest], Floats]:
    """Scores by the stationary distribution. The chain stays put with what `moves` leaves over."""

    def stationary(contest: Contest) -> Floats:
        count, system = len(contest), moves(contest)
        # Only inputs of no weight hold these, so nothing else would lead away from them.
        system[(contest.weights * contest.listed).sum(axis=0) == 0] = 1 / count
        leaving = system.sum(axis=1)
        system *= jump - 1
        system[np.diag_indices(count)] += jump + (1 - jump) * leaving
        # NumPy lets other threads run only while it works on more than 500 results.
        shares = np.linalg.solve(system.T, np.full((count, 1 + 500 // count), jump / count))[:, 0]
        return shares.astype(np.float32).astype(np.float64)  # the solver's noise would break ties

    return stationary


def _places(contest: Contest) -> Array:
    """Inputs × candidates: the rank among the leading candidates alone, from 1, or 0."""
    return np.asarray((contest.ranks.argsort(axis=1).argsort(axis=1) + 1) * contest.listed)


def _shares(contest: Contest) -> Floats:
    """Inputs × candidates: the chance of each list, when one that holds the candidate is drawn."""
    held = contest.weights * contest.listed
    return ratio(held, held.sum(axis=0))


@fuser(per_query=True)
def mc1(
    rankings: Sequence[Ranking],
    *,
    jump: Jump = 0.15,
    candidates: Count = CANDIDATES,
    weights: Weights = (),
) -> Ranking:
    """Markov chain 1: pool what each list has at or above the current item, and draw from that.

    Dwork, Kumar, Naor and Sivakumar, WWW 2001.

    Args:
        jump: The chance of going to any candidate instead.
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def moves(contest: Contest) -> Floats:
        shares = _shares(contest)
        return contest.behind(1, ratio(shares, (shares * _places(contest)).sum(axis=0)))

    return by_contest(rankings, weights, candidates, _walk(moves, jump))


@fuser(per_query=True)
def mc2(
    rankings: Sequence[Ranking],
    *,
    jump: Jump = 0.15,
    candidates: Count = CANDIDATES,
    weights: Weights = (),
) -> Ranking:
    """Markov chain 2: draw a list that holds the current item, then an item at or above it.

    Dwork, Kumar, Naor and Sivakumar, WWW 2001.

    Args:
        jump: The chance of going to any candidate instead.
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def moves(contest: Contest) -> Floats:
        return contest.behind(1, ratio(_shares(contest), _places(contest)))

    return by_contest(rankings, weights, candidates, _walk(moves, jump))


@fuser(per_query=True)
def mc3(
    rankings: Sequence[Ranking],
    *,
    jump: Jump = 0.15,
    candidates: Count = CANDIDATES,
    weights: Weights = (),
) -> Ranking:
    """Markov chain 3: draw a list that holds the current item, then any item; move if it is above.

    Dwork, Kumar, Naor and Sivakumar, WWW 2001.

    Args:
        jump: The chance of going to any candidate instead.
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def moves(contest: Contest) -> Floats:
        lengths = contest.listed.sum(axis=1, keepdims=True)
        return contest.behind(1, ratio(_shares(contest), lengths))

    return by_contest(rankings, weights, candidates, _walk(moves, jump))


@fuser(per_query=True)
def mc4(
    rankings: Sequence[Ranking],
    *,
    jump: Jump = 0.15,
    only_both: bool = False,
    candidates: Count = CANDIDATES,
    weights: Weights = (),
) -> Ranking:
    """Markov chain 4: draw any candidate, and move there if it beats the current one by a majority.

    Dwork, Kumar, Naor and Sivakumar, WWW 2001.

    Args:
        jump: The chance of going to any candidate instead.
        only_both: Count only the lists that hold both items, as the paper does for partial lists.
            Otherwise a list prefers what it holds to what it lacks.
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def moves(contest: Contest) -> Floats:
        return np.asarray((contest.margins(only_both) < 0) / len(contest))

    return by_contest(rankings, weights, candidates, _walk(moves, jump))
