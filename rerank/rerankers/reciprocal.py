"""The mutual-neighbour re-ordering."""

import numpy as np

from rerank import Count, Ranking, reranker
from rerank.toolbox import by_rows, map_blocks


@reranker(needs="collection")
def reciprocal(ranking: Ranking, *, k: Count = 20) -> Ranking:
    """Move up the mutual neighbours: items in the query's top k that have it in their own top k.

    Both groups keep their order. After Qin et al., "Hello neighbor", CVPR 2011.

    Args:
        k: The size of a neighbourhood, the query included.
    """
    top = ranking.replace(items=by_rows(np.asarray, ranking.items[:, :k]), scores=None)
    head, items = top.reorder(top.reverse_ranks() < k).items, np.empty_like(ranking.items)

    def join(rows: slice) -> None:
        items[rows] = ranking.items[rows]
        items[rows, :k] = head[rows]

    map_blocks(join, items.shape, 1 << 17)
    return ranking.replace(items=items, scores=None, score_kind="other")
