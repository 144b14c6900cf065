"""The mutual-neighbour re-ordering."""

import numpy as np

from rerank import Count, Ranking, reranker


@reranker(needs="collection")
def reciprocal(ranking: Ranking, *, k: Count = 20) -> Ranking:
    """Move up the mutual neighbours: items in the query's top k that have it in their own top k.

    Both groups keep their order. After Qin et al., "Hello neighbor", CVPR 2011.

    Args:
        k: The size of a neighbourhood, the query included.
    """
    mutual = np.zeros(ranking.items.shape, bool)
    mutual[:, :k] = ranking.cut(k).reverse_ranks() < k
    return ranking.reorder(mutual)
