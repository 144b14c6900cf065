"""Metrics of where the hits stand."""

from rerank.data.judged import Judged
from rerank.registry import metric
from rerank.registry.parameters import Count
from rerank.toolbox import Floats, ratio


@metric
def mrr(judged: Judged, *, k: Count | None = None) -> Floats:
    """Mean reciprocal rank: 1 / the rank of the first relevant item.

    Args:
        k: The cut-off, as in mrr@10. Without one, the whole list counts.
    """
    return judged.sum_over_hits(lambda rank, nth: (nth == 1) / rank, k)


@metric
def linear_map(judged: Judged, *, k: Count = 20) -> Floats:
    """The CS5785 contest's score: (k + 1 − i) / k for the right item at rank i.

    With several relevant items, i does not count the relevant items above, so that a perfect list
    scores as it does under map@k.

    Args:
        k: The cut-off, as in linear-map@20.
    """
    points = judged.sum_over_hits(lambda rank, nth: (k - (rank - nth)) / k, k)
    return ratio(points, judged.expected(k))


@metric
def cmc(judged: Judged, *, k: Count | None = None) -> Floats:
    """Whether any relevant item is in the top k: the cumulative match characteristic, or success.

    Args:
        k: The cut-off, as in cmc@1.
    """
    return judged.sum_over_hits(lambda rank, nth: nth == 1, k)


metric(name="success")(cmc)
metric(name="hit-rate")(cmc)
