"""Expanded cross neighbourhoods."""

import numpy as np
from scipy.sparse import hstack

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count
from rerank.toolbox.graphs import (
    extend,
    identity,
    localised,
    neighbour_graph,
    product,
    split_product,
    stacked,
    tamed,
)


@reranker(needs="collection")
@localised
def ecn(ranking: Ranking, *, k: Count = 25, t: Count = 3, q: Count = 8) -> Ranking:
    """Compare each item's list with those of the other's nearest items, and of theirs.

    Sarfraz, Schumann, Eberle and Stiefelhagen, CVPR 2018, with their comparison of lists by rank.
    With B holding k − rank, and X the expanded neighbours, the score is XBBᵀ plus its transpose.

    Args:
        k: How deep lists are compared.
        t: How many nearest items make a neighbourhood.
        q: How many nearest items of each of those expand it.
    """
    ranks = np.arange(ranking.depth)
    lists = neighbour_graph(ranking, k - ranks[:k])
    first, second = (neighbour_graph(ranking, ranks[: size + 1] > 0) for size in (t, q))
    expanded = product(product(first, identity(ranking) + second), lists)
    left = hstack([expanded, lists], format="csr")
    right = stacked([tamed(lists.T, ranking), tamed(expanded.T, ranking)])
    return extend(ranking, *split_product(left, right, ranking.items))
