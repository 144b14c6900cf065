"""Merging lists: gather every input's votes for an item, score them, and sort."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import falling_keys, take_rows
from rerank.kernels.types import PADDING, Array, Bools, Floats, Ints, Items


@lru_cache(maxsize=16)  # a service fuses lists of the same lengths again and again
def _places(depths: tuple[int, ...]) -> "_Places":
    return _Places(depths)


class _Places:
    """Every (input, rank), numbered rank by rank: the order in which ties are broken."""

    def __init__(self, depths: Sequence[int]) -> None:
        self.rank, self.input = np.nonzero(np.arange(max(depths))[:, None] < np.array(depths))
        self.of_column = np.lexsort((self.rank, self.input))  # with the inputs side by side
        self.column = np.argsort(self.of_column)
        self.bits = len(self.rank).bit_length()


class Votes:
    """The votes for a block of queries. A vote is one item's place in one input's list.

    Arrays have a row for each query and a column for each vote. An item's votes stand together,
    best rank first, and the first one speaks for the item: only its score counts.
    """

    def __init__(self, lists: Sequence[Items], rows: slice, places: _Places) -> None:
        self.rows = rows
        """The queries of this block."""
        self._lists, self._places = lists, places
        self._joined = np.concatenate([items[rows] for items in lists], axis=1)

        # One sort of (item, place) pairs, packed into single integers, groups each row by item.
        narrow = int(self._joined.max(initial=0)).bit_length() + places.bits < 32
        packed = np.left_shift(self._joined, places.bits, dtype=np.int32 if narrow else np.int64)
        packed |= places.of_column.astype(packed.dtype)
        packed.sort(axis=1)
        self._place = (packed & ((1 << places.bits) - 1)).astype(np.intp)
        packed >>= places.bits
        self.items: Ints = packed
        """The item of each vote. Padding has -1, and is ignored."""

        # Gaps that double, so that each round doubles the stretch that a vote has covered.
        gaps = [1 << power for power in range((len(lists) - 1).bit_length() or 1)]
        self._rounds = [(gap, self._same_item(gap)) for gap in gaps]
        self.first: Bools = packed != PADDING
        """Whether each vote is its item's first."""
        self.first.reshape(-1)[1:] &= ~self._rounds[0][1]
        self.pool: Ints = self.first.view(np.uint8).sum(axis=1, keepdims=True, dtype=np.int32)
        """A column: how many items each query has votes for."""

    def _same_item(self, gap: int) -> Bools:
        """Flattened: whether each vote is for the same item as the one `gap` further on."""
        flat = self.items.reshape(-1)
        same: Bools = np.zeros(self.items.shape, bool)
        np.equal(flat[:-gap], flat[gap:], out=same.reshape(-1)[:-gap])
        same[:, -gap:] = False
        return same.reshape(-1)[:-gap]

    @cached_property
    def lengths(self) -> Ints:
        """Queries × inputs: the length of each list."""
        return np.stack([(items[self.rows] != PADDING).sum(axis=1) for items in self._lists], 1)

    @cached_property
    def leftovers(self) -> Floats:
        """Queries × inputs: the Borda points of each item that a list lacks. No list gives none."""
        return np.where(self.lengths > 0, (self.pool - self.lengths + 1) / 2, 0)

    def by_rank(self, points: Callable[[Ints, Ints], Array]) -> Array:
        """`points(input, rank)` for each vote, with ranks from 0, computed once for each place."""
        table = points(self._places.input, self._places.rank)
        return np.asarray(table.take(self._place, mode="wrap"))

    def by_input(self, table: Array) -> Array:
        """Each vote's entry in a table of queries × inputs."""
        return take_rows(table, self.by_rank(lambda input, rank: input))

    def weights(self, weights: Sequence[float]) -> Array:
        """The weight of each vote's input."""
        return self.by_rank(lambda input, rank: np.asarray(weights)[input])

    def by_count(self, factor: Callable[[Floats], Array]) -> Array:
        """At each item's first vote, `factor` of the number of lists that hold the item."""
        counts = np.ones(self.items.size, np.min_scalar_type(len(self._lists)))
        for gap, same in self._rounds:
            counts[:-gap] += counts[gap:] * same
        table = factor(np.arange(len(self._lists) + 1.0).clip(1))
        return np.asarray(table.take(counts.reshape(self.items.shape), mode="wrap"))

    def pick(self, arrays: Sequence[Array]) -> Array:
        """Each vote's entry in `arrays`, which has one array for each input, such as scores."""
        return self.gather([array[self.rows] for array in arrays])

    def gather(self, blocks: Sequence[Array]) -> Array:
        """The same, from arrays that hold only this block's rows."""
        return take_rows(
            np.concatenate(blocks, axis=1), self._places.column.take(self._place, mode="wrap")
        )

    def median(self, values: Array, among: Ints | None = None) -> Floats:
        """At each item's first vote, the median of its votes' values.

        `among` is a column with each query's number of voters. Missing votes then count as 0, and
        no value may be negative.
        """
        table = np.sort(self.table(values, fill=-np.inf).T)
        sizes = (
            (table > -np.inf).sum(axis=1) if among is None else np.repeat(among, self.pool[:, 0])
        )
        middle = take_rows(
            table, len(self._lists) - 1 - np.column_stack([(sizes - 1) // 2, sizes // 2])
        )
        return self.from_table(np.where(middle > -np.inf, middle, 0).sum(axis=1) / 2)

    def table(self, values: Array, fill: float) -> Floats:
        """The votes' values with a row for each input and a column for each item of each query."""
        count = int(self.pool.sum())
        columns = np.cumsum(self.first.reshape(-1)) - 1
        columns[self.items.reshape(-1) == PADDING] = count  # a spare column takes the padding
        table = np.full((len(self._lists), count + 1), fill, float)
        cells = self.by_rank(lambda input, _: input * (count + 1)).reshape(-1) + columns
        table.reshape(-1)[cells] = values.reshape(-1)
        return table[:, :count]

    def from_table(self, values: Array) -> Floats:
        """One value for each column of a table, put at that item's first vote."""
        result = np.zeros(self.items.shape)
        result.reshape(-1)[np.flatnonzero(self.first)] = values
        return result

    def reduce(self, function: np.ufunc, values: Array) -> Floats:
        """At each item's first vote, its votes' values combined, as by np.add or np.maximum."""
        totals = np.empty(self.items.shape)
        totals[:] = values
        flat = totals.reshape(-1)
        for gap, same in self._rounds:
            if function is np.add:
                flat[:-gap] += flat[gap:] * same
            else:
                flat[:-gap] = np.where(same, function(flat[:-gap], flat[gap:]), flat[:-gap])
        return totals

    def sum(self, values: Array) -> Floats:
        """At each item's first vote, the sum of its votes' values, which must be finite."""
        return self.reduce(np.add, values)

    def rank(self, scores: Floats, out_items: Items, out_scores: Floats) -> None:
        """Write each query's items by falling score, and those scores."""
        if math.isnan(scores.sum()) and np.isnan(scores[self.first]).any():
            raise FloatingPointError("a fused score is NaN")
        height, width = self.items.shape
        starts, mask = np.arange(height)[:, None] * width, (1 << self._places.bits) - 1
        keys = falling_keys(scores, self._place)
        # Later votes go last. Arithmetic does that faster than a mask, which defeats prediction.
        np.maximum(keys, self.first.view(np.int8) + np.int64(2**63 - 1), out=keys)
        keys.sort(axis=1)
        keys = keys[:, : out_items.shape[1]]
        keys &= mask
        keys += starts

        by_place = np.empty(scores.size)
        by_place[(self._place + starts).reshape(-1)] = scores.reshape(-1)
        by_place.take(keys, out=out_scores, mode="clip")
        self._joined.take(self._places.column, axis=1).take(keys, out=out_items, mode="clip")
        least = self.pool.min()
        spare = np.arange(least, keys.shape[1]) >= self.pool
        out_items[:, least:][spare], out_scores[:, least:][spare] = PADDING, -np.inf
        if (rises := out_scores[:, 1:] > out_scores[:, :-1]).any():  # ties, but for rounding
            split = rises.any(axis=1)
            out_scores[split] = np.minimum.accumulate(out_scores[split], axis=1)


def merge(
    lists: Sequence[Items], score: Callable[[Votes], Array], keep: int | None = None
) -> tuple[Items, Floats]:
    """The union of the lists, row by row, ordered by `score(votes)`, or its best `keep`.

    Ties go to the better best rank, then to the earlier input. Scores that differ only in their
    last bits are tied, since those are rounding noise.
    """
    places = _places(tuple(items.shape[1] for items in lists))
    items = np.empty((len(lists[0]), len(places.rank[:keep])), np.int32)
    scores = np.empty(items.shape)

    def fuse(block: slice) -> int:
        votes = Votes(lists, block, places)
        votes.rank(np.asarray(score(votes), np.float64), items[block], scores[block])
        return int(votes.pool.max())

    depth = max(map_blocks(fuse, (len(items), len(places.rank)), 3 << 16))
    return items[:, :depth], scores[:, :depth]
