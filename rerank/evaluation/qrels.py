"""Judgments of single (query, item) pairs: TREC's qrels, and a contest's answers."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rerank.data.judged import Judged
from rerank.errors import RerankError, RowError
from rerank.evaluation.judge import UNJUDGED, Judge, Rules
from rerank.evaluation.label_arrays import as_list
from rerank.evaluation.places import closed_up, counted_places
from rerank.frame.alignment import without_labels
from rerank.kernels.types import PADDING, Array, Bools, Ints, Items
from rerank.ranking import Ranking, records, validation
from rerank.ranking.names import (
    Names,
    NamesLike,
    as_names,
    encode,
    in_counting_order,
    matches,
    name_of,
    positions,
    take,
    to_numpy,
)


class Qrels:
    """Graded judgments, with the conventions of `trec_eval -c`. Grades above 0 are relevant.

    `grades` is int32 where that holds them all, and otherwise float64.
    """

    default_metrics: tuple[str, ...] = ("map", "p@10", "ndcg@10", "mrr", "recall@100")
    convention = "qrels, as in trec_eval -c: map@k divides by the number of relevant documents"
    _capped = False

    def __init__(self, queries: NamesLike, items: NamesLike, grades: ArrayLike) -> None:
        self.query_names, rows = encode(queries)
        self.item_names, numbers = encode(items)
        values = validation.numbers(grades, "grades", np.float64).reshape(-1)
        if not len(rows) == len(numbers) == len(values) > 0:
            raise RerankError("judgments need one query, item and grade each, and at least one.")
        if np.isnan(values).any():
            raise RowError(
                np.isnan(values).argmax(), "a grade is missing. Fill it in, or drop its row."
            )
        if (odd := abs(values) >= 2**53).any():
            raise RowError(
                odd.argmax(),
                f"the grade {values[odd.argmax()]} is too large. Scale the grades down.",
            )
        self._pairs, first, copies = np.unique(
            self._pair(rows, numbers), return_index=True, return_inverse=True
        )
        if (differs := values != values[first][copies]).any():
            name = name_of(self.item_names, numbers[differs.argmax()])
            raise RowError(differs.argmax(), f"{name!r} has two grades for one query. Keep one.")
        self.queries, self.items = rows[first], numbers[first]
        whole = (values == values.round()).all() and abs(values).max() < 2**31
        self.grades: Array = values[first].astype(np.int32 if whole else np.float64)
        self._last_table: tuple[Any, Ints] = None, self.items

    @classmethod
    def from_dict(cls, judgments: Mapping[Any, Any]) -> Self:
        """From `{query: {item: grade}}`."""
        if not hasattr(judgments, "items") or not all(
            hasattr(r, "items") for _, r in judgments.items()
        ):
            raise RerankError(
                "give {query: {item: grade}}. For items without grades, use Answers.from_dict."
            )
        rows = [(q, item, grade) for q, row in judgments.items() for item, grade in row.items()]
        return cls(*([row[i] for row in rows] for i in range(3)))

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
        named = {"query": query, "item": item, "grade": grade}
        given = {role: name for role, name in named.items() if name is not None}
        return Qrels(*records.of_frame(frame, given, truth=True).judgments())

    def __repr__(self) -> str:
        size = f"{len(self.grades):,} judgments for {len(self.query_names):,} queries"
        return f"{type(self).__name__}: {size}"

    def _pair(self, queries: Ints, items: Ints) -> Ints:
        return queries.astype(np.int64) * len(self.item_names) + items

    def _rows(self, ranking: Ranking) -> Ints:
        """For each judged query its row in the ranking, or -1."""
        rows = positions(self.query_names, take(ranking.query_names, np.arange(len(ranking))))
        if ranking.query_names is None and not ranking.collection:
            # Queries 1 to N would each meet the next one's list.
            if rows.min() != 0:
                raise RerankError(
                    f"the {len(ranking)} lists have no query ids, and the truth's queries, such as "
                    f"{name_of(self.query_names, rows.argmin())!r}, are not row numbers from 0. "
                    "`query_lists=` names each line's query."
                )
        elif rows.max() < 0:
            raise RerankError(
                f"no query is judged: the lists are for queries like "
                f"{name_of(ranking.query_names, 0)!r}, the truth for ones like "
                f"{name_of(self.query_names, 0)!r}. `query_lists=` names each line's query."
            )
        return rows

    @cached_property
    def _best_grades(self) -> Array:
        """The positive grades, query by query, highest first."""
        queries, grades = self.queries[self.grades > 0], self.grades[self.grades > 0]
        return grades[np.lexsort((-grades, queries))]

    def _numbering(self, ranking: Ranking) -> tuple[Callable[[Items], Ints], bool]:
        """A function from the ranking's item numbers to ours or to -1, and whether any is ours."""
        if ranking.item_names is not None:
            names, table = self._last_table
            if names is not ranking.item_names:  # tuning judges the same items again and again
                table = np.append(positions(ranking.item_names, self.item_names), np.int32(PADDING))
                self._last_table = ranking.item_names, table
            return lambda lists: np.asarray(table.take(lists, mode="wrap")), bool(table.max() >= 0)
        numbers = _as_numbers(self.item_names)
        ours = np.flatnonzero(numbers >= 0)
        if len(ours) == 0:
            raise RerankError(
                "the lists hold item numbers, but the truth has names like "
                f"{name_of(self.item_names, 0)!r}. Give `lists=`."
            )
        ours = ours[np.argsort(numbers[ours])]
        theirs = numbers[ours]

        def look_up(lists: Items) -> Ints:
            at = np.searchsorted(theirs, lists).clip(max=len(theirs) - 1)
            return np.where(theirs[at] == lists, ours[at], PADDING)

        return look_up, bool(theirs[0] < ranking.n_items)

    def _nothing_in_common(self, ranking: Ranking) -> str:
        """A note for a run, which may just have found nothing. Other rankings name every item."""
        cause = (
            f"no item is judged: the lists hold items like {name_of(ranking.item_names, 0)!r}, "
            f"the truth ones like {name_of(self.item_names, 0)!r}"
        )
        if ranking.collection or (ranking.numbered and ranking.item_names is not None):
            raise RerankError(f"{cause}. Spell the ids alike; `lists=` names numbered items.")
        return cause

    def _own_items(self, ranking: Ranking) -> Ints:
        """For each judged query, the ranking's item that has the same id, or -1."""
        if ranking.item_names is None:
            return _as_numbers(self.query_names)
        return positions(self.query_names, ranking.item_names)

    def _as_spelled_here(self, ranking: Ranking) -> Ranking:
        """A collection with row labels knows its items by number too."""
        if ranking.origin.first_entries and ranking.collection:
            own = take(self.query_names, self.queries).equals(take(self.item_names, self.items))
            if own and positions(self.query_names, ranking.query_names).max() >= 0:
                raise RerankError(
                    "the lists do not name their queries, and to take each first entry for the "
                    "query would make every answer right. Name them with `query_lists=`."
                )
        if not ranking.origin.labelled or ranking.item_names is None:
            return ranking
        if positions(self.item_names, ranking.item_names).max() >= 0:
            return ranking
        known = positions(self.query_names, ranking.query_names).max() >= 0
        return without_labels(ranking, queries_too=not known)

    def judge(self, ranking: Ranking, rules: Rules) -> Judge:
        if rules.query_classes or rules.cameras or rules.query_cameras:
            raise RerankError("`query_classes=` and `cameras=` go with classes as the truth.")
        lowest = self.grades[self.grades > 0].min(initial=1).item()
        level = lowest if rules.relevance_level is None else rules.relevance_level
        if not 0 < level < np.inf:
            raise RerankError("the relevance level must be a number above 0.")
        ranking = self._as_spelled_here(ranking)
        rows, (numbers, meet) = self._rows(ranking), self._numbering(ranking)
        notes = [self._nothing_in_common(ranking)] if ranking.n_items and not meet else []
        # As in BEIR, the query's own id leaves the list but stays in the judgments.
        own = self._own_items(ranking) if rules.exclude_self else np.full(len(rows), PADDING)
        positive, relevant, irrelevant = (
            np.bincount(self.queries[mask], minlength=len(rows))
            for mask in (
                self.grades > 0,
                self.grades >= level,
                (self.grades >= 0) & (self.grades < level),
            )
        )
        starts = np.cumsum(positive) - positive

        def ignored(asked: Ints, lists: Items) -> Bools:
            return np.asarray((lists == own[asked, None]) & (lists != PADDING))

        def judged(asked: Ints, lists: Items) -> Judged:
            items = numbers(lists)
            known = np.nonzero(items != PADDING)
            pairs = self._pair(asked[known[0]], items[known])
            at = np.searchsorted(self._pairs, pairs).clip(max=len(self._pairs) - 1)
            grades = np.full(items.shape, UNJUDGED, self.grades.dtype)
            grades[known] = np.where(self._pairs[at] == pairs, self.grades[at], UNJUDGED)
            places = np.arange(positive[asked].max(initial=0))
            best = self._best_grades.take(starts[asked, None] + places, mode="clip") * (
                places < positive[asked, None]
            )
            dropped = ignored(asked, lists)
            grades, lengths = closed_up(grades, dropped, UNJUDGED), counted_places(lists, dropped)
            return Judged(
                grades, lengths, relevant[asked], irrelevant[asked], best, self._capped, level
            )

        counts = {
            "queries without judgments, left out": len(ranking) - np.count_nonzero(rows >= 0),
            "judged queries without results, scored 0": np.count_nonzero(rows < 0),
        }
        notes += [f"{what}: {count}" for what, count in counts.items() if count]
        convention = self.convention
        if level != lowest:
            convention += f"; grades from {level:g} up are relevant"
        if rules.exclude_self:
            convention += "; the query's own id is dropped from its list"
        return Judge(judged, ignored, self.query_names, rows, convention, notes=tuple(notes))


