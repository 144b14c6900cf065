"""The Borda count."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Weights
from rerank.toolbox import Floats, Votes, combine


@fuser(per_query=True)
def borda(rankings: Sequence[Ranking], *, weights: Weights = ()) -> Ranking:
    """Borda count: of c candidates, a list gives c points to its first, c − 1 to its second, …

    The candidates that a list lacks share its remaining points evenly, as in Aslam and Montague,
    SIGIR 2001. An input with no list for a query gives no points.
    """
    weight = np.asarray(weights)

    def points(votes: Votes) -> Floats:
        share = votes.leftovers
        # Every item gets every list's share; a vote adds what its place is worth beyond that.
        top = votes.by_input((votes.pool - share) * weight)
        scores: Floats = votes.sum(top - votes.by_rank(lambda i, rank: weight[i] * rank))
        scores += (share * weight).sum(axis=1, keepdims=True)
        return scores

    return combine(rankings, points)
