"""Precision, recall and average precision."""

from rerank import Count, Judged, metric
from rerank.toolbox import Floats, ratio


@metric(name="p")
def precision(judged: Judged, *, k: Count) -> Floats:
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
def average_precision(judged: Judged, *, k: Count | None = None) -> Floats:
    """Mean average precision: the precision at each relevant item, or 0 if it is not found.

    Args:
        k: The cut-off, as in map@20. With classes, at most k items are then expected.
    """
    return ratio(judged.sum_over_hits(lambda rank, nth: nth / rank, k), judged.expected(k))
