"""Running metrics over a Ranking's lists, a block of queries at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rerank import registry
from rerank.errors import RerankError
from rerank.evaluation.classes import Classes
from rerank.evaluation.judge import Rules, Truth
from rerank.evaluation.results import Evaluation, Share
from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import PADDING, Floats, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import take
from rerank.ranking.paged import Paged
from rerank.ranking.ragged import blocks_of
from rerank.registry import Step

_BLOCK_CELLS = 1 << 18


def evaluate(
    ranking: Ranking,
    truth: Truth,
    metrics: str | Sequence[str] | None = None,
    *,
    relevance_level: float | None = None,
    exclude_self: bool = False,
    query_classes: Classes | None = None,
    cameras: Classes | None = None,
    query_cameras: Classes | None = None,
) -> Evaluation:
    """Score a Ranking. The kind of truth selects the conventions.

    Args:
        ranking: The lists to score.
        truth: Classes, Qrels or Answers.
        metrics: Such as `["map", "p@20"]` or `"map,p@20"`. The default suits the truth.
        relevance_level: With qrels, the lowest grade that is relevant; by default any above 0.
            Gains use every grade.
        exclude_self: Drop each query from its own list and, with classes, from its class's size.
        query_classes: The queries' classes, where `truth` has only the gallery's.
        cameras: Each name's camera. Matches from the query's own camera are then ignored, and so
            are items of class -1.
        query_cameras: The queries' cameras, where `cameras` has only the gallery's.
    """
    if not isinstance(ranking, Ranking | Paged):
        raise RerankError(f"expected a Ranking, not a {type(ranking).__name__}.")
    rules = Rules(exclude_self, relevance_level, query_classes, cameras, query_cameras)
    return Scorer(ranking, truth, rules, checked_metrics(truth, metrics)).evaluation()


def shared_rules(
    omitting: Sequence[bool], truth: Truth | None, rules: Rules
) -> tuple[Rules, str | None]:
    """The rules for all rows of one table, and a note if they change how some row is scored.

    With classes, a query is a hit in its own list. Lists that omit it would lose by that alone.
    `omitting` says for each row whether its lists do.
    """
    settled = rules.exclude_self or rules.cameras is not None or rules.query_classes is not None
    if settled or not isinstance(truth, Classes):
        return rules, None
    if not any(omitting):
        return rules, None
    note = "some lists omit their own query, so it is left out of all, as by `exclude_self=True`"
    return replace(rules, exclude_self=True), None if all(omitting) else note


def lists_in(ranking: Ranking | Paged, rows: Ints) -> Items:
    """The lists in these rows, as a judge takes them. Row -1 has no results."""
    paged = Paged.of(ranking)
    lists, _ = paged.fetch(np.where(rows < 0, max(0, rows.max(initial=0)), rows))
    if rows.min(initial=0) < 0:
        lists = np.where(rows[:, None] >= 0, lists, PADDING)
    if repeats := paged.outline.origin.repeats:
        queries = take(paged.outline.query_names, rows.clip(0)).to_pylist()
        lists = _with_places_of_repeats(lists, [repeats.get(query, ()) for query in queries])
    return lists


def _with_places_of_repeats(lists: Items, places: Sequence[Sequence[int]]) -> Items:
    """As on Kaggle, an item that a list repeats keeps its place, and earns nothing there."""
    wider = np.full((len(lists), lists.shape[1] + max(map(len, places))), PADDING, np.int32)
    free = np.ones(wider.shape, bool)
    for row, taken in enumerate(places):
        free[row, [place for place in taken if place < wider.shape[1]]] = False
    wider[free & (free.cumsum(axis=1) <= lists.shape[1])] = lists.reshape(-1)
    return wider


class Scorer:
    """Measures a Ranking in blocks of queries, which are the same wherever they are measured."""

    def __init__(
        self, ranking: Ranking | Paged, truth: Truth, rules: Rules, steps: dict[str, Step]
    ) -> None:
        if rules.query_cameras is not None and rules.cameras is None:
            raise RerankError("`query_cameras=` goes with `cameras=`.")
        self._ranking, self._steps = Paged.of(ranking), steps
        rules, _ = shared_rules([ranking.omits_query], truth, rules)
        self._judge = truth.judge(self._ranking.outline, rules)
        order = np.argsort(self._judge.rows, kind="stable")  # neighbouring rows are read together
        widths = self._ranking.widths[self._judge.rows[order].clip(0)]
        self._blocks = [order[block] for block in blocks_of(widths, _BLOCK_CELLS)]

    def shares(self, cells: int) -> list[range]:
        """The blocks, in runs of about so many cells."""
        blocks, size = range(len(self._blocks)), max(1, cells // _BLOCK_CELLS)
        return [blocks[start : start + size] for start in blocks[::size]]

    def values(self, blocks: range) -> Share:
        asked = self._blocks[blocks.start : blocks.stop]
        found = map_blocks(lambda one: self._measure(asked[one.start]), (len(asked), 1), cells=1)
        return np.concatenate(asked), np.concatenate(found, axis=1)

    def _measure(self, queries: Ints) -> Floats:
        judged = self._judge.judged(queries, lists_in(self._ranking, self._judge.rows[queries]))
        found = [np.asarray(step(judged), np.float64) for step in self._steps.values()]
        for name, values in zip(self._steps, found, strict=True):
            if values.shape != (len(queries),):
                raise RerankError(f"{name} must return one value for each query.")
        return np.reshape(found, (len(found), len(queries)))

    def blank(self) -> Evaluation:
        """An evaluation without figures."""
        judge = self._judge
        return Evaluation(
            {},
            {},
            judge.queries,
            judge.classes,
            judge.convention,
            judge.notes,
            label_sets=judge.label_sets,
        )

    def evaluation(self) -> Evaluation:
        return self.blank().filled(self._steps, [self.values(range(len(self._blocks)))])


def checked_metrics(truth: Truth, metrics: str | Sequence[str] | None) -> dict[str, Step]:
    """The metrics that are asked for, or else those that suit the truth."""
    if not hasattr(truth, "judge"):
        raise RerankError(
            f"the truth must be Classes, Qrels or Answers, not a {type(truth).__name__}. "
            "See rerank.read_classes, Classes.from_labels and Qrels.from_dict."
        )
    return metric_steps(metrics or truth.default_metrics)


def metric_steps(metrics: str | Sequence[str]) -> dict[str, Step]:
    """Look up metrics spelled `name`, `name@k` or `name@k:key=value`."""
    if isinstance(metrics, str):  # a comma before `key=` continues a metric's settings
        metrics = [part.strip() for part in re.split(r",(?![\w-]+=)", metrics) if part.strip()]
    steps = {}
    for spec in metrics:
        head, colon, settings = spec.partition(":")
        name, at, cutoff = head.lower().partition("@")
        steps[spec] = registry.step(
            name + colon + settings, "metric", **{"k": cutoff} if at else {}
        )
    return steps
