"""Fusers that compare candidates in pairs, or go over the lists many times.

Numba loads only once a `Contest` compares candidates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rerank import limits
from rerank.kernels.ballots import Ballots, first_columns
from rerank.kernels.blocks import blas_threads, map_blocks, thread_count
from rerank.kernels.types import ABSENT, Array, Bools, Floats, Ints, Items
from rerank.kernels.votes import Votes
from rerank.ranking import Ranking
from rerank.toolbox.lists import combine, pooled

__all__ = ["CANDIDATES", "Ballots", "Contest", "by_ballots", "by_contest", "first_columns"]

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
        from rerank.kernels.pairwise import tally

        return tally(self.ranks, self.weights, gap)

    def behind(self, gap: int = 1, weights: Floats | None = None) -> Floats:
        """The reverse of `ahead`. Other `weights` may be given, for each input and row."""
        from rerank.kernels.pairwise import tally

        return tally(-self.ranks, self.weights if weights is None else weights, gap)

    def margins(self, only_both: bool = False) -> Floats:
        """By how much the row wins, in units of the heaviest input. Rounding noise is no win.

        With `only_both`, a list has no say on a pair unless it holds both.
        """
        from rerank.kernels.pairwise import net_wins

        weights = self.weights[:, 0] / (self.weights.max() or 1)
        held = weights @ self.listed if only_both else np.zeros(len(self))
        return net_wins(self.ranks, weights, held)

    def widest_paths(self) -> Items:
        """The strength of the strongest path of wins from the row to the column."""
        from rerank.kernels.pairwise import widest_paths

        return widest_paths(self.margins())

    def kemeny_order(self, exact: int) -> Ints:
        """The order that disagrees least: exactly in components of up to `exact` candidates."""
        from rerank.kernels.pairwise import kemeny_order

        return kemeny_order(self.margins(), exact)

    @staticmethod
    def distillation(outranks: Bools) -> Ints:
        """Each candidate's class, from 1, as the best of those left are taken out in turn."""
        from rerank.kernels.pairwise import distillation

        return distillation(outranks)


def by_ballots(rankings: Sequence[Ranking], score: Callable[[Ballots], Array]) -> Ranking:
    """The union of aligned lists, ordered by the table of candidates that `score` returns."""

    def by_vote(votes: Votes) -> Array:
        ballots = Ballots(votes)
        return ballots.by_vote(score(ballots))

    return combine(rankings, by_vote)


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
