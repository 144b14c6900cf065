"""Classes as the truth, with UDLF's conventions: every item of the query's class is relevant."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from rerank.errors import RerankError
from rerank.evaluation.judged import UNJUDGED, Judge, Judged
from rerank.kernels.rows import descending, take_rows
from rerank.kernels.types import PADDING, Ints
from rerank.names import (
    Names,
    NamesLike,
    as_names,
    encode,
    matches,
    name_of,
    positions,
    split_last,
    take,
    text,
    to_arrow,
)
from rerank.ranking import Ranking


class Classes:
    """The class of each item, by name."""

    default_metrics = ("map", "map@20", "p@4", "p@20", "recall@20")

    def __init__(self, names: NamesLike, labels: NamesLike, *, path: str = "the classes") -> None:
        self.names, self.labels, self._path = as_names(names), as_names(labels), path
        if len(self.names) != len(self.labels):
            raise RerankError(f"there are {len(self.names)} names and {len(self.labels)} classes.")

    @classmethod
    def from_labels(cls, labels: NamesLike) -> Self:
        """From the class of item 0, item 1, and so on."""
        given = as_names(labels)
        return cls(np.arange(len(given)), given)

    @classmethod
    def from_dict(cls, classes: Mapping[Any, Any]) -> Self:
        """From `{name: class}`."""
        return cls(classes.keys(), classes.values())

    def __repr__(self) -> str:
        return f"Classes: {len(self.names):,} items in {len(encode(self.labels)[0]):,} classes"

    def judge(self, ranking: Ranking, *, exclude_self: bool) -> Judge:
        items = self._item_names(ranking)
        queries = ranking.query_names
        if queries is None and len(ranking) != len(items):
            raise RerankError(
                f"there are {len(ranking)} lists for {len(items)} items, so their queries are "
                "unknown. Give one line for each item, or name them with --query-lists FILE."
            )
        if queries is None and not ranking.numbered:
            raise RerankError("the lines do not say which query they belong to. Give --lists FILE.")
        queries = items if queries is None else queries

        known = self._split_for(items)
        labels, codes = encode(known.labels)
        known._check_consistent(codes)
        item_class, query_class = codes[known._rows(items)], codes[known._rows(queries)]
        own = positions(queries, items)
        if ranking.numbered:
            gallery = item_class
        else:  # a run names only what it found; a query that is never found is no gallery item
            absent = known._rows(queries)[own < 0]
            gallery = codes[np.setdiff1d(positions(known.names, known.names), absent)]
        exclude_self = exclude_self or ranking.omits_query
        relevant = np.bincount(gallery, minlength=len(labels))[query_class]
        relevant -= exclude_self & (own >= 0)
        item_class = np.append(item_class, -1)

        def judged(block: slice) -> Judged:
            rows = ranking.items[block]
            grades = (item_class.take(rows, mode="wrap") == query_class[block, None]).view(np.int8)
            dropped = rows == PADDING
            if exclude_self:
                dropped |= rows == own[block, None]
            grades[dropped] = UNJUDGED
            if exclude_self:
                grades = take_rows(grades, descending(~dropped))
            return Judged(grades, relevant[block], capped=True)

        own_hit = "is left out" if exclude_self else "counts as a hit"
        convention = (
            f"classes, as in UDLF: the query {own_hit}; map@k divides by min(k, class size)"
        )
        return Judge(judged, queries, convention, classes=take(labels, query_class))

    def _item_names(self, ranking: Ranking) -> Names:
        if ranking.item_names is not None:
            return ranking.item_names
        count = len(encode(self.names)[0])
        numbers = as_names(np.arange(count))
        if positions(numbers, self.names).min() < 0:
            raise RerankError(
                f"the lists hold item numbers, but {self._path} has names. Give --lists FILE; "
                f"--lists {self._path} takes the order of that file."
            )
        if ranking.n_items > count:
            raise RerankError(f"item {ranking.n_items - 1} has no class in {self._path}. Add it.")
        return numbers[: ranking.n_items] if ranking.collection else numbers

    def _split_for(self, wanted: Names) -> "Classes":
        """Where a class holds colons, the wanted names tell at which colon its line splits."""
        names, labels = self.names, self.labels
        while (unknown := (positions(names, wanted) < 0) & matches(names, ":")).any():
            if positions(wanted, names).min() >= 0:
                break
            mask = to_arrow(unknown)
            shorter, moved = split_last(names.filter(mask), ":")
            longer = pc.binary_join_element_wise(moved, labels.filter(mask), text(":"))
            names = pc.replace_with_mask(names, mask, shorter)
            labels = pc.replace_with_mask(labels, mask, longer)
        return Classes(names, labels, path=self._path)

    def _check_consistent(self, codes: Ints) -> None:
        if (differs := codes != codes[positions(self.names, self.names)]).any():
            name = name_of(self.names, differs.argmax())
            raise RerankError(f"{name!r} has two classes in {self._path}. Keep one.")

    def _rows(self, wanted: Names) -> Ints:
        rows = positions(wanted, self.names)
        if rows.min(initial=0) < 0:
            name = name_of(wanted, rows.argmin())
            raise RerankError(
                f"{name!r} has no class in {self._path}. Add it, or correct the name."
            )
        return rows
