"""Rankings that need not be in one padded array: on disk, or with a few very long lists."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from rerank.kernels.blocks import BLOCK_CELLS, map_ordered
from rerank.kernels.types import PADDING, Floats, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import take
from rerank.ranking.ragged import Ragged, Rows, blocks_of, is_lopsided

R = TypeVar("R")

PART_CELLS = 1 << 22
_FEWEST_PARTS = 8  # so that even a small job is shared out


def split(count: int, depth: int) -> list[slice]:
    """The rows of each part. Sizes are powers of two, so that different inputs' parts nest."""
    most = min(PART_CELLS // max(1, depth), -(-count // _FEWEST_PARTS))
    step = 1 << max(0, most.bit_length() - 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


@dataclass(frozen=True)
class Paged:
    """A Ranking whose lists are fetched some rows at a time.

    Attributes:
        outline: The Ranking without its lists: its depth is 0.
        widths: For each row, a length that its list does not exceed.
        fetch: From some rows to their padded items and scores.
        omits_query: As in `Ranking`.
    """

    outline: Ranking
    widths: Ints
    fetch: Callable[[Rows], tuple[Items, Floats | None]]
    omits_query: bool

    @classmethod
    def of(cls, lists: "Ranking | Paged") -> "Paged":
        if isinstance(lists, Paged):
            return lists

        def fetch(rows: Rows) -> tuple[Items, Floats | None]:
            return lists.items[rows], None if lists.scores is None else lists.scores[rows]

        no_lists = np.empty((len(lists), 0), np.int32)
        outline = lists.replace(items=no_lists, scores=None, origin=lists.origin)
        return cls(outline, np.broadcast_to(lists.depth, len(lists)), fetch, lists.omits_query)

    @classmethod
    def of_ragged(cls, outline: Ranking, lists: Ragged) -> "Paged":
        omits_query = outline.collection and not lists.holds_own_rows()
        return cls(outline, lists.lengths, lambda rows: lists.select(rows).padded(), omits_query)

    @classmethod
    def of_pieces(cls, outline: Ranking, pieces: Sequence[Ranking]) -> "Paged":
        """From consecutive rows, each at a depth of their own."""
        # A method is not run on a piece of empty lists, which therefore says nothing about scores.
        filled = [piece for piece in pieces if piece.lengths.any()] or pieces[:1]
        items = np.concatenate([piece.items[piece.items != PADDING] for piece in filled])
        scores = [p.scores[p.items != PADDING] for p in filled if p.scores is not None]
        lengths = np.concatenate([piece.lengths for piece in pieces])
        lists = Ragged(items, lengths, np.concatenate(scores) if scores else None)
        return cls.of_ragged(outline.replace(score_kind=filled[0].score_kind), lists)

    def __len__(self) -> int:
        return len(self.outline)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.outline.notes

    @property
    def name(self) -> str | None:
        return self.outline.origin.path

    @cached_property
    def depth(self) -> int:
        return int(self.widths.max(initial=0))

    @property
    def lopsided(self) -> bool:
        return is_lopsided(self.widths)

    def cut(self, depth: int | None) -> "Paged":
        """The first `depth` items of each list, or all."""
        if depth is None or depth >= self.depth:
            return self

        def fetch(rows: Rows) -> tuple[Items, Floats | None]:
            items, scores = self.fetch(rows)
            return items[:, :depth], None if scores is None else scores[:, :depth]

        return replace(self, widths=self.widths.clip(max=depth), fetch=fetch)

    def rows(self, block: slice) -> Ranking:
        """Consecutive lists as a Ranking of their own, which is no collection."""
        items, scores = self.fetch(block)
        queries = take(self.outline.query_names, np.arange(block.start, block.stop))
        return self.outline.replace(
            items=items, scores=scores, query_names=queries, collection=False
        )

    def map(self, function: Callable[[Ranking], R], cells: int = BLOCK_CELLS) -> Iterator[R]:
        """The function's result for each block of rows, in order."""
        return map_ordered(lambda block: function(self.rows(block)), blocks_of(self.widths, cells))

    def whole(self) -> Ranking:
        """All lists in one array, if that fits."""
        items, scores = self.fetch(slice(0, len(self)))
        return self.outline.replace(items=items, scores=scores, origin=self.outline.origin)
