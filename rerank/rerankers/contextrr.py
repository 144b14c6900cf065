"""Contextual re-ranking."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Count
from rerank.rerankers.context_images import context_votes
from rerank.toolbox import PADDING, Array, by_mean_rank, followed_by, starting_distances
from rerank.toolbox.graphs import (
    localised,
    neighbour_graph,
    rescore,
    reverse_values,
    strongest,
    summed,
)

_HEAD = 400  # votes move a few hundred items of a list at most
_REMEMBERED = 100


def _closeness(ranking: Ranking, distances: Array) -> Array:
    """1 − distance, on a scale at whose end the items beyond a list stand."""
    farthest = distances.max(where=ranking.items != PADDING, initial=1e-30)
    return np.asarray(1 - distances * np.float32(ranking.depth / (ranking.depth + 1) / farthest))


def _rounds(
    ranking: Ranking,
    closeness: Array,
    voters: list[tuple[Ranking, Array]],
    k: int,
    side: int,
    t: int,
) -> Ranking:
    if ranking.depth < 2:
        return ranking
    closeness = np.maximum(closeness, reverse_values(ranking.items, closeness))
    whole, closeness = ranking.carry(closeness)
    head, closeness = whole.cut(_HEAD), closeness[:, :_REMEMBERED]
    for _ in range(t):
        votes = summed(
            [
                strongest(context_votes(voter, neighbour_graph(voter, near), k, side), _HEAD)
                for voter, near in voters
            ]
        )
        votes.data /= 1 + votes.data
        graph = votes.maximum(neighbour_graph(head, closeness / 2))
        head, scores = rescore(head, strongest(graph.maximum(graph.T), _HEAD)).unscored()
        closeness = scores[:, :_REMEMBERED].clip(0)
        closeness[:, 0] = 1
        voters = [(head, closeness)]
    return followed_by(head, whole)


@reranker(needs="collection")
@localised
def contextrr(
    ranking: Ranking, *, k: Count = 7, side: Count = 25, t: Count = 5, distances: bool = False
) -> Ranking:
    """Picture the distances between two neighbours' lists, and let the dark pixels vote.

    Pedronette and Torres, CIARP 2010. Closeness starts as 1 − rank × c, where c makes the last rank
    1 / (depth + 1). Each picture is thresholded and smoothed, and the pixels that stay near vote
    for their items. A pair's new closeness is votes / (1 + votes) or half its old one, whichever
    is more, in the better of its two directions.

    MAP is up to 0.04 above UDLF's, since only each item's 100 nearest distances are remembered.

    Args:
        k: How many neighbours' lists are pictured with each query's.
        side: How many items of each list a picture holds.
        t: The number of rounds.
        distances: Whether to start from the input's distances, if it has any, and not its ranks.
    """
    closeness = _closeness(ranking, starting_distances(ranking, distances))
    return _rounds(ranking, closeness, [(ranking, closeness[:, :1000])], k, max(2, side), t)


@fuser(name="contextrr", needs=("collection", "equal depths"))
@localised
def fuse_contextrr(
    rankings: Sequence[Ranking],
    *,
    k: Count = 7,
    side: Count = 25,
    t: Count = 5,
    distances: bool = False,
) -> Ranking:
    """All inputs vote in the first round of ContextRR.

    Each votes with its own lists and distances, and the votes are summed. The lists that they
    reorder are the union, sorted by the geometric mean of 1 + rank; that mean, less 1, takes the
    place of the rank in the old closeness. Later rounds are the re-ranker's.

    MAP is up to 0.04 above UDLF's: as in the re-ranker, and because pairs without votes follow the
    mean of all inputs, and not the last one alone.
    """
    voters = [(r, _closeness(r, starting_distances(r, distances))[:, :1000]) for r in rankings]
    fused, start = by_mean_rank(rankings, distances)
    return _rounds(fused, _closeness(fused, start), voters, k, max(2, side), t)
