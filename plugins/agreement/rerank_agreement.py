"""A fuser in a package of its own."""

from collections.abc import Sequence

import numpy as np

from rerank import Count, Ranking, Weights, fuser
from rerank.toolbox import ABSENT, Array, Votes, combine, ranks_in


@fuser(per_query=True)
def agreement(rankings: Sequence[Ranking], *, k: Count = 20, weights: Weights = ()) -> Ranking:
    """Reciprocal rank fusion in which a list counts as much as the others confirm its top.

    Args:
        k: How much of the top of each list is compared.
    """
    tops = [ranking.items[:, :k] for ranking in rankings]
    # Queries × inputs: how often the items of a top occur in all tops, its own included.
    confirmed = np.column_stack(
        [sum((ranks_in(other, top) != ABSENT).sum(axis=1) for other in tops) for top in tops]
    )

    def score(votes: Votes) -> Array:
        trust = votes.by_input(confirmed[votes.rows] * np.asarray(weights))
        return votes.sum(trust * votes.by_rank(lambda _, rank: 1 / (61 + rank)))

    return combine(rankings, score)
