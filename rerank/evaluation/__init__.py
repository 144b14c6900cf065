"""Scoring a Ranking against a ground truth."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rerank import registry
from rerank.errors import RerankError
from rerank.evaluation.classes import Classes
from rerank.evaluation.judged import Rules, Truth
from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import Floats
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
    judge = truth.judge(ranking, Rules(exclude_self, query_classes, cameras, query_cameras))

    def measure(block: slice) -> list[Floats]:
        judged = judge.judged(block)
        return [np.asarray(step(judged), np.float64) for step in steps.values()]

    blocks = map_blocks(measure, (len(judge.queries), ranking.depth), cells=1 << 18)
    values = dict(zip(steps, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
    means = {}
    for name, step in steps.items():
        if values[name].shape != (len(judge.queries),):
            raise RerankError(f"{step.method.name} must return one value for each query.")
        by_class = step.method.by_class and judge.classes is not None
        means[name] = _mean(values[name], judge.classes if by_class else None)
    return Evaluation(means, values, judge.queries, judge.classes, judge.convention, judge.notes)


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


def _mean(values: Floats, classes: Names | None) -> float:
    if classes is not None:
        _, codes = encode(classes)
        values = np.bincount(codes, values) / np.bincount(codes)
    return float(values.mean())
