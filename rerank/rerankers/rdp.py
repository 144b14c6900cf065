"""The regularised diffusion process."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count, Positive
from rerank.toolbox.graphs import (
    identity,
    localised,
    neighbour_graph,
    normalise_symmetric,
    rescore,
    strongest,
    top_product,
)

_WIDEST = 400


@reranker(needs="collection")
@localised
def rdp(ranking: Ranking, *, k: Count = 15, mu: Positive = 0.18, t: Count = 20) -> Ranking:
    """Diffuse over pairs of items: two are alike if their neighbours are.

    Bai, Bai, Tian and Latecki, AAAI 2017. A ← α SAS + (1 − α) I, where α = 1 / (1 + μ) and S is the
    normalised top-k graph, here weighted by exp(−3 rank / k). Rows keep their 400 largest entries.

    Args:
        k: The size of a neighbourhood, the query included.
        mu: How strongly each item is held to itself.
        t: The number of steps.
    """
    near = neighbour_graph(ranking, np.exp(-3 * np.arange(min(k, ranking.depth)) / k))
    step, alpha = strongest(normalise_symmetric(near + near.T), 10 * k), 1 / (1 + mu)
    # A is a polynomial in S, so SAS equals ASS, and each row can be worked out alone.
    affinity = start = identity(ranking)
    for _ in range(t):
        walked = top_product(top_product(affinity, step, _WIDEST), alpha * step, _WIDEST)
        affinity = walked + (1 - alpha) * start
    return rescore(ranking, affinity)
