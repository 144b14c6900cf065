"""Scoring a Ranking against a ground truth."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rerank import registry
from rerank.errors import RerankError
from rerank.evaluation.classes import Classes
from rerank.evaluation.judged import Judge, Rules, Truth
from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import Floats, Ints
from rerank.names import Names, encode
from rerank.ranking import Ranking
from rerank.registry import Step


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Mapping[str, float]):
    """The mean of each metric, by its name as given.

    Attributes:
        per_query: Each metric's value for every query.
        queries: Those queries' ids.
        classes: Their classes, if those were the truth.
        convention: How the figures are defined.
        notes: Queries that were left out or had no results.
    """

    means: dict[str, float]
    per_query: dict[str, Floats]
    queries: Names
    classes: Names | None
    convention: str
    notes: tuple[str, ...]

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
    if not hasattr(truth, "judge"):
        raise RerankError(
            f"the truth must be Classes, Qrels or Answers, not a {type(truth).__name__}. "
            "See rerank.read_classes, Classes.from_labels and Qrels.from_dict."
        )
    steps = metric_steps(metrics or truth.default_metrics)
    if query_cameras is not None and cameras is None:
        raise RerankError("--query-cameras goes with --cameras.")
    judge = truth.judge(
        ranking, Rules(exclude_self, relevance_level, query_classes, cameras, query_cameras)
    )
    values = measure(judge, steps, ranking.depth)
    means = {}
    for name, step in steps.items():
        by_class = step.method.by_class and judge.classes is not None
        parts = _means_by(encode(judge.classes)[1], values[name]) if by_class else values[name]
        means[name] = float(parts.mean())
    return Evaluation(means, values, judge.queries, judge.classes, judge.convention, judge.notes)


def measure(judge: Judge, steps: dict[str, Step], depth: int) -> dict[str, Floats]:
    """Each metric's value for every judged query."""

    def work(block: slice) -> list[Floats]:
        judged = judge.judged(block)
        found = [np.asarray(step(judged), np.float64) for step in steps.values()]
        for name, values in zip(steps, found, strict=True):
            if values.shape != (len(judged.grades),):
                raise RerankError(f"{name} must return one value for each query.")
        return found

    blocks = map_blocks(work, (len(judge.queries), depth), cells=1 << 18)
    return dict(zip(steps, map(np.concatenate, zip(*blocks, strict=True)), strict=True))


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
