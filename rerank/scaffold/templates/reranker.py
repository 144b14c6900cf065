"""A re-ranker for rerank: a function from a Ranking to a better one."""

import numpy as np

from rerank import Count, Ranking, reranker
from rerank.toolbox import PADDING, ranks_in


@reranker(needs="collection")
def my_method(ranking: Ranking, *, k: Count = 8) -> Ranking:
    """Move up the items that stand high in the lists of the query's nearest items.

    Args:
        k: How many items are asked, the query included.
    """
    # ranking.items has a row for each query and a column for each rank. Row i is item i's list.
    points = np.zeros(ranking.items.shape)
    for asked in ranking.items[:, :k].T:
        ranks = ranks_in(ranking.items[asked], ranking.items)
        points += (asked != PADDING)[:, None] / (ranks + 10.0)  # short lists end in padding
    # The highest key goes first, and ties keep their order.
    return ranking.reorder(points)
