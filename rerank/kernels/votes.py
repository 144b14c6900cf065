"""Merging lists: gather every input's votes for an item, score them, and sort."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import descending, take_rows
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items


class Votes:
    """The votes for a block of queries. A vote is one item's place in one input's list.

    A *candidate* is an item that some input lists for a query. Votes come candidate by candidate,
    each one's best rank first. Attributes are worked out when first used.
    """

    def __init__(self, lists: Sequence[Items], rows: slice, slots: Ints) -> None:
        self.rows = rows
        """The queries of this block."""
        self._lists, self._slots = lists, slots
        self._items = self._interleave(lists)
        height, width = self._items.shape

        # One sort of (item, column) pairs, packed into single integers, groups each row by item.
        bits = width.bit_length()
        narrow = int(self._items.max(initial=0)).bit_length() + bits < 32
        packed = np.left_shift(self._items, bits, dtype=np.int32 if narrow else np.int64)
        packed |= np.arange(width, dtype=packed.dtype)
        packed.sort(axis=1)
        columns = np.bitwise_and(packed, (1 << bits) - 1, dtype=np.intp)
        packed >>= bits
        opens = np.ones((height, width), bool)
        np.not_equal(packed[:, 1:], packed[:, :-1], out=opens[:, 1:])
        cells = columns + np.arange(height)[:, None] * width
        real = packed != PADDING if (packed[:, :1] == PADDING).any() else ...
        self._columns, self._cells = columns[real].reshape(-1), cells[real].reshape(-1)
        self._opens = opens[real].reshape(-1)
        self.starts = np.flatnonzero(self._opens)
        """Each candidate's first vote, as `ufunc.reduceat` takes them."""

    def _interleave(self, arrays: Sequence[Array]) -> Array:
        """All inputs side by side, rank by rank: the order in which ties are broken."""
        joined = np.concatenate([array[self.rows] for array in arrays], axis=1)
        depths = np.cumsum([0, *(array.shape[1] for array in arrays)])
        return np.asarray(joined.take(depths[self._slots[0]] + self._slots[1], axis=1))

    @cached_property
    def input(self) -> Ints:
        """Per vote: the input that cast it."""
        return self.by_rank(lambda input, rank: input)

    @cached_property
    def rank(self) -> Ints:
        """Per vote: the item's rank in that input, counted from 0."""
        return self.by_rank(lambda input, rank: rank)

    @cached_property
    def query(self) -> Ints:
        """Per vote: its query, counted from the start of the block."""
        return np.asarray(self._cells // max(1, self._items.shape[1]))

    @cached_property
    def candidate(self) -> Ints:
        """Per vote: its candidate."""
        numbers = np.cumsum(self._opens)
        numbers -= 1
        return numbers

    @cached_property
    def count(self) -> Ints:
        """Per candidate: how many inputs list it."""
        return np.diff(self.starts, append=len(self._cells))

    @cached_property
    def lengths(self) -> Ints:
        """Queries × inputs: the length of each list."""
        return np.stack([(items[self.rows] != PADDING).sum(axis=1) for items in self._lists], 1)

    @cached_property
    def pool(self) -> Ints:
        """Per query: how many candidates it has."""
        return np.bincount(self.query[self.starts], minlength=len(self._items))

    def by_rank(self, points: Callable[[Ints, Ints], Array]) -> Array:
        """Per vote: `points(input, rank)`, computed once for each place and not for each vote."""
        return np.asarray(points(self._slots[0], self._slots[1]).take(self._columns))

    def pick(self, arrays: Sequence[Array]) -> Array:
        """Per vote: its entry in `arrays`, which has one array for each input, such as scores."""
        return np.asarray(self._interleave(arrays).take(self._cells))

    def sum(self, values: Array) -> Floats:
        """Per candidate: the sum of its votes' values."""
        return np.bincount(self.candidate, values).astype(np.float64, copy=False)

    def ranked(self, scores: Array) -> tuple[Items, Floats]:
        """The candidates of each query by falling score, and those scores."""
        table = np.full(self._items.shape, -np.inf)
        table.reshape(-1)[self._cells.take(self.starts)] = scores
        listed = table > -np.inf
        if np.count_nonzero(listed) < len(self.starts):
            raise FloatingPointError("a fused score is NaN or -inf")
        order = descending(table, exact=False)[:, : listed.sum(axis=1).max()]
        items, table = take_rows(self._items, order), take_rows(table, order)
        items[table == -np.inf] = PADDING
        if (table[:, 1:] > table[:, :-1]).any():  # ties that rounding had split
            np.minimum.accumulate(table, axis=1, out=table)
        return items, table


def merge(lists: Sequence[Items], score: Callable[[Votes], Array]) -> tuple[Items, Floats]:
    """The union of the lists, row by row, ordered by `score(votes)`: one value per candidate.

    Ties go to the better best rank, then to the earlier input.
    """
    depths = np.array([items.shape[1] for items in lists])
    ranks, inputs = np.nonzero(np.arange(depths.max())[:, None] < depths)
    slots = np.stack([inputs, ranks])

    def fuse(block: slice) -> tuple[Items, Floats]:
        votes = Votes(lists, block, slots)
        return votes.ranked(score(votes))

    blocks = map_blocks(fuse, (len(lists[0]), len(ranks)))
    width = max(items.shape[1] for items, _ in blocks)
    all_items = np.full((len(lists[0]), width), PADDING, np.int32)
    all_scores = np.full(all_items.shape, -np.inf)
    start = 0
    for items, scores in blocks:
        place = np.s_[start : start + len(items), : items.shape[1]]
        all_items[place], all_scores[place] = items, scores
        start += len(items)
    return all_items, all_scores
