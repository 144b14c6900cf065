"""Re-ranking as message passing."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count
from rerank.toolbox.graphs import (
    extend,
    localised,
    neighbour_graph,
    normalise_lengths,
    split_product,
    tamed,
    top_product,
)


@reranker(needs="collection")
@localised
def gnn(ranking: Ranking, *, k1: Count = 26, k2: Count = 7, layers: Count = 2) -> Ranking:
    """Describe each item by its neighbours, pass that along the graph, and compare by cosine.

    Zhang, Jiang, Zheng, Tan, Ding and Yang, 2020. A starts as the top-k1 graph, and each layer
    makes it P(A + Aᵀ) with rows of length 1. P weighs the top k2 by 1 / rank, where the paper has
    squared cosines, so that lists suffice. Rows keep their 4 × k1 largest entries.

    Args:
        k1: How many neighbours describe an item.
        k2: How many neighbours pass their descriptions on.
        layers: How often they do.
    """
    described = neighbour_graph(ranking.cut(k1))
    passing = neighbour_graph(ranking, 1 / np.arange(1, min(k2, ranking.depth) + 1))
    for _ in range(layers):
        both_ways = tamed(described + described.T, ranking)
        described = normalise_lengths(top_product(passing, both_ways, 4 * k1))
    return extend(ranking, *split_product(described, tamed(described.T, ranking), ranking.items))
