"""The mutual-neighbour re-ordering."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count


@reranker(needs="collection")
def reciprocal(ranking: Ranking, *, k: Count = 20) -> Ranking:
    """Move up the mutual neighbours: items in the query's top k that have it in their own top k.

    Both groups keep their order. After Qin et al., "Hello neighbor", CVPR 2011.

    Args:
        k: The size of a neighbourhood, the query included.
    """
    top = ranking.cut(k)
    head = top.reorder(top.reverse_ranks() < k)
    items = np.hstack([head.items, ranking.items[:, k:]])
    return ranking.replace(items=items, scores=None, score_kind="other")
