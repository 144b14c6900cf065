"""Judgments of single (query, item) pairs: TREC's qrels, and a contest's answers."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rerank.errors import RerankError, RowError
from rerank.evaluation.judged import UNJUDGED, Judge, Judged, Rules
from rerank.kernels.rows import pad_rows, renumber
from rerank.kernels.types import PADDING, Ints
from rerank.names import (
    NamesLike,
    as_names,
    distinct,
    encode,
    in_counting_order,
    name_of,
    positions,
    take,
)
from rerank.ranking import Ranking


class Qrels:
    """Graded judgments, with the conventions of `trec_eval -c`. Grades above 0 are relevant."""

    default_metrics: tuple[str, ...] = ("map", "p@10", "ndcg@10", "mrr", "recall@100")
    convention = "qrels, as in trec_eval -c: map@k divides by the number of relevant documents"

    def __init__(self, queries: NamesLike, items: NamesLike, grades: ArrayLike) -> None:
        self.query_names, rows = encode(as_names(queries))
        self.item_names, numbers = encode(as_names(items))
        values = np.asarray(grades, np.float64)
        if not len(rows) == len(numbers) == len(values) > 0:
            raise RerankError("judgments need one query, item and grade each, and at least one.")
        if (odd := (values != values.round()) | (abs(values) >= 2**31)).any():
            raise RowError(odd.argmax(), f"the grade {values[odd.argmax()]} is not a whole number.")
        self._pairs, first, copies = np.unique(
            self._pair(rows, numbers), return_index=True, return_inverse=True
        )
        if (differs := values != values[first][copies]).any():
            name = name_of(self.item_names, numbers[differs.argmax()])
            raise RowError(differs.argmax(), f"{name!r} has two grades for one query. Keep one.")
        self.queries, self.items = rows[first], numbers[first]
        self.grades = values[first].astype(np.int32)

    @classmethod
    def from_dict(cls, judgments: Mapping[Any, Any]) -> Self:
        """From `{query: {item: grade}}`."""
        records = [(q, item, grade) for q, row in judgments.items() for item, grade in row.items()]
        return cls(*([record[i] for record in records] for i in range(3)))

    def __repr__(self) -> str:
        size = f"{len(self.grades):,} judgments for {len(self.query_names):,} queries"
        return f"{type(self).__name__}: {size}"

    def _pair(self, queries: Ints, items: Ints) -> Ints:
        return queries.astype(np.int64) * len(self.item_names) + items

    def _rows(self, ranking: Ranking) -> Ints:
        """For each judged query its row in the ranking, or -1."""
        rows = positions(self.query_names, take(ranking.query_names, np.arange(len(ranking))))
        if rows.max() < 0:
            raise RerankError(
                f"no query is judged: the lists are for queries like "
                f"{name_of(ranking.query_names, 0)!r}, the truth for ones like "
                f"{name_of(self.query_names, 0)!r}. --query-lists FILE names each line's query."
            )
        return rows

    def judge(self, ranking: Ranking, rules: Rules) -> Judge:
        if rules != Rules():
            raise RerankError("--exclude-self, --query-classes and cameras go with --classes.")
        rows, lists, names = self._rows(ranking), ranking.items, ranking.item_names
        if names is None:
            used, places = np.unique(lists, return_inverse=True)
            lists = np.where(lists == PADDING, PADDING, places.reshape(lists.shape)).astype(
                np.int32
            )
            names = as_names(used)
        numbers = positions(names, self.item_names)
        if ranking.item_names is None and numbers.max() < 0:
            raise RerankError(
                "the lists hold item numbers, but the truth has names. Give --lists FILE."
            )

        positive = self.grades > 0
        relevant = np.bincount(self.queries[positive], minlength=len(rows))
        best = self.grades[positive][np.lexsort((-self.grades[positive], self.queries[positive]))]
        ends = np.append(0, np.cumsum(relevant))
        lists = renumber(lists, numbers)

        def judged(block: slice) -> Judged:
            items = np.where(rows[block, None] >= 0, lists[rows[block]], PADDING)
            known = np.nonzero(items != PADDING)
            pairs = self._pair(known[0] + block.start, items[known])
            at = np.searchsorted(self._pairs, pairs).clip(max=len(self._pairs) - 1)
            grades = np.full(items.shape, UNJUDGED, np.int32)
            grades[known] = np.where(self._pairs[at] == pairs, self.grades[at], UNJUDGED)
            ideal = pad_rows(best[ends[block.start] : ends[block.stop]], relevant[block], 0)
            return Judged(grades, relevant[block], ideal)

        counts = {
            "queries without judgments, left out": len(ranking) - np.count_nonzero(rows >= 0),
            "judged queries without results, scored 0": np.count_nonzero(rows < 0),
        }
        notes = tuple(f"{what}: {count}" for what, count in counts.items() if count)
        return Judge(judged, self.query_names, self.convention, notes=notes)


class Answers(Qrels):
    """One right item for each query."""

    default_metrics = ("map@20", "linear-map@20", "recall@1", "recall@20")
    convention = "answers: at rank i, map@k is 1/i and linear-map@k is (k + 1 − i)/k"

    def __init__(self, queries: NamesLike, items: NamesLike) -> None:
        names = distinct(queries)
        super().__init__(names, items, np.ones(len(names)))

    @classmethod
    def from_dict(cls, judgments: Mapping[Any, Any]) -> Self:
        """From `{query: item}`."""
        return cls(judgments.keys(), judgments.values())

    def _rows(self, ranking: Ranking) -> Ints:
        unnamed = ranking.query_names is None and len(ranking) == len(self.query_names)
        if unnamed and in_counting_order(self.query_names):
            return np.arange(len(ranking))
        return super()._rows(ranking)
