"""A re-ranker in one file. Try it:

rerank refine examples/ink.txt --plugins plugins -m rank-sum --classes examples/classes.txt
"""

import numpy as np

from rerank import Ranking, Share, reranker


@reranker(needs="collection")
def rank_sum(ranking: Ranking, *, reverse: Share = 0.5) -> Ranking:
    """Blend each item's rank with the rank that it gives the query in return.

    Args:
        reverse: The share of the reverse rank.
    """
    returned = np.minimum(ranking.reverse_ranks(), ranking.depth)
    return ranking.reorder(-((1 - reverse) * np.arange(ranking.depth) + reverse * returned))
