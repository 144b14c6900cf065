"""Metrics that add up graded gains, discounted by rank."""

from collections.abc import Callable

import numpy as np

from rerank import Count, Decay, Judged, metric
from rerank.toolbox import Array, Floats, ratio


def _discounted(gains: Array) -> Floats:
    total: Floats = (gains / np.log2(np.arange(gains.shape[1]) + 2)).sum(axis=1)
    return total


def _linear(grades: Array) -> Array:
    return np.asarray(grades.clip(min=0))


def _exponential(grades: Array) -> Array:
    return np.asarray(2.0 ** grades.clip(min=0) - 1)


def _against_perfect(judged: Judged, k: int | None, gain: Callable[[Array], Array]) -> Floats:
    if judged.best_grades is None:
        count = judged.relevant if k is None else np.minimum(judged.relevant, k)
        best = np.append(0, np.cumsum(1 / np.log2(np.arange(count.max()) + 2)))[count]
    else:
        best = _discounted(gain(judged.best_grades[:, :k]))
    return ratio(_discounted(gain(judged.grades[:, :k])), best)


@metric
def ndcg(judged: Judged, *, k: Count | None = None) -> Floats:
    """Normalised discounted cumulative gain: grade / log2(rank + 1), against a perfect list.

    Järvelin and Kekäläinen, TOIS 2002, with trec_eval's discount.

    Args:
        k: The cut-off, as in ndcg@10. Without one, the whole list counts.
    """
    return _against_perfect(judged, k, _linear)


@metric
def ndcg_burges(judged: Judged, *, k: Count | None = None) -> Floats:
    """NDCG with the gain 2^grade − 1. Burges et al., ICML 2005.

    Args:
        k: The cut-off. Without one, the whole list counts.
    """
    return _against_perfect(judged, k, _exponential)


@metric
def dcg(judged: Judged, *, k: Count | None = None) -> Floats:
    """Discounted cumulative gain: the sum of grade / log2(rank + 1).

    Args:
        k: The cut-off. Without one, the whole list counts.
    """
    return _discounted(_linear(judged.grades[:, :k]))


@metric
def dcg_burges(judged: Judged, *, k: Count | None = None) -> Floats:
    """DCG with the gain 2^grade − 1.

    Args:
        k: The cut-off. Without one, the whole list counts.
    """
    return _discounted(_exponential(judged.grades[:, :k]))


@metric
def rbp(judged: Judged, *, p: Decay = 0.9) -> Floats:
    """Rank-biased precision: (1 − p) times the sum of gain × p^rank, with ranks from 0.

    Moffat and Zobel, TOIS 2008. As in trec_eval, a gain is a share of the query's highest grade.

    Args:
        p: The chance that a reader goes on to the next item.
    """
    total = (1 - p) * (_linear(judged.grades) * p ** np.arange(judged.grades.shape[1])).sum(axis=1)
    return np.asarray(
        total / (1 if judged.best_grades is None else judged.best_grades.max(axis=1, initial=1))
    )
