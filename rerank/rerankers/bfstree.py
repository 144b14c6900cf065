"""A breadth-first tree of ranking references."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count
from rerank.toolbox import ABSENT
from rerank.toolbox.graphs import (
    column_sums,
    localised,
    mutual_ranks,
    neighbour_graph,
    product,
    rank_biased_overlap,
    row_sums,
    sampled_product,
    scaled,
    strongest,
)

_PERSISTENCE = 0.7
_STRONGEST = 100  # the rest of a row changes MAP by under 0.002


def _by_worst_rank(ranking: Ranking) -> Ranking:
    """Sort by rank + reverse rank, then by the worst of that sum and the two new ranks."""
    ranking, score = ranking.carry(-mutual_ranks(ranking))
    back = ranking.reverse_ranks()
    back[back == ABSENT] = 0
    np.maximum(back, np.arange(ranking.depth, dtype=np.int32), out=back)
    return ranking.reorder(np.minimum(score + ranking.depth, -back, dtype=np.float32))


@reranker(needs="collection")
@localised
def bfstree(ranking: Ranking, *, k: Count = 20) -> Ranking:
    """Items are alike if they hang in the same two-level trees of neighbours.

    Pedronette, Valem and Torres, Pattern Recognition 2021. With K holding the rank-biased overlap
    of each item with its top k, and V the second level, S = KᵀK + VᵀV + KᵀV. The score is SSᵀ,
    with the columns of both normalised.

    Args:
        k: The size of a neighbourhood, the query included.
    """
    ranking = _by_worst_rank(ranking)
    items = ranking.items
    alike = rank_biased_overlap(ranking, k, _PERSISTENCE, items[:, :k])
    first = neighbour_graph(ranking, alike)
    alike[:, 0] = 0
    children = neighbour_graph(ranking, alike)
    second = product(children, children)

    both = sampled_product(first.T, first, items) + sampled_product(second.T, second, items)
    outward = neighbour_graph(ranking, both + sampled_product(first.T, second, items))
    inward = neighbour_graph(ranking, both + sampled_product(second.T, first, items))
    near, far = row_sums(first), row_sums(second)
    scale = 1 / (1 + first.T @ near + second.T @ (near + far))
    left = scaled(strongest(scaled(outward, columns=scale), _STRONGEST), columns=scale)
    score = sampled_product(left, inward, items)
    totals = column_sums(neighbour_graph(ranking, score)).astype(np.float32)
    return ranking.reorder(score / (1 + totals[items]), as_scores=True)
