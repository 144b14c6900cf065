"""Discounted cumulative gain."""

import numpy as np

from rerank import Count, Judged, metric
from rerank.toolbox import Array, Floats, ratio


def _discounted(gains: Array) -> Floats:
    total: Floats = (gains / np.log2(np.arange(gains.shape[1]) + 2)).sum(axis=1)
    return total


@metric
def ndcg(judged: Judged, *, k: Count | None = None) -> Floats:
    """Normalised discounted cumulative gain: grade / log2(rank + 1), against a perfect list.

    Järvelin and Kekäläinen, TOIS 2002, with trec_eval's discount.

    Args:
        k: The cut-off, as in ndcg@10. Without one, the whole list counts.
    """
    if judged.best_grades is None:
        count = judged.relevant if k is None else np.minimum(judged.relevant, k)
        best = np.append(0, np.cumsum(1 / np.log2(np.arange(count.max()) + 2)))[count]
    else:
        best = _discounted(judged.best_grades[:, :k])
    return ratio(_discounted(judged.grades[:, :k].clip(min=0)), best)
