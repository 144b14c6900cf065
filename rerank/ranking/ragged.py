"""Lists end to end, so that each takes only its own room."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rerank import limits
from rerank.kernels.rows import pad_rows
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items

Rows = slice | Ints


def is_lopsided(lengths: Ints) -> bool:
    """Whether padding these lists to the longest would take much memory, nearly all in vain."""
    return len(lengths) * int(lengths.max(initial=0)) > max(1 << 21, 8 * int(lengths.sum()))


def blocks_of(lengths: Ints, cells: int) -> list[slice]:
    """Consecutive rows, in blocks that have at most so many cells once padded, or one row."""
    blocks, start = [], 0
    while start < len(lengths):
        ahead = lengths[start : start + cells // max(1, lengths[start])]
        padded_sizes = np.maximum.accumulate(ahead) * np.arange(1, len(ahead) + 1)
        count = max(1, int(np.searchsorted(padded_sizes, cells, side="right")))
        blocks.append(slice(start, start + count))
        start += count
    return blocks


@dataclass(frozen=True)
class Ragged:
    """List i is the next `lengths[i]` of the items, and of the scores if there are any."""

    items: Items
    lengths: Ints
    scores: Floats | None = None

    @classmethod
    def of(cls, items: Items, scores: Floats | None = None) -> "Ragged":
        """From padded lists. Their padding stays in them."""
        lengths = np.full(len(items), items.shape[1])
        return cls(items.reshape(-1), lengths, None if scores is None else scores.reshape(-1))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        """Where each list starts, and then where the last one ends."""
        return np.append(0, np.cumsum(self.lengths))

    @cached_property
    def firsts(self) -> Items:
        """Each list's first item. An empty list has -1."""
        firsts = np.full(len(self), PADDING, np.int32)
        firsts[self.lengths > 0] = self.items[self.starts[:-1][self.lengths > 0]]
        return firsts

    def holds_own_rows(self) -> bool:
        """Whether any list i holds item i."""
        rows = np.arange(len(self), dtype=np.int32)
        return bool((self.firsts == rows).any() or (self.items == rows.repeat(self.lengths)).any())

    def row_of(self, entry: int | np.intp) -> int:
        return int(np.searchsorted(self.starts, entry, side="right")) - 1

    def entries(self, rows: Rows) -> Rows:
        """Where the entries of these lists are."""
        if isinstance(rows, slice):
            return slice(self.starts[rows.start], self.starts[rows.stop])
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths) - lengths)
        return np.asarray(np.arange(lengths.sum()) + np.repeat(shifts, lengths))

    def select(self, rows: Rows) -> "Ragged":
        if not isinstance(rows, slice) and np.ptp(self.lengths) == 0:  # rows move whole: faster
            items, scores = self.padded()
            return Ragged.of(items[rows], None if scores is None else scores[rows])
        entries = self.entries(rows)
        scores = None if self.scores is None else self.scores[entries]
        return Ragged(self.items[entries], self.lengths[rows], scores)

    def padded(self) -> tuple[Items, Floats | None]:
        """The items and the scores as rows of one length."""
        limits.check_lists(len(self), self.lengths.max(initial=0), 12)
        scores = None if self.scores is None else pad_rows(self.scores, self.lengths, -np.inf)
        return pad_rows(self.items, self.lengths), scores

    def heads(self) -> Items:
        """The padded items. If the lists are lopsided, the long ones are cut."""
        if not is_lopsided(self.lengths):
            return pad_rows(self.items, self.lengths)
        width = int(4 * self.lengths.mean()) + 1
        kept: Array = np.arange(len(self.items)) - np.repeat(self.starts[:-1], self.lengths) < width
        return pad_rows(self.items[kept], self.lengths.clip(max=width))
