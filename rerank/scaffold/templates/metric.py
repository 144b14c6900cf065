"""A metric for rerank: a function from judged lists to one value for each query."""

import numpy as np

from rerank import Count, Judged, metric
from rerank.toolbox import Floats, ratio


@metric
def my_method(judged: Judged, *, k: Count = 10) -> Floats:
    """How many results are relevant before the first that is not, as a share of the most possible.

    Args:
        k: The cut-off, which follows @ in the metric's name.
    """
    # judged.hits has a row for each query and a column for each rank.
    streak = np.cumprod(judged.hits[:, :k], axis=1).sum(axis=1)
    return ratio(streak, np.minimum(judged.relevant, k))
