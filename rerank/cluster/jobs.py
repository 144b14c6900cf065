"""Jobs that make a Ranking some rows at a time, through the same functions as on one machine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from rerank.cluster.sources import Source, StoredFeatures, opened
from rerank.data.features import Features
from rerank.frame.alignment import align
from rerank.frame.calling import OwnItems
from rerank.frame.pipeline import check_model, counted, result_depth, run_steps
from rerank.gallery.index import GalleryIndex
from rerank.kernels.rows import renumber
from rerank.kernels.types import PADDING, Floats, Ints, Items
from rerank.neighbours.search import Distance, Neighbours
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth, matrix_depth
from rerank.ranking.names import Names, positions
from rerank.ranking.paged import PART_CELLS, Paged, split
from rerank.ranking.ragged import Rows, blocks_of, is_lopsided
from rerank.registry import Step


class Maker(Protocol):
    @property
    def outline(self) -> Ranking:
        """The result, without its lists."""

    def blocks(self) -> list[slice]:
        """The rows of each piece."""

    def rows(self, block: slice) -> Ranking:
        """Those rows of the result."""


def neighbours(
    sources: Sequence[Features | StoredFeatures], distance: Distance, depth: Depth
) -> Maker:
    sets = [one if isinstance(one, Features) else one.on_worker() for one in sources]
    return Neighbours(sets, distance, depth, streamed=True)


def why_whole(steps: Sequence[Step]) -> str | None:
    """Why a chain cannot run on some rows at a time, if it cannot."""
    for method in (step.method for step in steps if not step.method.per_query):
        reason = "a query's result depends on other queries' lists"
        if not method.built_in:
            reason = "it does not declare per_query=True, that it treats each query alone"
        other = "" if method.kind == "fuser" else " Queries against a gallery do distribute."
        return f"{method.name} does not distribute: {reason}.{other}"
    return None


class Queries:
    """Queries against a gallery that is re-ranked already."""

    def __init__(self, source: Source, depth: Depth, index: GalleryIndex) -> None:
        self._lists, self._depth, self._index = _trimmed(source, depth), depth, index
        self.outline = index.query(self._lists.outline)

    def blocks(self) -> list[slice]:
        return split(len(self.outline), self._lists.depth + self._index.gallery.depth)

    def rows(self, block: slice) -> Ranking:
        return self._index.query(self._lists.rows(block), depth=self._depth)


class Chain:
    """Methods that treat each query alone, on inputs that are aligned as they are read."""

    def __init__(self, sources: Sequence[Source], steps: Sequence[Step], depth: Depth) -> None:
        inputs = [_trimmed(source, depth) for source in sources]
        check_model(steps[0], [lists.outline for lists in inputs])
        self._steps, inputs = counted(steps, inputs)
        outlines = align([lists.outline for lists in inputs])
        self.outline, self._inputs = outlines[0], list(map(_aligned, inputs, outlines))
        self._own = OwnItems.of(self.outline, [lists.omits_query for lists in inputs])
        self._limit = result_depth([(one.outline.origin, one.depth) for one in inputs], depth)

    def blocks(self) -> list[slice]:
        widths = np.max([lists.widths for lists in self._inputs], axis=0) * len(self._inputs)
        if is_lopsided(widths):
            return blocks_of(widths, PART_CELLS // 4)
        return split(len(self.outline), sum(lists.depth for lists in self._inputs))

    def rows(self, block: slice) -> Ranking:
        own = self._own and replace(self._own, numbers=self._own.numbers[block])
        return run_steps(self._steps, [one.rows(block) for one in self._inputs], own, self._limit)


def _trimmed(source: Source, depth: Depth) -> Paged:
    lists = opened(source)
    return lists.cut(matrix_depth(depth)) if lists.outline.origin.is_matrix else lists


def _aligned(lists: Paged, outline: Ranking) -> Paged:
    """The lists, with the queries and the item numbers of an outline that `align` made."""
    rows = _places(outline.query_names, lists.outline.query_names)
    rows = np.arange(len(outline)) if rows is None else rows
    numbers = _places(lists.outline.item_names, outline.item_names)

    def fetch(block: Rows) -> tuple[Items, Floats | None]:
        wanted = rows[block]
        items, scores = lists.fetch(np.where(wanted < 0, max(0, wanted.max()), wanted))
        lacking = wanted[:, None] < 0  # queries that only other inputs have
        items = np.where(lacking, PADDING, items if numbers is None else renumber(items, numbers))
        return items, None if scores is None else np.where(lacking, -np.inf, scores)

    return Paged(outline, lists.widths[rows.clip(0)], fetch, lists.omits_query)


def _places(wanted: Names | None, within: Names | None) -> Ints | None:
    """Where the wanted names stand, or None if nothing moves."""
    if wanted is None or within is None or wanted is within or wanted.equals(within):
        return None
    return positions(wanted, within)
