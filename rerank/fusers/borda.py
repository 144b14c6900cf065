"""The Borda count."""

from collections.abc import Sequence

import numpy as np

from rerank import Ranking, Weights, fuser
from rerank.toolbox import Floats, Votes, combine


@fuser(per_query=True)
def borda(rankings: Sequence[Ranking], *, weights: Weights = ()) -> Ranking:
    """Borda count: of c candidates, a list gives c points to its first, c − 1 to its second, …

    The candidates that a list lacks share its remaining points evenly, as in Aslam and Montague,
    SIGIR 2001. An input with no list for a query gives no points.

    Args:
        weights: How much each input counts.
    """
    weight = np.asarray(weights)

    def points(votes: Votes) -> Floats:
        share = np.where(votes.lengths > 0, (votes.pool[:, None] - votes.lengths + 1) / 2, 0)
        # Everyone gets every list's share; a vote adds what its place is worth beyond that.
        first_place = (votes.pool[:, None] - share) * weight
        gain = first_place[votes.query, votes.input] - votes.by_rank(lambda i, r: weight[i] * r)
        scores: Floats = votes.sum(gain) + np.repeat((share * weight).sum(axis=1), votes.pool)
        return scores

    return combine(rankings, points)