class Answers(Qrels):
    """The right items for each query, one to a record, with the conventions of Kaggle's MAP@k."""

    default_metrics = ("map@20", "linear-map@20", "recall@1", "recall@20")
    convention = "answers: at rank i, map@k is 1/i and linear-map@k is (k + 1 − i)/k"
    _capped = True

    def __init__(self, queries: NamesLike, items: NamesLike) -> None:
        names = as_names(queries)
        super().__init__(names, items, np.ones(len(names)))
        if self.several:
            self.convention = "answers, as on Kaggle: map@k divides by min(k, number of answers)"

    @classmethod
    def from_dict(cls, judgments: Mapping[Any, Any]) -> Self:
        """From `{query: item}` or `{query: items}`. A query with no items is not judged."""
        pairs = [(query, item) for query, row in judgments.items() for item in as_list(row)]
        return cls([query for query, _ in pairs], [item for _, item in pairs])

    @property
    def several(self) -> bool:
        """Whether any query has more than one answer."""
        return len(self.items) > len(self.query_names)

    def _rows(self, ranking: Ranking) -> Ints:
        unnamed = ranking.query_names is None and len(ranking) == len(self.query_names)
        if unnamed and in_counting_order(self.query_names):
            return np.arange(len(ranking))
        return super()._rows(ranking)


def _as_numbers(names: Names) -> Ints:
    """The item number that each name spells, or -1."""
    plain = np.flatnonzero(matches(names, r"^(0|[1-9]\d{0,9})$"))
    numbers = np.full(len(names), PADDING)
    numbers[plain] = to_numpy(take(names, plain).cast("int64"))
    return numbers
