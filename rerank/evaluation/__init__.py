"""Scoring a Ranking against a ground truth."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rerank import registry
from rerank.errors import RerankError
from rerank.evaluation.classes import Classes
from rerank.evaluation.judged import Rules, Truth
from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import Floats, Ints
from rerank.ranking import Ranking
from rerank.ranking.names import Names, encode
from rerank.registry import Step

Share = tuple[Ints, Floats]
"""Some judged queries' numbers, and metrics × those queries: their values."""

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Mapping[str, float]):
    """The mean of each metric, by its name as given.

    Attributes:
        per_query: Each metric's value for every query.
        queries: Those queries' ids.
        classes: Their classes, if those were the truth.
        convention: How the figures are defined.
        notes: Queries that were left out or had no results.
        class_first: The metrics that are averaged within each class first.
    """

    means: dict[str, float]
    per_query: dict[str, Floats]
    queries: Names
    classes: Names | None
    convention: str
    notes: tuple[str, ...]
    class_first: frozenset[str] = frozenset()

    def by_query(self) -> dict[str, dict[str, float]]:
        """`{query: {metric: value}}`."""
        return self._nested(self.queries, list(self.per_query.values()))

    def by_class(self) -> dict[str, dict[str, float]]:
        """`{class: {metric: mean}}`."""
        if self.classes is None:
            raise RerankError("figures for each class need --classes.")
        labels, codes = encode(self.classes)
        return self._nested(
            labels, [_means_by(codes, values) for values in self.per_query.values()]
        )

    def filled(self, steps: dict[str, Step], shares: Sequence["Share"]) -> Self:
        """With the values of these metrics, from shares that cover every query."""
        values = np.empty((len(steps), len(self.queries)))
        for queries, found in shares:
            values[:, queries] = found
        per_query, classes = dict(zip(steps, values, strict=True)), self.classes
        first = {name for name in steps if classes is not None and steps[name].method.by_class}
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


def evaluate(
    ranking: Ranking,
    truth: Truth,
    metrics: str | Sequence[str] | None = None,
    *,
    relevance_level: int = 1,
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
        relevance_level: With qrels, the lowest grade that is relevant. Gains use every grade.
        exclude_self: With classes, drop each query from its own list and from its class's size.
        query_classes: The queries' classes, where `truth` has only the gallery's.
        cameras: Each name's camera. Matches from the query's own camera are then ignored.
        query_cameras: The queries' cameras, where `cameras` has only the gallery's.
    """
    rules = Rules(exclude_self, relevance_level, query_classes, cameras, query_cameras)
    return Scorer(ranking, truth, rules, checked_metrics(truth, metrics)).evaluation()


class Scorer:
    """Measures a Ranking in blocks of queries, which are the same wherever they are measured."""

    def __init__(
        self, ranking: Ranking, truth: Truth, rules: Rules, steps: dict[str, Step]
    ) -> None:
        if rules.query_cameras is not None and rules.cameras is None:
            raise RerankError("--query-cameras goes with --cameras.")
        self._judge, self._steps = truth.judge(ranking, rules), steps
        order = np.argsort(self._judge.rows, kind="stable")  # neighbouring rows are read together
        size = max(1, _BLOCK_CELLS // max(1, ranking.depth))
        self._blocks = np.array_split(order, -(-len(order) // size))

    def shares(self, cells: int) -> list[range]:
        """The blocks, in runs of about so many cells."""
        blocks, size = range(len(self._blocks)), max(1, cells // _BLOCK_CELLS)
        return [blocks[start : start + size] for start in blocks[::size]]

    def values(self, blocks: range) -> Share:
        asked = self._blocks[blocks.start : blocks.stop]
        found = map_blocks(lambda one: self._measure(asked[one.start]), (len(asked), 1), cells=1)
        return np.concatenate(asked), np.concatenate(found, axis=1)

    def _measure(self, queries: Ints) -> Floats:
        judged = self._judge.judged(queries)
        found = [np.asarray(step(judged), np.float64) for step in self._steps.values()]
        for name, values in zip(self._steps, found, strict=True):
            if values.shape != (len(queries),):
                raise RerankError(f"{name} must return one value for each query.")
        return np.reshape(found, (len(found), len(queries)))

    def blank(self) -> Evaluation:
        """An evaluation without figures."""
        judge = self._judge
        return Evaluation({}, {}, judge.queries, judge.classes, judge.convention, judge.notes)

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


def _means_by(codes: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(codes, values) / np.bincount(codes))
