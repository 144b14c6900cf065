"""Metrics that add up graded gains, discounted by rank."""

from collections.abc import Callable

import numpy as np

from rerank.data.judged import Judged
from rerank.errors import RerankError
from rerank.registry import metric
from rerank.registry.parameters import Count, Decay, Positive
from rerank.toolbox import Array, Floats, ratio

_HIGHEST_EXPONENT = 256  # means and variances of such gains are still finite


def _discounted(gains: Array) -> Floats:
    total: Floats = (gains / np.log2(np.arange(gains.shape[1]) + 2)).sum(axis=1)
    return total


def _linear(grades: Array) -> Array:
    return np.asarray(grades.clip(min=0))


def _exponential(grades: Array, top: Array | float = 0) -> Array:
    """(2^grade − 1) / 2^top, computed so that no grade up to `top` overflows."""
    grades = grades.clip(min=0).astype(np.float64)
    return np.asarray(np.exp2(grades - top) - np.exp2(-top))


def _highest(judged: Judged) -> Floats:
    """Per query: its highest grade, or 1 if that is more."""
    if judged.best_grades is None:
        return np.ones(len(judged.grades))
    return np.asarray(judged.best_grades.max(axis=1, initial=1), np.float64)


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
    top = _highest(judged)[:, None] - 1  # it cancels out, and leaves grade 1 its gain of 1
    return _against_perfect(judged, k, lambda grades: _exponential(grades, top))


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
    if (highest := _highest(judged).max()) > _HIGHEST_EXPONENT:
        raise RerankError(f"2 to the grade {highest:g} is too large. Use ndcg-burges or dcg.")
    return _discounted(_exponential(judged.grades[:, :k]))


@metric
def err(judged: Judged, *, k: Count | None = None, max_grade: Positive = 4) -> Floats:
    """Expected reciprocal rank: the mean of 1 / the rank at which a reader is satisfied.

    Chapelle, Metzler, Zhang and Grinspan, CIKM 2009. An item satisfies with the chance
    (2^grade − 1) / 2^max_grade.

    Args:
        k: The cut-off, as in err@20. Without one, the whole list counts.
        max_grade: The top of the scale of grades. TREC's gdeval has 4.
    """
    highest = 1 if judged.best_grades is None else judged.best_grades.max(initial=0)
    if highest > max_grade:
        raise RerankError(
            f"err takes grades up to {max_grade:g}, but one is {highest:g}. Give the top of your "
            f"scale, as in err:max_grade={highest:g}."
        )
    satisfied = _exponential(judged.grades[:, :k], max_grade)
    reached = np.ones(satisfied.shape)
    reached[:, 1:] = np.cumprod(1 - satisfied[:, :-1], axis=1)
    return np.asarray((reached * satisfied / np.arange(1, satisfied.shape[1] + 1)).sum(axis=1))


@metric
def rbp(judged: Judged, *, p: Decay = 0.9) -> Floats:
    """Rank-biased precision: (1 − p) times the sum of gain × p^rank, with ranks from 0.

    Moffat and Zobel, TOIS 2008. As in trec_eval, a gain is a share of the query's highest grade,
    where that is above 1.

    Args:
        p: The chance that a reader goes on to the next item.
    """
    total = (1 - p) * (_linear(judged.grades) * p ** np.arange(judged.grades.shape[1])).sum(axis=1)
    return np.asarray(total / _highest(judged))
