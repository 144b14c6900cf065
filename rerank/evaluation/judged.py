"""What a metric is given, and what a ground truth has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from rerank.evaluation.label_sets import LabelSets
from rerank.evaluation.labels import Labels
from rerank.kernels.types import Array, Bools, Floats, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import Names

UNJUDGED = -1


@dataclass(frozen=True)
class Rules:
    """What `evaluate` was told besides the truth."""

    exclude_self: bool = False
    relevance_level: float | None = None
    query_classes: Labels | None = None
    cameras: Labels | None = None
    query_cameras: Labels | None = None


@dataclass(frozen=True)
class Judged:
    """The judged lists of a block of queries.

    Attributes:
        grades: Queries × depth: each result's grade, which may be a fraction. Unjudged results
            and padding have -1.
        lengths: Per query: the length of its list.
        relevant: Per query: how many relevant items exist, found or not.
        irrelevant: Per query: how many items are judged not relevant.
        best_grades: Queries × any width: the grades of a perfect list. None if all are 1.
        capped: Whether the convention expects at most k hits in a list cut at k.
        level: The lowest grade that is relevant.
    """

    grades: Array
    lengths: Ints
    relevant: Ints
    irrelevant: Ints
    best_grades: Array | None = None
    capped: bool = False
    level: float = 1

    @cached_property
    def hits(self) -> Bools:
        """Queries × depth: whether each result is relevant."""
        return self.grades >= self.level

    @cached_property
    def _found(self) -> tuple[Ints, Ints]:
        rows, columns = np.divmod(np.flatnonzero(self.hits), max(1, self.hits.shape[1]))
        return rows, columns + 1

    def sum_over_hits(self, value: Callable[[Ints, Ints], Array], k: int | None = None) -> Floats:
        """Per query: the sum of `value(rank, nth)`, both from 1, over its hits down to rank k."""
        rows, ranks = self._found
        counts = np.bincount(rows, minlength=len(self.grades))
        nth = np.arange(1, len(rows) + 1) - np.repeat(np.cumsum(counts) - counts, counts)
        values = value(ranks, nth) * (ranks <= (np.inf if k is None else k))
        return np.bincount(rows, values, minlength=len(self.grades)).astype(np.float64)

    def expected(self, k: int | None) -> Ints:
        """Per query: how many hits count as finding everything by rank k."""
        return np.minimum(self.relevant, k) if self.capped and k is not None else self.relevant


@dataclass(frozen=True)
class Judge:
    """A ground truth lined up with one Ranking's outline.

    Both functions take some judged queries' numbers and their lists, of any width. A -1 amid a
    list is a place that is taken and earns nothing.

    Attributes:
        judged: Judges the lists, after closing them up over what is ignored.
        ignored: Marks the results that count neither way.
        queries: The ids of the judged queries.
        rows: Each one's row in the Ranking, or -1.
        convention: How the figures are defined.
        classes: The queries' classes, if those are the truth.
        notes: What the user should know, such as how many queries were left out.
        label_sets: The queries' labels, where an item may have several.
    """

    judged: Callable[[Ints, Items], Judged]
    ignored: Callable[[Ints, Items], Bools]
    queries: Names
    rows: Ints
    convention: str
    classes: Names | None = None
    notes: tuple[str, ...] = ()
    label_sets: LabelSets | None = None


class Truth(Protocol):
    """Classes, Qrels or Answers."""

    @property
    def default_metrics(self) -> tuple[str, ...]: ...

    def judge(self, ranking: Ranking, rules: Rules) -> Judge:
        """Line up with a Ranking's queries and items. Its lists need not be there."""
