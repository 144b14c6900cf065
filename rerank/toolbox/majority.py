"""For fusers that compare candidates in pairs. This loads Numba."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rerank import limits
from rerank.kernels.ballots import Ballots
from rerank.kernels.blocks import blas_threads, map_blocks, thread_count
from rerank.kernels.pairwise import tally, widest_paths
from rerank.kernels.types import ABSENT, Array, Bools, Floats, Items
from rerank.ranking import Ranking
from rerank.toolbox.lists import by_ballots, pooled

if TYPE_CHECKING:
    import networkx as nx

__all__ = ["CANDIDATES", "Contest", "by_contest", "widest_paths"]

CANDIDATES = 500
"""How many candidates are compared by default: all that ten lists of 50 can hold."""

_MOST_CANDIDATES = 8000
_PAIR_BYTES = 32  # four tables of float64
_SURELY_FITS = 1 << 28


@dataclass(frozen=True)
class Contest:
    """One query's leading candidates, in the order of ties. Square tables compare row to column.

    Attributes:
        ranks: Inputs × candidates, from 0, or ABSENT: a list puts what it lacks last, and level.
        weights: A column: how much each input counts. It is 0 if the input has no list.
        pool: How many candidates the query has, leading or not.
    """

    ranks: Items
    weights: Floats
    pool: int

    def __len__(self) -> int:
        return int(self.ranks.shape[1])

    @cached_property
    def listed(self) -> Bools:
        """Inputs × candidates: whether the list holds the candidate."""
        return np.asarray(self.ranks != ABSENT)

    def ahead(self, gap: int = 1) -> Floats:
        """The weight of the inputs that have the row at least `gap` places ahead of the column."""
        return tally(self.ranks, self.weights, gap)

    def behind(self, gap: int = 1, weights: Floats | None = None) -> Floats:
        """The reverse of `ahead`. Other `weights` may be given, for each input and row."""
        return tally(-self.ranks, self.weights if weights is None else weights, gap)

    def margins(self, only_both: bool = False) -> Floats:
        """By how much the row wins, in units of the heaviest input. Rounding noise is no win.

        With `only_both`, a list has no say on a pair unless it holds both.
        """
        weights = self.weights / (self.weights.max() or 1)
        ahead = tally(self.ranks, weights, 1)
        if only_both:  # a list that holds only one of the two then cancels its own vote
            ahead -= (weights * self.listed).sum(axis=0)[:, None]
        return np.asarray((ahead - ahead.T).round(9))

    def graph(self) -> "nx.DiGraph[int]":
        """The majority graph: an edge from each candidate to those it beats, with the `margin`."""
        import networkx as nx

        return nx.from_numpy_array(
            self.margins().clip(0), create_using=nx.DiGraph, edge_attr="margin"
        )


def by_contest(
    rankings: Sequence[Ranking],
    weights: Sequence[float],
    candidates: int,
    score: Callable[[Contest], Array],
) -> Ranking:
    """The union of aligned lists: the leading Borda `candidates` by `score`, then the rest.

    The rest keep their Borda order, and each scores 1 less than the item before it.
    """
    candidates = _checked_size(rankings, candidates)

    def scores(ballots: Ballots) -> Floats:
        voting = np.asarray(weights) * (ballots.lengths > 0)
        positions = ballots.positions(ballots.borda(voting))
        table = np.minimum(candidates, ballots.pool) - 1 - positions

        def hold(block: slice) -> None:
            for row in block.start + np.flatnonzero(ballots.pool[block]):
                pool = int(ballots.pool[row, 0])
                leading = np.flatnonzero(positions[row, :pool] < candidates)
                own = score(Contest(ballots.ranks(row, leading), voting[row, :, None], pool))
                table[row] += own.min()
                table[row, leading] = own

        map_blocks(hold, (len(table), min(candidates, table.shape[1]) ** 2), 1 << 20)
        return np.asarray(table)

    with blas_threads(1):  # the queries keep every core busy
        fused = by_ballots(rankings, scores)
    if fused.depth <= candidates:
        return fused
    return fused.noted(
        f"The leading {candidates:,} of up to {fused.depth:,} candidates were compared in pairs, "
        "and the rest follow in Borda order. The setting candidates changes that."
    )


def _checked_size(rankings: Sequence[Ranking], candidates: int) -> int:
    """A large setting is harmless where no query has that many candidates."""
    candidates = min(candidates, max(1, sum(ranking.depth for ranking in rankings)))
    at_once = min(thread_count(), len(rankings[0]))
    if candidates > _MOST_CANDIDATES or at_once * _PAIR_BYTES * candidates**2 > _SURELY_FITS:
        candidates = min(candidates, pooled(rankings).depth)
    job, needed = f"comparing {candidates:,} candidates in pairs", _PAIR_BYTES * candidates**2
    if candidates > _MOST_CANDIDATES:
        raise limits.TooLarge(
            f"{job} would need {limits.size(needed)} of memory for each query. Set candidates to "
            f"at most {_MOST_CANDIDATES:,}."
        )
    limits.check_memory(at_once * needed, job, "Set candidates lower, or use fewer threads.")
    return candidates
