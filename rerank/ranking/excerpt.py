"""Some consecutive rows of a Ranking, which methods treat as they would within the whole."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rerank.kernels.types import PADDING, Floats, Items
from rerank.ranking import Ranking


def whole(ranking: Ranking) -> Ranking:
    """A plain Ranking with the same attributes."""
    plain = object.__new__(Ranking)
    vars(plain).update({key: getattr(ranking, key) for key in Ranking.__dataclass_fields__})
    return plain


def outline_of(ranking: Ranking) -> Ranking:
    """A Ranking's queries, items and origin, with empty lists."""
    return whole(ranking).replace(items=np.empty((len(ranking), 0), np.int32), scores=None)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Excerpt(Ranking):
    """In an excerpt of a collection, the query of row i is item `first` + i.

    Attributes:
        first: Its first row's number in the whole.
        may_omit: False if some list of the whole holds its own query.
        led_depth: The depth of the whole once every query is first, if that is known.
    """

    first: int
    may_omit: bool
    led_depth: int

    @classmethod
    def of(cls, outline: Ranking, rows: slice, items: Items, scores: Floats | None) -> Self:
        excerpt = object.__new__(cls)
        vars(excerpt).update(vars(outline), first=rows.start, may_omit=True, led_depth=0)
        names = None if outline.query_names is None else outline.query_names[rows]
        return excerpt.replace(items=items, scores=scores, query_names=names)

    def _shifted(self, items: Items, by: int) -> Items:
        if by == 0:
            return items
        moved = (items + np.int64(by)) % max(1, self.n_items)
        return np.where(items == PADDING, PADDING, moved).astype(np.int32)

    def _from_zero(self) -> Ranking:
        """The lists, renumbered so that the query of row i is item i."""
        items = self._shifted(self.items, -self.first)
        plain = whole(self).replace(items=items)
        if not self.may_omit:
            vars(plain)["omits_query"] = False
        return plain

    @property
    def led(self) -> bool:
        return self.cut(1)._from_zero().led

    @cached_property
    def omits_query(self) -> bool:
        return self.may_omit and self._from_zero().omits_query

    def with_query_first(self) -> Self:
        items, scores = self.items, self.scores
        if not self.led:
            led = self._from_zero().with_query_first()
            items, scores = self._shifted(led.items, self.first), led.scores
        if (missing := self.led_depth - items.shape[1]) > 0:
            room = (0, 0), (0, missing)
            items = np.pad(items, room, constant_values=PADDING)
            scores = None if scores is None else np.pad(scores, room, constant_values=-np.inf)
        return self.replace(items=items, scores=scores, led_depth=0)
