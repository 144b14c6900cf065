"""Fusion by majorities: a beats b if the inputs that prefer a outweigh those that prefer b.

A list prefers what it holds to what it lacks, and has no say on a pair of which it holds neither.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from rerank import Between, Count, Ranking, Weights, fuser
from rerank.toolbox import Array
from rerank.toolbox.majority import CANDIDATES, Contest, by_contest


@fuser(per_query=True)
def condorcet(
    rankings: Sequence[Ranking], *, candidates: Count = CANDIDATES, weights: Weights = ()
) -> Ranking:
    """Condorcet fusion: count the candidates that an item beats by a majority.

    The majority graph is that of Montague and Aslam, CIKM 2002. They leave the order inside its
    cycles open; here the count decides it.

    Args:
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """
    return by_contest(rankings, weights, candidates, lambda c: (c.margins() > 0).sum(axis=1))


@fuser(per_query=True)
def copeland(
    rankings: Sequence[Ranking], *, candidates: Count = CANDIDATES, weights: Weights = ()
) -> Ranking:
    """Copeland's rule: a point for each candidate beaten by a majority, and half for each tie.

    Copeland, 1951.

    Args:
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def points(contest: Contest) -> Array:
        return np.asarray((np.sign(contest.margins()).sum(axis=1) + len(contest) - 1) / 2)

    return by_contest(rankings, weights, candidates, points)


@fuser(per_query=True)
def schulze(
    rankings: Sequence[Ranking], *, candidates: Count = CANDIDATES, weights: Weights = ()
) -> Ranking:
    """Schulze's method: count the candidates to which an item has the stronger path of wins.

    A path is as strong as its narrowest margin. Schulze, Social Choice and Welfare 2011.

    Args:
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def wins(contest: Contest) -> Array:
        paths = contest.widest_paths()
        return np.asarray((paths > paths.T).sum(axis=1))

    return by_contest(rankings, weights, candidates, wins)


@fuser(per_query=True)
def kemeny(
    rankings: Sequence[Ranking],
    *,
    exact: Annotated[int, Between(1, 20)] = 12,
    candidates: Count = CANDIDATES,
    weights: Weights = (),
) -> Ranking:
    """Kemeny's rule: the order that disagrees with the inputs on the fewest pairs.

    Small strongly connected components of the majority graph are solved exactly. In large ones,
    single items move until no move helps. Kemeny, Daedalus 1959.

    Args:
        exact: The largest component that is solved exactly. Each further item doubles the time.
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """
    return by_contest(
        rankings, weights, candidates, lambda c: len(c) - np.argsort(c.kemeny_order(exact))
    )
