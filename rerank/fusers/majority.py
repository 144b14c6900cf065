"""Fusion by majorities: a beats b if the inputs that prefer a outweigh those that prefer b.

A list prefers what it holds to what it lacks, and has no say on a pair of which it holds neither.
"""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Count, Weights
from rerank.toolbox import Array
from rerank.toolbox.majority import CANDIDATES, Contest, by_contest, widest_paths


def _tiers(contest: Contest) -> Array:
    """For each candidate, the longest chain of wins below it, with each cycle as one node."""
    import networkx as nx

    components = nx.condensation(contest.graph())
    tiers = np.empty(len(contest))
    for tier, nodes in enumerate(nx.topological_generations(components.reverse(copy=False))):
        for node in nodes:
            tiers[list(components.nodes[node]["members"])] = tier
    return tiers


@fuser(per_query=True)
def condorcet(
    rankings: Sequence[Ranking],
    *,
    tie_cycles: bool = False,
    candidates: Count = CANDIDATES,
    weights: Weights = (),
) -> Ranking:
    """Condorcet fusion: count the candidates that an item beats by a majority.

    The majority graph is that of Montague and Aslam, CIKM 2002. They leave the order inside its
    cycles open; here the count decides it.

    Args:
        tie_cycles: Order as the paper does instead: each strongly connected component is a tie, and
            scores the length of the longest chain of components that it beats.
        candidates: How many of the leading Borda candidates are compared. The rest follow.
    """

    def wins(contest: Contest) -> Array:
        return np.asarray((contest.margins() > 0).sum(axis=1))

    return by_contest(rankings, weights, candidates, _tiers if tie_cycles else wins)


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
        paths = widest_paths(contest.margins())
        return np.asarray((paths > paths.T).sum(axis=1))

    return by_contest(rankings, weights, candidates, wins)
