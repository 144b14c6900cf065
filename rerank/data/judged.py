"""What a metric is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rerank.kernels.types import Array, Bools, Floats, Ints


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
