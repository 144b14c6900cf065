"""The inputs of a report, lined up query by query with each other and with the truth."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rerank.errors import RerankError
from rerank.evaluation import evaluate, shared_rules
from rerank.evaluation.judge import UNJUDGED, Rules, Truth
from rerank.evaluation.places import closed_up
from rerank.evaluation.qrels import Answers
from rerank.evaluation.scorer import lists_in
from rerank.frame.alignment import align
from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import ranks_in, shared_by_depth
from rerank.kernels.types import ABSENT, PADDING, Array, Floats, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import Names, as_names, positions, take, unite
from rerank.report.paths import displayed

MISS = 0
"""A mark, beside UNJUDGED. A hit's mark is its grade."""


class Lists(NamedTuple):
    """The top of some queries' lists. Each array starts with inputs × queries.

    Attributes:
        items: For each place, its item.
        marks: Whether that is a hit.
        before: Its rank in the baseline's whole list, from 1; 0 if it is not there.
        first_hit: The rank of the list's first hit, however deep; 0 if there is none.
        relevant: How many hits there are to find.
    """

    items: Items
    marks: Array
    before: Ints
    first_hit: Ints
    relevant: Ints


class Study:
    """Rankings and their scores over one numbering of queries and of items.

    Attributes:
        given: The inputs as they came, which is how `judges` number them.
        notes: What holds for all of them.
        queries: The judged queries' ids or, without a truth, all of them.
        metrics: The names of the values that each query has.
        values: Metrics × inputs × queries; NaN where an input was not judged on a query.
        classes: The queries' classes, if those are the truth.
    """

    def __init__(
        self,
        rankings: Mapping[str, Ranking],
        truth: Truth | None,
        metrics: str | Sequence[str] | None,
        rules: Rules,
        top: int,
    ) -> None:
        self.labels, given = displayed(as_names(rankings)), list(rankings.values())
        rules, note = shared_rules([one.omits_query for one in given], truth, rules)
        self.given, self.notes = given, [note] if note else []
        self.truth, self.rules, self.asked_metrics = truth, rules, metrics
        if len(set(self.labels)) < len(given):
            raise RerankError("two inputs have one name. Give each its own.")
        if not all(len(ranking) and ranking.depth for ranking in given):
            raise RerankError("an input has no results, so there is nothing to show. Leave it out.")
        self.rankings = align(given)
        self.depth = max(ranking.depth for ranking in given)
        self.top = min(top, self.depth)
        self.item_names = self.rankings[0].item_names
        # The inputs are judged as given, so that each scores what it would alone.
        self.evaluations = [evaluate(r, truth, metrics, **vars(rules)) for r in given if truth]
        self.judges = [truth.judge(ranking, rules) for ranking in given if truth]
        self.classes: Names | None = None
        if truth is None:
            self._line_up_rows()
        else:
            self._line_up_judged(given)

    def _line_up_rows(self) -> None:
        rows = np.arange(len(self.rankings[0]))
        self.queries = take(self.rankings[0].query_names, rows)
        self._rows: list[Ints] = [rows] * len(self.rankings)
        self.metrics = ["overlap"]
        self.values = np.ones((1, len(self.rankings), len(rows)))
        self.overlap_by_rank = np.zeros((len(self.rankings), self.top))
        for at, ranking in enumerate(self.rankings[1:], 1):
            shares = _overlaps(self.rankings[0].items[:, : self.top], ranking.items, self.top)
            self.values[0, at], self.overlap_by_rank[at] = shares.mean(axis=1), shares.mean(axis=0)

    def _line_up_judged(self, given: Sequence[Ranking]) -> None:
        self.queries, numbers = unite([judge.queries for judge in self.judges])
        self._judged_as = [positions(self.queries, judge.queries) for judge in self.judges]
        self.metrics = list(self.evaluations[0])
        self.values = np.full((len(self.metrics), len(given), len(self.queries)), np.nan)
        self._rows = [np.full(len(self.queries), PADDING) for _ in given]
        for at, (ranking, judge) in enumerate(zip(given, self.judges, strict=True)):
            self.values[:, at, numbers[at]] = list(self.evaluations[at].per_query.values())
            moved: Ints = np.arange(len(ranking))
            if ranking.query_names is not None:
                moved = positions(ranking.query_names, self.rankings[at].query_names)
            self._rows[at][numbers[at]] = np.append(moved, PADDING)[judge.rows]
        if self.judges[0].classes is not None:
            labels, codes = unite([judge.classes for judge in self.judges])
            first = np.unique(np.concatenate(numbers), return_index=True)[1]
            self.classes = take(labels, np.concatenate(codes)[first])

    @property
    def queries_are_items(self) -> bool:
        by_class = self.classes is not None and self.rules.query_classes is None
        return self.rankings[0].collection or by_class

    def answers(self, queries: Ints) -> Names | None:
        """These queries' right items, where each has just one."""
        if not isinstance(truth := self.truth, Answers) or truth.several:
            return None
        return take(truth.item_names, truth.items[np.argsort(truth.queries)][queries])

    def lists(self, queries: Ints) -> Lists:
        def work(block: slice) -> list[Array]:
            judged = [self._judged(at, queries[block]) for at in range(len(self.rankings))]
            baseline, parts = judged[0][0], []
            for items, marks, relevant in judged:
                shown, hits = _widened(items, self.top, PADDING), marks > MISS
                ranks = ranks_in(baseline, shown)
                before = np.where(ranks == ABSENT, -1, ranks) + 1
                first_hit = (hits.argmax(axis=1) + 1) * hits.any(axis=1)
                parts.append((shown, _widened(marks, self.top, MISS), before, first_hit, relevant))
            return [np.stack(part) for part in zip(*parts, strict=True)]

        blocks = map_blocks(work, (len(queries), self.depth), cells=1 << 18)
        return Lists(*(np.concatenate(part, axis=1) for part in zip(*blocks, strict=True)))

    def _judged(self, at: int, queries: Ints) -> tuple[Items, Array, Ints]:
        """One input's whole lists as they were scored, their marks, and their relevant counts."""
        rows = self._rows[at][queries]
        items = lists_in(self.rankings[at], rows)
        if not self.judges:
            return items, np.zeros_like(items), np.zeros_like(rows)
        judge, asked = self.judges[at], self._judged_as[at][queries]
        lists = lists_in(self.given[at], np.where(asked >= 0, judge.rows[asked], PADDING))
        items = closed_up(items, judge.ignored(asked, lists), PADDING)
        judged = judge.judged(asked, lists)
        unknown = (judged.grades == UNJUDGED) & (not isinstance(self.truth, Answers))
        marks = np.where(judged.hits, judged.grades, np.where(unknown, UNJUDGED, MISS))
        return items, np.where(items == PADDING, MISS, marks), judged.relevant * (asked >= 0)


def _widened(values: Array, width: int, fill: int) -> Array:
    """The first `width` columns, filled up if there are fewer."""
    missing = max(0, width - values.shape[1])
    return np.pad(values[:, :width], [(0, 0), (0, missing)], constant_values=fill)


def _overlaps(a: Items, b: Items, top: int) -> Floats:
    """Queries × k: the share of the longer list's top k that both lists have in their top k."""
    a, b = _widened(a, top, PADDING), _widened(b, top, PADDING)
    listed = np.cumsum((a != PADDING) | (b != PADDING), axis=1)
    shares: Floats = np.ones(a.shape)
    np.divide(shared_by_depth(a, b), listed, out=shares, where=listed > 0)
    return shares
