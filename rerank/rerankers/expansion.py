"""Query expansion and database-side augmentation, for those who have the feature vectors."""

from typing import Annotated

import numpy as np

from rerank.data.features import Features
from rerank.neighbours.search import knn
from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Between, Count
from rerank.toolbox import PADDING, Array, map_blocks, pooled, unit
from rerank.toolbox.graphs import neighbour_graph

EXHAUSTIVE = 20_000


def _searched(ranking: Ranking, items: Array, queries: Array | None) -> Ranking:
    if len(ranking) <= EXHAUSTIVE:
        found = knn(items, queries, depth=ranking.depth)
        assert found.scores is not None
        return ranking.with_items(found.items, 1 + found.scores)

    items, queries = unit(items), unit(items if queries is None else queries)
    lists = np.vstack([ranking.items, np.full_like(ranking.items[:1], PADDING)])
    best, scores = np.empty_like(ranking.items), np.empty(ranking.items.shape)

    def search(block: slice) -> None:
        near = pooled([ranking.replace(items=lists[i]) for i in ranking.items[block, :3].T])
        cosines = (items.take(near.items, axis=0) @ queries[block, :, None])[..., 0]
        near, cosines = near.replace(collection=False).carry(cosines)
        width = min(near.depth, ranking.depth)
        best[block], scores[block] = PADDING, -np.inf
        best[block, :width], scores[block, :width] = near.items[:, :width], cosines[:, :width]

    map_blocks(search, (len(ranking), ranking.depth * items.shape[1]), 1 << 20)
    return ranking.with_items(best, scores)


@reranker(needs="collection")
def alpha_qe(
    ranking: Ranking, *, features: Features, k: Count = 10, alpha: Annotated[float, Between(0)] = 3
) -> Ranking:
    """Search again with the sum of each query's top vectors, weighted by their cosine to the α.

    Radenović, Tolias and Chum, TPAMI 2019. With α = 0 it is average query expansion. Beyond 20,000
    items, the search covers only the lists of the query and of its two nearest.

    Args:
        features: The items' vectors.
        k: How many vectors are summed, the query's included.
        alpha: The higher it is, the less the farther ones count.
    """
    vectors = unit(np.asarray(features.vectors, np.result_type(features.vectors, np.float32)))
    cosines = [np.einsum("ij,ij->i", vectors, vectors[column]) for column in ranking.items[:, :k].T]
    weights = np.stack(cosines, axis=1).clip(0) ** alpha
    return _searched(ranking, vectors, neighbour_graph(ranking, weights) @ vectors)


@reranker(needs="collection")
def dba(ranking: Ranking, *, features: Features, k: Count = 10) -> Ranking:
    """Database-side augmentation: replace every vector by a sum of its top ones, and search again.

    Arandjelović and Zisserman, CVPR 2012, with the weights (k − rank) / k of Gordo et al.,
    IJCV 2017. Beyond 20,000 items it searches as `alpha-qe` does.

    Args:
        features: The items' vectors.
        k: How many vectors are summed, the item's own included.
    """
    vectors = unit(np.asarray(features.vectors, np.result_type(features.vectors, np.float32)))
    weights = 1 - np.arange(min(k, ranking.depth)) / k
    return _searched(ranking, neighbour_graph(ranking, weights) @ vectors, None)
