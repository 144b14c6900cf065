"""What a benchmark found, row by row and in summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rerank.evaluation.significance import holm, outcomes
from rerank.kernels.types import Floats

INPUT = "input"
"""Stands for a method in the rows that score a view itself, or the best of the fused views."""


@dataclass(frozen=True)
class Row:
    """One method on one view, or on several views fused. If it failed, it has only an `error`."""

    collection: str
    views: tuple[str, ...]
    method: str
    scores: dict[str, float]
    seconds: float | None = None
    error: str | None = None
    reused: bool = False

    @property
    def view(self) -> str:
        return "+".join(self.views)


@dataclass(frozen=True)
class Summary:
    """How one method did on all the rows of a table.

    Attributes:
        worst: Its largest loss against the input, or else its smallest gain.
        wins: The rows on which it beats the input; likewise `ties` and `losses`.
        p_input: The p-value of its difference from the input, across collections.
        p_best: The same against the method with the best mean. None for that method.
        seconds: In all.
    """

    mean: float
    worst: float
    wins: int
    ties: int
    losses: int
    p_input: float | None
    p_best: float | None
    seconds: float


@dataclass(frozen=True)
class Comparison:
    """The table of one metric, for single views or for fusions.

    Attributes:
        cases: Each row's collection and view.
        scores: A column for the input and for each method. It is NaN where a method failed.
        summaries: For the methods that never failed, since means over other rows would mislead.
    """

    metric: str
    fused: bool
    cases: list[tuple[str, str]]
    scores: dict[str, Floats]
    summaries: dict[str, Summary]


@dataclass(frozen=True)
class Results:
    metrics: list[str]
    rows: list[Row]

    def records(self) -> list[dict[str, Any]]:
        """The rows as flat dictionaries, for JSON or a data frame."""
        return [
            {"collection": row.collection, "view": row.view, "method": row.method}
            | {metric: row.scores.get(metric) for metric in self.metrics}
            | {"seconds": row.seconds}
            | ({} if row.error is None else {"error": row.error})
            for row in self.rows
        ]

    def comparisons(self) -> list[Comparison]:
        """A table for each metric: first those of single views, then those of fusions."""
        tables = []
        for fused in (False, True):
            if rows := [row for row in self.rows if (len(row.views) > 1) == fused]:
                tables += [_compared(rows, metric, fused) for metric in self.metrics]
        return tables


def _compared(rows: Sequence[Row], metric: str, fused: bool) -> Comparison:
    columns: dict[str, list[Row]] = {}
    for row in rows:
        columns.setdefault(row.method, []).append(row)
    cases = [(row.collection, row.view) for row in columns[INPUT]]
    scores = {
        method: np.array([row.scores.get(metric, np.nan) for row in column])
        for method, column in columns.items()
    }
    whole = {method: values for method, values in scores.items() if not np.isnan(values).any()}
    best = max(whole, key=lambda method: whole[method].mean())
    collections = [collection for collection, _ in cases]
    p_input, p_best = (_p_values(whole, rival, collections) for rival in (INPUT, best))
    summaries = {
        method: Summary(
            float(values.mean()),
            float((values - scores[INPUT]).min()),
            *outcomes(values, scores[INPUT]),
            p_input.get(method),
            p_best.get(method),
            sum(row.seconds or 0 for row in columns[method]),
        )
        for method, values in whole.items()
    }
    return Comparison(metric, fused, cases, scores, summaries)


def _p_values(scores: dict[str, Floats], rival: str, collections: list[str]) -> dict[str, float]:
    """Wilcoxon's signed-rank test of each other method against the rival, with Holm's correction.

    Views of one collection are not independent, so each collection counts once, by its mean.
    """
    from scipy.stats import wilcoxon

    names, groups = np.unique(collections, return_inverse=True)
    if len(names) < 2:
        return {}
    chances = {}
    for method, values in scores.items():
        if method != rival:
            gaps = (np.bincount(groups, values - scores[rival]) / np.bincount(groups)).round(12)
            gaps = gaps[gaps != 0]
            chances[method] = float(wilcoxon(gaps).pvalue) if len(gaps) > 1 else 1.0
    return dict(zip(chances, holm(list(chances.values())), strict=True))
