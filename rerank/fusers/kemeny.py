"""Kemeny's rule."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Between, Count, Weights
from rerank.toolbox import Array, Floats, Ints, kernel
from rerank.toolbox.majority import CANDIDATES, Contest, by_contest, widest_paths

_NOISE = 1e-7  # a sum of margins that is smaller than this is a tie


@kernel
def _best_order(margins: Floats, scratch_gains: Floats, scratch_heads: Array, out: Ints) -> None:
    """For every subset, find the member to put first, given the best orders of smaller ones."""
    count = len(margins)
    scratch_gains[0] = 0
    for subset in range(1, 1 << count):
        best = -np.inf
        for head in range(count):
            if subset >> head & 1:
                gain = scratch_gains[subset ^ (1 << head)]
                for other in range(count):
                    gain += margins[head, other] * (subset >> other & 1)
                if gain > best + _NOISE:
                    best, scratch_heads[subset] = gain, head
        scratch_gains[subset] = best
    left = (1 << count) - 1
    for place in range(count):
        out[place] = scratch_heads[left]
        left ^= 1 << out[place]


@kernel
def _improve(margins: Floats, out: Ints) -> None:
    """Move one candidate at a time to its best place, until no move gains anything."""
    moved = True
    while moved:
        moved = False
        for start in range(len(out)):
            mover, target, best = out[start], start, 0.0
            for step in (-1, 1):
                gain, place = 0.0, start + step
                while 0 <= place < len(out):
                    gain -= step * margins[mover, out[place]]
                    if gain > best + _NOISE:
                        best, target = gain, place
                    place += step
            if target == start:  # neighbours that tie go into the order of ties
                while target and out[target - 1] > mover and margins[mover, out[target - 1]] == 0:
                    target -= 1
            step = 1 if target > start else -1
            for place in range(start, target, step):
                out[place] = out[place + step]
            out[target] = mover
            moved |= target != start


def _order(margins: Floats, exact: int) -> Ints:
    """An order that goes against as little of the margins as it can.

    Some best order keeps each strongly connected component of the wins together. Components of up
    to `exact` candidates are solved exactly, and larger ones by local search.
    """
    wins = margins > 0
    paths = (widest_paths(margins) > 0) | np.eye(len(wins), dtype=bool)
    component = (paths & paths.T).argmax(axis=1)
    # Whatever reaches a component reaches those after it too, so this count sorts them.
    order = np.lexsort((-wins.sum(axis=1), component, paths.sum(axis=0)))
    sizes = np.bincount(component)
    for label in np.flatnonzero((sizes > 1) & (sizes <= exact)):
        members, subsets = np.flatnonzero(component == label), 1 << sizes[label]
        best, among = np.empty_like(members), margins[np.ix_(members, members)]
        _best_order(among, np.empty(subsets), np.empty(subsets, np.int8), best)
        order[component[order] == label] = members[best]
    _improve(margins, order)
    return order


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

    def places(contest: Contest) -> Array:
        return len(contest) - np.argsort(_order(contest.margins(), exact))

    return by_contest(rankings, weights, candidates, places)
