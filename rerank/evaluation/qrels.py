"""Judgments of single (query, item) pairs: TREC's qrels, and a contest's answers."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rerank.errors import RerankError, RowError
from rerank.evaluation.judged import UNJUDGED, Judge, Judged, Rules
from rerank.kernels.types import PADDING, Ints, Items
from rerank.ranking import Ranking, interop, validation
from rerank.ranking.names import (
    NamesLike,
    distinct,
    encode,
    in_counting_order,
    matches,
    name_of,
    positions,
    take,
    to_numpy,
)


class Qrels:
    """Graded judgments, with the conventions of `trec_eval -c`. Grades above 0 are relevant."""

    default_metrics: tuple[str, ...] = ("map", "p@10", "ndcg@10", "mrr", "recall@100")
    convention = "qrels, as in trec_eval -c: map@k divides by the number of relevant documents"

    def __init__(self, queries: NamesLike, items: NamesLike, grades: ArrayLike) -> None:
        self.query_names, rows = encode(queries)
        self.item_names, numbers = encode(items)
        values = validation.numbers(grades, "grades", np.float64).reshape(-1)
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
        self._last_table: tuple[Any, Ints] = None, self.items

    @classmethod
    def from_dict(cls, judgments: Mapping[Any, Any]) -> Self:
        """From `{query: {item: grade}}`."""
        records = [(q, item, grade) for q, row in judgments.items() for item, grade in row.items()]
        return cls(*([record[i] for record in records] for i in range(3)))

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        query: str | None = None,
        item: str | None = None,
        grade: str | None = None,
    ) -> "Qrels":
        """From three columns of a table, which are found as in `Ranking.from_frame`."""
        return Qrels(*interop.columns_of(frame, query, item, grade, ranks=False))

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

    @cached_property
    def _best_grades(self) -> Ints:
        """The positive grades, query by query, highest first."""
        queries, grades = self.queries[self.grades > 0], self.grades[self.grades > 0]
        return grades[np.lexsort((-grades, queries))]

    def _numbering(self, ranking: Ranking) -> Callable[[Items], Ints]:
        """A function from the ranking's item numbers to ours, or to -1 if never judged."""
        if ranking.item_names is not None:
            names, table = self._last_table
            if names is not ranking.item_names:  # tuning judges the same items again and again
                table = np.append(positions(ranking.item_names, self.item_names), np.int32(PADDING))
                self._last_table = ranking.item_names, table
            return lambda lists: np.asarray(table.take(lists, mode="wrap"))
        ours = np.flatnonzero(matches(self.item_names, r"^(0|[1-9]\d{0,9})$"))
        if len(ours) == 0:
            raise RerankError(
                "the lists hold item numbers, but the truth has names. Give --lists FILE."
            )
        theirs = to_numpy(take(self.item_names, ours).cast("int64"))
        ours, theirs = ours[np.argsort(theirs)], np.sort(theirs)

        def look_up(lists: Items) -> Ints:
            at = np.searchsorted(theirs, lists).clip(max=len(theirs) - 1)
            return np.where(theirs[at] == lists, ours[at], PADDING)

        return look_up

    def judge(self, ranking: Ranking, rules: Rules) -> Judge:
        level = rules.relevance_level
        if rules != Rules(relevance_level=level):
            raise RerankError("--exclude-self, --query-classes and cameras go with --classes.")
        if level < 1:
            raise RerankError("the relevance level must be at least 1.")
        rows, numbers = self._rows(ranking), self._numbering(ranking)
        positive, relevant, irrelevant = (
            np.bincount(self.queries[mask], minlength=len(rows))
            for mask in (
                self.grades > 0,
                self.grades >= level,
                (self.grades >= 0) & (self.grades < level),
            )
        )
        starts = np.cumsum(positive) - positive

        def judged(block: slice | Ints) -> Judged:
            asked = np.arange(len(rows))[block]
            lists = np.where(rows[asked, None] >= 0, ranking.items[rows[asked]], PADDING)
            items = numbers(lists)
            known = np.nonzero(items != PADDING)
            pairs = self._pair(asked[known[0]], items[known])
            at = np.searchsorted(self._pairs, pairs).clip(max=len(self._pairs) - 1)
            grades = np.full(items.shape, UNJUDGED, np.int32)
            grades[known] = np.where(self._pairs[at] == pairs, self.grades[at], UNJUDGED)
            places = np.arange(positive[asked].max(initial=0))
            best = self._best_grades.take(starts[asked, None] + places, mode="clip") * (
                places < positive[asked, None]
            )
            lengths = np.count_nonzero(lists != PADDING, axis=1)
            return Judged(grades, lengths, relevant[asked], irrelevant[asked], best, level=level)

        counts = {
            "queries without judgments, left out": len(ranking) - np.count_nonzero(rows >= 0),
            "judged queries without results, scored 0": np.count_nonzero(rows < 0),
        }
        notes = tuple(f"{what}: {count}" for what, count in counts.items() if count)
        return Judge(judged, self.query_names, rows, self.convention, notes=notes)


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
