"""The curves of a report, over all its queries, and where their points and ticks go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rerank.data.judged import Judged
from rerank.evaluation.judge import Judge
from rerank.evaluation.scorer import lists_in
from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import pad_rows, take_rows
from rerank.kernels.types import Array, Floats
from rerank.ranking import Ranking
from rerank.report.study import Study
from rerank.toolbox import ratio

RECALLS = np.arange(21) / 20
_DEEPEST = 100


class Line(NamedTuple):
    input: int
    x: Array
    y: Array


class Curves(NamedTuple):
    """One input's mean precision at each of RECALLS, and its precision and recall at each rank."""

    interpolated: Floats
    precision: Floats
    recall: Floats
    most_relevant: int


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x_label: str
    lines: Sequence[Line]

    def ticks(self, axis: str) -> list[tuple[float, str]]:
        """Round values that span an axis: how far along each lies, from 0 to 1, and its label."""
        values = self._marks(axis)
        return [(at / (len(values) - 1), f"{value:g}") for at, value in enumerate(values)]

    def points(self, line: Line, width: int, height: int) -> str:
        x = np.interp(line.x, self._marks("x")[[0, -1]], [0, width])
        y = np.interp(line.y, self._marks("y")[[0, -1]], [height, 0])
        return " ".join(f"{left:.1f},{top:.1f}" for left, top in zip(x, y, strict=True))

    def _marks(self, axis: str) -> Floats:
        values = np.concatenate([[0], *(getattr(line, axis) for line in self.lines)]).round(9)
        span = np.ptp(values) or 1
        steps = 10 ** np.floor(np.log10(span / 5)) * np.array([1, 2, 5, 10])
        step = steps[np.searchsorted(steps * 5.5, span)]
        low, high = np.floor(values.min() / step + 1e-9), np.ceil(values.max() / step - 1e-9)
        return np.asarray(np.arange(low, max(high, low + 1) + 1) * step + 0.0)


def charts(study: Study) -> list[Chart]:
    ranks, baseline = np.arange(1, study.top + 1), study.labels[0]
    others = range(1, len(study.labels))
    if study.judges:
        gains = study.values[0] - study.values[0, 0]
        caption = f"In {study.metrics[0]} over {baseline}, from most helped to most hurt"
        spread = [_spread("Gain by query", caption, gains, falling=True)] if others else []
        return [*_quality(study), *spread]
    if not others:
        return []
    lines = [Line(at, ranks, study.overlap_by_rank[at]) for at in others]
    return [
        Chart("Overlap by rank", f"Share of the top k that {baseline} has there too", "k", lines),
        _spread("Overlap by query", "From most changed to least", study.values[0], falling=False),
    ]


def _quality(study: Study) -> list[Chart]:
    found = [
        curves(judge, ranking) for judge, ranking in zip(study.judges, study.given, strict=True)
    ]

    def chart(title: str, caption: str, x: str, y: str) -> Chart:
        lines = []
        for at, own in enumerate(found):
            axes = own._asdict() | {"k": np.arange(len(own.recall)) + 1, "level": RECALLS}
            lines.append(Line(at, axes[x], axes[y]))
        return Chart(title, caption, "k" if x == "k" else "recall", lines)

    # With one relevant item, interpolated precision is the same at every recall.
    if max(own.most_relevant for own in found) <= 1:
        return [
            chart("Precision and recall", "Precision at each cut-off", "recall", "precision"),
            chart("Recall by rank", "Share of queries answered in the top k", "k", "recall"),
        ]
    return [
        chart("Precision and recall", "Interpolated precision", "level", "interpolated"),
        chart("Precision by rank", "Share of hits in the top k", "k", "precision"),
    ]


def _spread(title: str, caption: str, values: Floats, *, falling: bool) -> Chart:
    """The quantiles of each input's values, except the baseline's."""
    shares, lines = np.linspace(0, 1, 201), []
    for at, own in enumerate(values[1:], 1):
        if len(known := own[np.isfinite(own)]):
            found = np.quantile(known, 1 - shares if falling else shares, method="nearest")
            lines.append(Line(at, 100 * shares, found))
    return Chart(title, caption, "% of queries", lines)


def curves(judge: Judge, ranking: Ranking) -> Curves:
    queries = np.arange(len(judge.queries))

    def sums(block: slice) -> tuple[Array, Array, Array, int]:
        judged = judge.judged(queries[block], lists_in(ranking, judge.rows[block]))
        found = np.cumsum(judged.hits[:, :_DEEPEST], axis=1)
        recall = ratio(np.ones(len(found)), judged.relevant)[:, None] * found
        most = int(judged.relevant.max())
        return _interpolated(judged).sum(axis=0), found.sum(axis=0), recall.sum(axis=0), most

    *totals, most = zip(*map_blocks(sums, (len(queries), ranking.depth), 1 << 18), strict=True)
    interpolated, found, recall = (np.sum(part, axis=0) / len(judge.queries) for part in totals)
    return Curves(interpolated, found / np.arange(1, len(found) + 1), recall, max(most))


def _interpolated(judged: Judged) -> Floats:
    """The metric `iprec` at all of RECALLS, in one pass over the hits."""
    ranks = pad_rows(np.nonzero(judged.hits)[1] + 1.0, judged.hits.sum(axis=1), np.inf)
    precision = np.pad(np.arange(1, ranks.shape[1] + 1) / ranks, [(0, 0), (1, 1)])
    best = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    needed = np.floor(RECALLS * judged.relevant[:, None] + 0.5).astype(int)
    return take_rows(best, needed.clip(max=best.shape[1] - 1))
