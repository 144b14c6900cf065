"""Reciprocal kNN graphs."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Count, Share
from rerank.toolbox import Array, Items, by_rows, pooled
from rerank.toolbox.graphs import (
    Graph,
    extend,
    localised,
    neighbour_graph,
    reduce_neighbourhoods,
    sample,
    sampled_product,
    split_product,
    tallies,
)


def _authority(ranks: Items) -> Array:
    """For each size s, the share of all possible links that exist within a query's top s."""
    places = np.arange(ranks.shape[1], dtype=np.int32)
    links = tallies(np.maximum(ranks, np.maximum.outer(places, places)), len(places))
    return np.asarray(np.cumsum(links, axis=1) / (places + 1) ** 2 * (places > 0))


def _backing(ranking: Ranking, k: int) -> tuple[Graph, float]:
    """For each top item, the squared authority of the sizes that hold it; and its mean."""
    authority = reduce_neighbourhoods(ranking.items[:, :k], _authority)
    tails = np.cumsum(authority[:, ::-1] ** 2, axis=1)[:, ::-1]
    return neighbour_graph(ranking, tails), float(authority.mean())


def _distance(backed: Array, ranks: Array, reverse: Array, depth: int) -> Array:
    """Backed pairs come before all others. Ranks count from 1 here."""
    return np.where(backed > 0, np.maximum(ranks, reverse) / (depth * (1 + backed)), ranks)


def _round(ranking: Ranking, backing: Graph) -> Ranking:
    backed, others = split_product(backing.T, backing, ranking.items, "minimum")
    ranks = np.arange(1, ranking.depth + 1, dtype=np.float32)

    def score(backed: Array, reverse: Items) -> Array:
        return -_distance(backed, ranks, ranks.take(reverse, mode="clip"), ranking.depth)

    others.data = -1 / (1 + others.data)  # beyond a list, the worse rank is the depth
    return extend(ranking, by_rows(score, backed, ranking.reverse_ranks()), others)


def _until_settled(ranking: Ranking, k: int, epsilon: float, before: float) -> Ranking:
    while True:
        backing, authority = _backing(ranking, k)
        ranking = _round(ranking, backing)
        if authority - before <= epsilon:
            return ranking
        before, k = authority, k + 1


@reranker(needs="collection")
@localised
def reciprocal_graph(ranking: Ranking, *, k: Count = 15, epsilon: Share = 0.0125) -> Ranking:
    """Trust the lists whose top items list each other, and bring together what they hold.

    UDLF's ReckNNGraph: Pedronette, Penatti and Torres, Image and Vision Computing 2014. The
    authority of a top s, for s from 2 to k, is the share of the s² pairs in it whose second item is
    in the first one's top s. B sums the squared authority of every top that holds both of a pair.
    Their distance is the worse of their ranks, from 1, over depth × (1 + B); or the rank if B is 0.

    Args:
        k: The largest neighbourhood in the first round. It grows by one each round.
        epsilon: Rounds end when the mean authority gains no more than this.
    """
    return _until_settled(ranking, k, epsilon, 0)


@fuser(name="reciprocal-graph", needs=("collection", "equal depths"))
@localised
def fuse_reciprocal_graph(
    rankings: Sequence[Ranking], *, k: Count = 15, epsilon: Share = 0.0125
) -> Ranking:
    """Multiply the inputs' distances after one round each, then go on with the rounds.

    The union is sorted by the product of the first round's distances, in which an absent item has
    the last rank. Ties follow the lists that this round gives. The union is cut to their depth, and
    goes through the re-ranker from k + 1, which must first gain on the inputs' mean authority.
    """
    depth = rankings[0].depth
    backings, authorities = zip(*(_backing(ranking, k) for ranking in rankings), strict=True)
    union = pooled(list(map(_round, rankings, backings)))
    score = np.zeros(union.items.shape)
    for ranking, backing in zip(rankings, backings, strict=True):
        lead = neighbour_graph(ranking, depth - 1 - np.arange(depth))
        ranks, reverse = (depth - sample(graph, union.items) for graph in (lead, lead.T))
        backed = sampled_product(backing.T, backing, union.items, "minimum")
        score -= np.log(_distance(backed, ranks, reverse, depth))
    fused = union.reorder(score.astype(np.float32)).cut(depth)
    return _until_settled(fused, k + 1, epsilon, float(np.mean(authorities)))
