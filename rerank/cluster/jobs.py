"""Jobs that make a Ranking some rows at a time, through the same functions as on one machine."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from rerank.alignment import align
from rerank.cluster.sources import Stored, StoredFeatures, opened, take
from rerank.features import Features
from rerank.formats.parts import split
from rerank.gallery import GalleryIndex
from rerank.kernels.rows import renumber
from rerank.kernels.types import PADDING, Ints
from rerank.neighbours import Distance, Neighbours
from rerank.pipeline import run_chain, trim
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth
from rerank.ranking.excerpt import Excerpt, outline_of
from rerank.ranking.names import Names, positions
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
    sets = [one if isinstance(one, Features) else one.open() for one in sources]
    return Neighbours(sets, distance, depth, streamed=True)


class Queries:
    """Queries against a gallery that is re-ranked already."""

    def __init__(self, source: Ranking | Stored, depth: Depth, index: GalleryIndex) -> None:
        self._lists, self._depth, self._index = _Input(source, depth), depth, index
        self.outline = index.query(self._lists.outline)

    def blocks(self) -> list[slice]:
        return split(len(self.outline), self._lists.depth + self._index.gallery.depth)

    def rows(self, block: slice) -> Ranking:
        return self._index.query(self._lists.rows(block), depth=self._depth)


class Chain:
    """Methods that treat each query alone, on inputs that are aligned as they are read."""

    def __init__(
        self, sources: Sequence[Ranking | Stored], steps: Sequence[Step], depth: Depth
    ) -> None:
        self._inputs = [_Input(source, depth) for source in sources]
        self._steps, self._depth = steps, depth
        outlines = align([one.outline for one in self._inputs])
        for one, outline in zip(self._inputs, outlines, strict=True):
            one.line_up(outline)
        self.outline = outlines[0]

    def blocks(self) -> list[slice]:
        return split(len(self.outline), sum(one.depth for one in self._inputs))

    def survey(self, block: slice) -> Ints:
        """For each input: whether any list holds its own query, and the depth once all do."""
        lists = [one.rows(block) for one in self._inputs]
        return np.array([[not one.omits_query, one.with_query_first().depth] for one in lists])

    def rows(self, block: slice, survey: Ints | None = None) -> Ranking:
        """A collection needs the greatest `survey` of all blocks, to treat each one alike."""
        lists = [one.rows(block) for one in self._inputs]
        if survey is not None:
            lists = [
                one.replace(may_omit=not holds, led_depth=depth)
                for one, (holds, depth) in zip(lists, survey.tolist(), strict=True)
            ]
            if survey[:, 0].any() and not any(one.lengths.any() for one in lists):
                lists = [one.with_query_first() for one in lists]  # or they would stay empty
        return run_chain(self._steps, list(lists), self._depth)


class _Input:
    """Lists of which any rows can be had, at full width, since widths decide how ties round."""

    def __init__(self, source: Ranking | Stored, depth: Depth) -> None:
        self._ranking = trim(opened(source), depth)
        self.outline, self.depth = outline_of(self._ranking), self._ranking.depth
        self._rows: Ints | None = None
        self._numbers: Ints | None = None

    def line_up(self, outline: Ranking) -> None:
        """Take the queries and the item numbers of this outline from now on."""
        self._rows = _places(outline.query_names, self.outline.query_names)
        self._numbers = _places(self.outline.item_names, outline.item_names)
        self.outline = outline

    def rows(self, block: slice) -> Excerpt:
        rows = np.arange(block.start, block.stop) if self._rows is None else self._rows[block]
        items, scores = take(self._ranking, np.where(rows < 0, max(0, rows.max()), rows))
        items[rows < 0] = PADDING  # queries that only other inputs have
        if scores is not None:
            scores[rows < 0] = -np.inf
        items = items if self._numbers is None else renumber(items, self._numbers)
        return Excerpt.of(self.outline, block, items, scores)


def _places(wanted: Names | None, within: Names | None) -> Ints | None:
    """Where the wanted names stand, or None if nothing moves."""
    if wanted is None or within is None or wanted is within or wanted.equals(within):
        return None
    return positions(wanted, within)
