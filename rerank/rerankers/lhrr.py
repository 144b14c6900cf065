"""Log-based hypergraph of ranking references."""

from collections.abc import Sequence

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Count
from rerank.toolbox import Array, Floats, log_weights, pooled
from rerank.toolbox.graphs import (
    best_edges,
    extend,
    identity,
    localised,
    mutual_ranks,
    neighbour_graph,
    product,
    sample,
    sampled_product,
    scaled,
    split_product,
    summed,
)


def _round(ranking: Ranking, k: int) -> tuple[Ranking, Floats]:
    """The new lists, and how much each item's hyperedge is trusted."""
    near = neighbour_graph(ranking, log_weights(k, ranking.depth))
    hyperedges = product(near, near) + identity(ranking)
    members, degrees = best_edges(hyperedges, 4 * min(k, ranking.depth), ranking)
    edges, trust = neighbour_graph(ranking.with_items(members), degrees), degrees[:, :k].sum(axis=1)
    holders = edges.T.tocsr()
    score, others = split_product(holders, scaled(edges, trust), ranking.items)
    score += 1
    score *= sampled_product(edges, holders, ranking.items)
    score *= sampled_product(holders, holders, ranking.items)
    others.data += 1
    return extend(ranking, score, others), trust


def _rounds(ranking: Ranking, k: int, t: int, prior: Array | int = 0) -> tuple[Ranking, Floats]:
    ranking = ranking.reorder(prior - mutual_ranks(ranking))
    for _ in range(t):
        ranking = ranking.replace(scores=None)  # the last round's scores need not be held
        ranking, trust = _round(ranking, k)
    return ranking, trust


@reranker(needs="collection")
@localised
def lhrr(ranking: Ranking, *, k: Count = 18, t: Count = 2) -> Ranking:
    """Items are alike if they belong to the same hyperedges: neighbours and their neighbours.

    Pedronette, Valem, Almeida and Torres, TIP 2019. With W holding 1 − log_k(rank), H = WW + I, and
    c the sum of each row's k largest, lists are sorted by rank + reverse rank, then t times by
    (1 + Hᵀ diag(c) H) ∘ HHᵀ ∘ (HH)ᵀ.

    MAP is up to 0.12 above UDLF's: a hyperedge keeps only its 4k strongest members, and items from
    beyond a list enter exactly where their score puts them, and only with a positive one.

    Args:
        k: The size of a neighbourhood, the query included.
        t: The number of rounds.
    """
    return _rounds(ranking, k, t)[0]


@fuser(name="lhrr", needs=("collection", "equal depths"))
@localised
def fuse_lhrr(rankings: Sequence[Ranking], *, k: Count = 18, t: Count = 2) -> Ranking:
    """Run LHRR on each input, sum the ranks weighted by each list's trust, and run one more round.

    V is the sum of (1 + c) log(depth + 2) / log(rank + 2) over the results, with ranks from 0 and
    the query's c from the last round. The union is sorted by V and cut to the inputs' depth, and
    then sorted by V − rank − reverse rank before the round.

    MAP is above UDLF's for the reasons that the re-ranker gives.
    """
    depth = rankings[0].depth
    discount = np.log(depth + 2) / np.log(np.arange(depth) + 2)
    runs = [_rounds(ranking, k, t) for ranking in rankings]
    votes = summed([neighbour_graph(run, (1 + trust[:, None]) * discount) for run, trust in runs])
    union = pooled([run for run, _ in runs])
    fused = union.reorder(sample(votes, union.items)).cut(depth)
    return _rounds(fused, k, 1, sample(votes, fused.items))[0]
