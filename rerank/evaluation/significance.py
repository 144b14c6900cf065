"""Comparing evaluations query by query: wins and losses, confidence intervals and tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

import numpy as np

from rerank.errors import RerankError, suggest
from rerank.evaluation.results import Evaluation
from rerank.kernels.types import Floats
from rerank.ranking.names import positions

Test = Literal["t", "randomisation", "tukey"]
_RESAMPLES = 9999


@dataclass(frozen=True)
class Difference:
    """How input `a` compares with input `b` on one metric.

    Attributes:
        wins: The queries on which a scores more; likewise `ties` and `losses`.
        difference: The mean of a less that of b.
        low: The lower end of its 95% confidence interval, for this pair alone.
        high: The upper end.
        p: The two-sided p-value, corrected for all the pairs compared on this metric.
    """

    metric: str
    a: str
    b: str
    wins: int
    ties: int
    losses: int
    difference: float
    low: float
    high: float
    p: float


def margin(evaluation: Evaluation, metric: str) -> float:
    """Half the width of the 95% confidence interval of a metric's mean, by Student's t."""
    return _margin(_spread(evaluation.per_query[metric], evaluation.weights(metric)))


def _spread(values: Floats, weights: Floats) -> Floats:
    """Values whose plain mean, and its standard error, are those of the weighted mean."""
    return np.asarray(values + (weights - 1) * (values - np.mean(weights * values)))


def describe(test: Test) -> str:
    return "Tukey's test" if test == "tukey" else f"paired {test} test, Holm-corrected"


def _margin(values: Floats) -> float:
    from scipy.special import stdtrit  # scipy.stats takes thrice as long to import

    if len(values) < 2:
        return float("nan")
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5)


def compare(evaluations: Mapping[str, Evaluation], test: Test = "t") -> list[Difference]:
    """Compare every pair of evaluations, each later one with each earlier one, on every metric.

    The paired t and randomisation tests get Holm's correction. Tukey's test has its own. Queries
    weigh what they do in the metric's mean.
    """
    if test not in get_args(Test):
        raise RerankError(f"there is no test {test!r}. {suggest(test, get_args(Test))}")
    labels, first = list(evaluations), next(iter(evaluations.values()))
    for label, evaluation in evaluations.items():
        if evaluation.convention != first.convention:
            raise RerankError(
                f"{labels[0]} and {label} were scored under different conventions: "
                f"{first.convention!r} and {evaluation.convention!r}. Score them alike; if only "
                "one's lists omit their query, give `exclude_self=True`."
            )
    rows = [positions(first.queries, evaluation.queries) for evaluation in evaluations.values()]
    if any(len(e.queries) != len(first.queries) for e in evaluations.values()) or np.min(rows) < 0:
        raise RerankError("only inputs with the same queries can be compared. Give `test=None`.")
    pairs, found = list(combinations(range(len(labels)), 2)), []
    for metric in first:
        values = [
            e.per_query[metric][own] for e, own in zip(evaluations.values(), rows, strict=True)
        ]
        weights = first.weights(metric)
        gaps = [(values[a] - values[b]).round(12) for b, a in pairs]
        chances = (
            _tukey([_spread(own, weights) for own in values], pairs)
            if test == "tukey"
            else holm([_paired(weights * gap, test) for gap in gaps])
        )
        for (b, a), gap, p in zip(pairs, gaps, chances, strict=True):
            mean, half = float(np.mean(weights * gap)), _margin(_spread(gap, weights))
            counts, interval = outcomes(values[a], values[b]), (mean - half, mean + half)
            found.append(Difference(metric, labels[a], labels[b], *counts, mean, *interval, p))
    return found


def outcomes(a: Floats, b: Floats) -> tuple[int, int, int]:
    """How often a wins, ties and loses."""
    gaps = (a - b).round(12)
    return int((gaps > 0).sum()), int((gaps == 0).sum()), int((gaps < 0).sum())


def _paired(gaps: Floats, test: Test) -> float:
    from scipy.special import stdtr

    if len(gaps) < 2 or not gaps.any():
        return 1.0
    if test == "t":
        t = abs(gaps.mean()) / gaps.std(ddof=1) * len(gaps) ** 0.5 if np.ptp(gaps) else np.inf
        return float(2 * stdtr(len(gaps) - 1, -t))
    from scipy import stats

    changed = gaps[gaps != 0]  # flipping a zero changes nothing
    if len(changed) < 2:
        return 1.0
    result = stats.permutation_test(
        (changed,),
        np.mean,
        permutation_type="samples",
        n_resamples=_RESAMPLES,
        batch=max(1, 2**21 // len(changed)),
        rng=np.random.default_rng(0),
    )
    return float(result.pvalue)


def _tukey(values: list[Floats], pairs: list[tuple[int, int]]) -> list[float]:
    from scipy import stats

    if len(values[0]) < 2 or not any(np.ptp(own) for own in values):  # no variance to test against
        return [float(len(values[a]) < 2 or values[a][0] == values[b][0]) for a, b in pairs]
    table = stats.tukey_hsd(*values).pvalue
    return [float(table[pair]) for pair in pairs]


def holm(chances: list[float]) -> list[float]:
    order = np.argsort(chances)
    corrected = np.maximum.accumulate(np.take(chances, order) * np.arange(len(order), 0, -1))
    return list(corrected.clip(max=1)[np.argsort(order)].tolist())
