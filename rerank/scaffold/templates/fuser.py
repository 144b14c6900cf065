"""A fuser for rerank: a function from several Rankings, already lined up, to one."""

from collections.abc import Sequence

from rerank import Positive, Ranking, Weights, fuser
from rerank.toolbox import Array, Votes, combine


@fuser(per_query=True)
def my_method(
    rankings: Sequence[Ranking], *, power: Positive = 0.5, weights: Weights = ()
) -> Ranking:
    """Sum 1 / rank^power over the lists that hold an item.

    Args:
        power: The higher it is, the more the top of a list counts.
    """

    def score(votes: Votes) -> Array:
        # A vote is one item's place in one input's list. Ranks count from 0.
        points = votes.by_rank(lambda _, rank: (rank + 1.0) ** -power)
        return votes.sum(points * votes.weights(weights))

    return combine(rankings, score)
