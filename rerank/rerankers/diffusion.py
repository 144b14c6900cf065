"""Diffusion on the mutual-neighbour graph."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count, Decay
from rerank.toolbox.graphs import diffuse, localised, mutual_graph, normalise_symmetric


@reranker(needs="collection")
@localised
def diffusion(ranking: Ranking, *, k: Count = 15, alpha: Decay = 0.9) -> Ranking:
    """Spread each query's score along the graph of mutual neighbours.

    Mutual neighbours are joined with the weight exp(−(rank + reverse rank) / k). With S that graph
    normalised, the scores are (I − αS)⁻¹ applied to the query (Zhou et al., NIPS 2004), solved
    among the items of the query's own list (Yang et al., AAAI 2019).

    Args:
        k: How many neighbours of each item may be joined to it.
        alpha: How far scores spread: near 0 to neighbours only, near 1 to all that is connected.
    """
    ranks = np.arange(min(k + 1, ranking.depth))
    mutual = normalise_symmetric(mutual_graph(ranking, np.exp(-ranks / k) * (ranks > 0)))
    return ranking.reorder(diffuse(mutual, ranking.items, alpha), as_scores=True)
