"""The tables at the head of a report."""

from dataclasses import dataclass, field

import numpy as np

from rerank.evaluation.correlation import correlate
from rerank.evaluation.significance import Difference, Test, compare, margin, outcomes
from rerank.report.study import Study

_LIKENESS = ("rbo", "jaccard@10")  # Kendall's τ takes seconds, so it waits to be asked for


@dataclass(frozen=True)
class Figure:
    """A mean, and how it compares with the baseline's."""

    value: float
    best: bool = False
    margin: float | None = None
    gain: float | None = None
    p: float | None = None


@dataclass(frozen=True)
class Row:
    """An input's figures, and how many queries it helped, left alone and hurt."""

    input: int
    figures: list[Figure]
    outcomes: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Summary:
    headings: list[str]
    rows: list[Row]
    differences: list[Difference] = field(default_factory=list)


def summarise(study: Study, test: Test | None) -> Summary:
    return _scores(study, test) if study.evaluations else _likeness(study)


def _scores(study: Study, test: Test | None) -> Summary:
    evaluations = dict(zip(study.labels, study.evaluations, strict=True))
    differences = compare(evaluations, test) if test and len(evaluations) > 1 else []
    chances = {(d.a, d.metric): d.p for d in differences if d.b == study.labels[0]}

    def figure(at: int, metric: str) -> Figure:
        column = [evaluation[metric] for evaluation in study.evaluations]
        return Figure(
            column[at],
            best=column[at] == max(column) > min(column),
            margin=margin(study.evaluations[at], metric) if test else None,
            gain=column[at] - column[0] if at else None,
            p=chances.get((study.labels[at], metric)),
        )

    rows = [
        Row(
            at,
            [figure(at, metric) for metric in study.metrics],
            outcomes(study.values[0, at], study.values[0, 0]) if at else None,
        )
        for at in range(len(evaluations))
    ]
    return Summary(study.metrics, rows, differences)


def _likeness(study: Study) -> Summary:
    headings, rows = [], []
    for at, ranking in enumerate(study.rankings[1:], 1):
        found = correlate(study.rankings[0], ranking, study.asked_metrics or _LIKENESS)
        found = {"overlap": float(np.mean(study.values[0, at]))} | found
        headings = list(found)
        rows.append(Row(at, [Figure(value) for value in found.values()]))
    return Summary(headings, rows)
