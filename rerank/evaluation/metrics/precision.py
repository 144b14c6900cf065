"""Precision, recall and average precision."""

from typing import Literal

import numpy as np

from rerank.data.judged import Judged
from rerank.registry import metric
from rerank.registry.parameters import Count, Share
from rerank.toolbox import Floats, ratio


@metric
def p(judged: Judged, *, k: Count) -> Floats:
    """Precision: the share of the top k places that hold a relevant item.

    Args:
        k: The cut-off, as in p@20.
    """
    shares: Floats = judged.hits[:, :k].sum(axis=1) / k
    return shares


@metric(by_class=True)
def recall(judged: Judged, *, k: Count | None = None) -> Floats:
    """Recall: the share of the relevant items that are in the top k.

    Args:
        k: The cut-off, as in recall@20. Without one, the whole list counts.
    """
    return ratio(judged.hits[:, :k].sum(axis=1), judged.relevant)


@metric(name="map")
def average_precision(
    judged: Judged, *, k: Count | None = None, divisor: Literal["expected", "found"] = "expected"
) -> Floats:
    """Mean average precision: the precision at each relevant item, or 0 if it is not found.

    Args:
        k: The cut-off, as in map@20. With classes or answers, at most k items are then expected.
        divisor: The relevant items that are expected or, as in the hashing papers, those found.
    """
    total = judged.sum_over_hits(lambda rank, nth: nth / rank, k)
    return ratio(total, judged.expected(k) if divisor == "expected" else hits(judged, k=k))


@metric
def hits(judged: Judged, *, k: Count | None = None) -> Floats:
    """The number of relevant items in the top k.

    Args:
        k: The cut-off. Without one, the whole list counts.
    """
    return np.asarray(judged.hits[:, :k].sum(axis=1), float)


@metric
def precision(judged: Judged, *, k: Count | None = None) -> Floats:
    """The same as p@k; without a cut-off, the share of the whole list that is relevant.

    Args:
        k: The cut-off. Without one, the whole list counts.
    """
    return ratio(hits(judged), judged.lengths) if k is None else p(judged, k=k)


@metric
def f1(judged: Judged, *, k: Count | None = None) -> Floats:
    """The harmonic mean of precision and recall.

    Args:
        k: The cut-off. Without one, the whole list counts.
    """
    return ratio(2 * hits(judged, k=k), (judged.lengths if k is None else k) + judged.relevant)


def _recall_within(judged: Judged, multiple: int) -> Floats:
    within = np.arange(judged.hits.shape[1]) < multiple * judged.relevant[:, None]
    return ratio((judged.hits & within).sum(axis=1), judged.relevant)


@metric
def r_precision(judged: Judged) -> Floats:
    """Precision at R, the number of relevant items."""
    return _recall_within(judged, 1)


@metric
def bulls_eye(judged: Judged) -> Floats:
    """The bull's-eye score of MPEG-7: recall within twice the number of relevant items."""
    return _recall_within(judged, 2)


@metric
def ns(judged: Judged) -> Floats:
    """The N-S score of UKBench: the number of relevant items in the top 4."""
    return hits(judged, k=4)


@metric
def iprec(judged: Judged, *, recall: Share) -> Floats:
    """Interpolated precision: the highest precision from the point where some recall is reached.

    Args:
        recall: That recall, as in iprec:recall=0.5. As in trec_eval, it is rounded to whole items.
    """
    found = np.cumsum(judged.hits, axis=1)
    reached = found >= np.floor(recall * judged.relevant + 0.5)[:, None]
    return np.asarray((found / np.arange(1, found.shape[1] + 1) * reached).max(axis=1, initial=0))
