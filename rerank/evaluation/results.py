"""The figures of one Ranking: each metric's mean, and its value for every query."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rerank.errors import RerankError
from rerank.evaluation.label_sets import LabelSets
from rerank.kernels.types import Floats, Ints
from rerank.ranking.names import Names, encode, take
from rerank.registry import Step

Share = tuple[Ints, Floats]
"""Some judged queries' numbers, and metrics × those queries: their values."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Mapping[str, float]):
    """The mean of each metric, by its name as given.

    Attributes:
        per_query: Each metric's value for every query.
        queries: Those queries' ids.
        classes: Their classes, if those were the truth. Several labels are joined by `+`.
        convention: How the figures are defined.
        notes: Queries that were left out or had no results.
        class_first: The metrics that are averaged within each class first.
        label_sets: The queries' labels, where an item may have several.
    """

    means: dict[str, float]
    per_query: dict[str, Floats]
    queries: Names
    classes: Names | None
    convention: str
    notes: tuple[str, ...]
    class_first: frozenset[str] = frozenset()
    label_sets: LabelSets | None = None

    def by_query(self) -> dict[str, dict[str, float]]:
        """`{query: {metric: value}}`."""
        return self._nested(self.queries, list(self.per_query.values()))

    def by_class(self) -> dict[str, dict[str, float]]:
        """`{class: {metric: mean}}`. A query with several labels counts under each."""
        if self.classes is None:
            raise RerankError("figures for each class need classes as the truth.")
        classes, queries = self.classes, np.arange(len(self.queries))
        if (sets := self.label_sets) is not None:
            classes, queries = take(sets.labels, sets.codes), sets.owners
        labels, codes = encode(classes)
        return self._nested(
            labels, [_means_by(codes, values[queries]) for values in self.per_query.values()]
        )

    def filled(self, steps: dict[str, Step], shares: Sequence[Share]) -> Self:
        """With the values of these metrics, from shares that cover every query."""
        values = np.empty((len(steps), len(self.queries)))
        for queries, found in shares:
            values[:, queries] = found
        per_query, classes = dict(zip(steps, values, strict=True)), self.classes
        one_class_each = classes is not None and self.label_sets is None
        first = {name for name in steps if one_class_each and steps[name].method.by_class}
        means = {
            name: float((_means_by(encode(classes)[1], own) if name in first else own).mean())
            for name, own in per_query.items()
        }
        return replace(self, means=means, per_query=per_query, class_first=frozenset(first))

    def weights(self, metric: str) -> Floats:
        """What each query counts for in a metric's mean: 1, unless classes are averaged first."""
        if metric not in self.class_first:
            return np.ones(len(self.queries))
        codes = encode(self.classes)[1]
        sizes = np.bincount(codes)
        return np.asarray(sizes.mean() / sizes[codes])

    def _nested(self, keys: Names, columns: list[Floats]) -> dict[str, dict[str, float]]:
        rows = zip(keys.to_pylist(), np.transpose(columns).tolist(), strict=True)
        return {key: dict(zip(self, row, strict=True)) for key, row in rows}

    def __getitem__(self, metric: str) -> float:
        return self.means[metric]

    def __iter__(self) -> Iterator[str]:
        return iter(self.means)

    def __len__(self) -> int:
        return len(self.means)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{name!r}: {value:.4f}" for name, value in self.items()) + "}"


def _means_by(codes: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(codes, values) / np.bincount(codes))
