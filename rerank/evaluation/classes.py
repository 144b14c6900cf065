"""A label for each name: its class or, in re-identification, its camera."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from rerank.errors import RerankError
from rerank.evaluation.by_class import judge_by_class
from rerank.evaluation.judged import Judge, Rules
from rerank.ranking import Ranking
from rerank.ranking.names import (
    Names,
    NamesLike,
    as_names,
    encode,
    in_one_spelling,
    matches,
    name_of,
    positions,
    split_last,
    take,
    text,
    to_arrow,
    to_numpy,
)


class Classes:
    """The class of each item, by name."""

    default_metrics = ("map", "map@20", "p@4", "p@20", "recall@20")

    def __init__(self, names: NamesLike, labels: NamesLike, *, path: str = "the classes") -> None:
        self.names, self.labels, self.path = as_names(names), as_names(labels), path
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

    def judge(self, ranking: Ranking, rules: Rules) -> Judge:
        return judge_by_class(ranking, self, rules)

    def of(self, names: Names) -> Names:
        """The class of each name."""
        known = self.split_for(names)
        first, labels = positions(known.names, known.names), in_one_spelling(known.labels)
        if (differs := to_numpy(pc.not_equal(labels, take(labels, first)))).any():
            raise RerankError(
                f"{name_of(known.names, differs.argmax())!r} has two values in {self.path}."
            )
        rows = positions(names, known.names)
        if rows.min(initial=0) < 0:
            name = name_of(names, rows.argmin())
            raise RerankError(
                f"{name!r} is not in {self.path}. Add it, or correct the name. Queries may have "
                "files of their own: --query-classes, --query-cameras."
            )
        return take(labels, rows)

    def numbers(self, option: str) -> Names:
        """For lists without names: the names 0, 1, 2 and so on, if those are the ones here."""
        numbers = as_names(np.arange(len(encode(self.names)[0])))
        if positions(numbers, self.names).min() < 0:
            raise RerankError(
                f"the lists have only numbers, but {self.path} has names. Give {option} FILE; "
                f"{option} {self.path} takes the order of that file."
            )
        return numbers

    def split_for(self, wanted: Names) -> "Classes":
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
        return Classes(names, labels, path=self.path)
