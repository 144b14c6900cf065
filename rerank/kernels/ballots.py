"""Lists renumbered query by query, for fusers that go over them many times. NumPy alone."""

from functools import cached_property

import numpy as np

from rerank.kernels.rows import falling_keys, take_rows
from rerank.kernels.types import ABSENT, PADDING, Array, Floats, Ints, Items
from rerank.kernels.votes import Votes


def first_columns(votes: Votes) -> Ints:
    """For each vote, the column of its item's first vote."""
    return np.maximum.accumulate(votes.first * np.arange(votes.items.shape[1]), axis=1)


class Ballots:
    """The lists of a block of queries, with each query's candidates numbered in the order of ties.

    A table of candidates has a row for each query. Its columns past that query's `pool` are spare.
    """

    def __init__(self, votes: Votes) -> None:
        self.pool: Ints = votes.pool
        """A column: how many candidates each query has."""
        self.lengths: Ints = votes.lengths
        """Queries × inputs: the length of each list."""
        (height, inputs), depth = self.lengths.shape, max(1, int(self.lengths.max()))
        self.listed = np.arange(depth) < self.lengths[:, :, None]
        """Queries × inputs × ranks: whether the list has an item there."""
        self._shares = votes.leftovers
        self._shape = height, max(1, int(self.pool.max()))
        self._starts = np.arange(height)[:, None] * self._shape[1]
        first_places = np.where(votes.first, votes.by_rank(lambda i, r: r * inputs + i), ABSENT)
        numbers = first_places.argsort(axis=1).argsort(axis=1)
        self._of_vote = take_rows(numbers, first_columns(votes)) + self._starts
        self._lists, cast = np.zeros(self.listed.shape, np.intp), votes.items != PADDING
        cells = votes.by_rank(lambda i, r: i * depth + r)
        self._lists.reshape(height, -1)[np.nonzero(cast)[0], cells[cast]] = self._of_vote[cast]

    def by_vote(self, table: Array) -> Array:
        """Each vote's entry in a table of candidates."""
        return np.asarray(table.take(self._of_vote, mode="clip"))

    def by_place(self, table: Array) -> Array:
        """Queries × inputs × ranks: each listed item's entry in a table of candidates."""
        return np.asarray(table.take(self._lists, mode="clip"))

    @cached_property
    def _points(self) -> Floats:
        """What each place is worth beyond the share that its list gives to every candidate."""
        top = (self.pool - self._shares)[:, :, None]
        return np.asarray((top - np.arange(self.listed.shape[2])) * self.listed)

    def borda(self, weights: Floats) -> Floats:
        """The table of Borda counts, under weights for each query and input."""
        points = (self._points * weights[:, :, None]).reshape(-1)
        totals = np.bincount(self._lists.reshape(-1), points, self._shape[0] * self._shape[1])
        shared = (self._shares * weights).sum(axis=1, keepdims=True)
        return np.asarray(totals.reshape(self._shape) + shared)

    def positions(self, scores: Floats) -> Floats:
        """Each candidate's rank by falling score, from 0. Rounding noise breaks no tie."""
        columns = np.arange(self._shape[1])
        order = falling_keys(scores, columns)
        order.sort(axis=1)
        order &= (1 << len(columns).bit_length()) - 1
        order += self._starts
        positions = np.empty(scores.size)
        positions[order] = columns
        return positions.reshape(self._shape)

    def ranks(self, row: int, candidates: Ints) -> Items:
        """Inputs × `candidates`: their ranks in one query's lists, or ABSENT."""
        columns = np.full(self._shape[1], len(candidates))
        columns[candidates] = np.arange(len(candidates))
        inputs, ranks = np.nonzero(self.listed[row])
        table = np.full((self.listed.shape[1], len(candidates) + 1), ABSENT, np.int32)
        table[inputs, columns[self._lists[row][self.listed[row]] - self._starts[row]]] = ranks
        return table[:, :-1]
