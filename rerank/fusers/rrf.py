"""Reciprocal rank fusion."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Between, Weights
from rerank.toolbox import combine


@fuser(per_query=True)
def rrf(
    rankings: Sequence[Ranking], *, k: Annotated[float, Between(0)] = 60, weights: Weights = ()
) -> Ranking:
    """Reciprocal rank fusion: sum 1 / (k + rank) over the lists that hold an item.

    Ranks count from 1. Cormack, Clarke and Büttcher, SIGIR 2009.

    Args:
        k: The larger it is, the less the very top of a list outweighs the rest.
    """
    weight = np.asarray(weights)
    return combine(
        rankings, lambda votes: votes.sum(votes.by_rank(lambda i, rank: weight[i] / (k + rank + 1)))
    )
