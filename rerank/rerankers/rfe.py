"""Rank flow embedding."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Count, Positive, Share
from rerank.toolbox import PADDING, Array, Floats, by_rows, in_turn, log_weights, ranks_in
from rerank.toolbox.graphs import (
    Graph,
    best_edges,
    extend,
    localised,
    neighbour_graph,
    normalise_lengths,
    product,
    rescore,
    sample,
    sampled_product,
    scaled,
    split_product,
    summed,
    top_product,
)


def _log_agreement(ranking: Ranking, k: int, pa: float) -> Floats:
    """The logarithm of σ(rank)² σ(reverse rank), for a sigmoid that falls around k/2."""
    sigmoid = -np.logaddexp(0, pa * (np.arange(1, ranking.depth + 3) - k // 2))
    sigmoid[0] = 0
    own = 2 * sigmoid[: ranking.depth]
    return by_rows(lambda back: sigmoid.take(back, mode="clip") + own, ranking.reverse_ranks())


def _embedding(ranking: Ranking, k: int) -> tuple[Graph, Floats]:
    """E, which joins mutual neighbours within two steps, and each item's confidence e."""
    near = neighbour_graph(ranking, log_weights(k, ranking.depth))
    reach = near + product(near, near)
    mutual = reach * reach.T
    confidence = best_edges(mutual, min(k, len(ranking)), ranking)[1].sum(axis=1)
    return mutual, confidence / confidence.max()


def _components(ranking: Ranking, k: int, share: float) -> tuple[Array, Graph, Graph]:
    """Each item's component, or -1 if it is alone; G, components × items; and F = EGᵀ."""
    mutual, confidence = _embedding(ranking, k)
    top = ranking.items[:, 1:k]
    weights = sampled_product(mutual, mutual, top) * confidence[:, None] * confidence[top]
    weights = weights.astype(np.float32)  # an edge and its reverse tie, whatever the rounding
    share = share or confidence.mean() / 2
    bar = np.quantile(weights, 1 - share, method="higher") if top.size else 0
    links = neighbour_graph(ranking.with_items(top), weights >= bar)

    _, labels = connected_components(links, directed=False)
    large = np.bincount(labels) > 1
    members = neighbour_graph(Ranking(labels[:, None], collection=False)).T.tocsr()[large]
    groups = product(members, mutual)
    numbers = np.where(large, np.cumsum(large) - 1, -1)
    return numbers[labels], groups, product(mutual, groups.T)


def _by_components(ranking: Ranking, k: int, share: float) -> Ranking:
    """Bring together each component's leaders: the k items that stand out in its row of G."""
    _, groups, embeddings = _components(ranking, k, share)
    if groups.shape[0] == 0:
        return ranking
    leaders, _ = best_edges(groups, min(k, len(ranking)), ranking)
    # A row for each leader of each component, with its scores for that component's leaders.
    group, place = np.nonzero(leaders != PADDING)
    leader, peers = leaders[group, place], leaders[group]
    roots = np.sqrt(np.arange(1, leaders.shape[1] + 1))
    ranks = ranks_in(ranking.items[leader], peers).clip(max=ranking.depth + 1) + 1
    alike = sampled_product(embeddings[leader], embeddings.T, peers)
    scores = (1 + roots[place, None] * roots * alike) / ranks

    owners = neighbour_graph(ranking.replace(items=leader[:, None]))
    offers = neighbour_graph(ranking.replace(items=peers), scores)
    return rescore(ranking, top_product(owners.T, offers, len(ranking), "largest"))


@reranker(needs="collection")
@localised
def rfe(
    ranking: Ranking,
    *,
    k: Count = 20,
    t: Count = 2,
    pa: Positive = 0.1,
    th_cc: Share = 0,
    perform_ccs: bool = True,
    rerank_by_emb: bool = False,
    export: bool = False,
) -> Ranking:
    """Embed each item by its mutual neighbours, re-rank, and gather the most confident components.

    Valem, Pedronette and Latecki, TIP 2023. Ranks count from 1. Lists are first sorted by
    σ(rank)² σ(reverse rank), where σ(r) = 1 / (1 + exp(pa (r − ⌊k/2⌋))) and σ(1) = 1. With W
    holding 1 − log_k(rank), E is W + WW times its own transpose, entry by entry. An item's
    confidence e is the sum of its k largest in E, as a share of the greatest. Lists are sorted t
    times by EE / rank, and then by E diag(e) E.

    Last, the links from each item i to the others j of its top k weigh e_i (EE)_ij e_j, and the
    heaviest form components. G sums the rows of E in each, and F = EGᵀ. The items at places a and b
    among the k largest of a row of G score (1 + √(ab) FFᵀ) / rank; a pair's highest score counts.

    Args:
        k: The size of a neighbourhood, the query included.
        t: The number of rounds.
        pa: How steeply the first step's sigmoid falls with rank.
        th_cc: The share of edges that form components; 0 is half the mean confidence.
        perform_ccs: Whether to use the components.
        rerank_by_emb: Whether to sort once more, by the cosine between the final embeddings.
        export: Whether to return the by-products `embeddings` and `components` (-1 if alone).
    """
    ranks = np.arange(1, ranking.depth + 1, dtype=np.float32)
    ranking = ranking.reorder(_log_agreement(ranking, k, pa))
    for _ in range(t):
        mutual, _ = _embedding(ranking, k)
        ranking = ranking.reorder(sampled_product(mutual, mutual, ranking.items) / ranks)
    mutual, confidence = _embedding(ranking, k)
    ranking = extend(ranking, *split_product(mutual, scaled(mutual, confidence), ranking.items))
    if perform_ccs:
        ranking = _by_components(ranking, k, th_cc)
    if rerank_by_emb or export:
        labels, _, embeddings = _components(ranking, k, th_cc)
        if rerank_by_emb:
            unit = normalise_lengths(embeddings)
            ranking = ranking.reorder((1 + sampled_product(unit, unit.T, ranking.items)) / ranks)
        if export:
            ranking = ranking.noted(embeddings=embeddings, components=labels)
    return ranking


@fuser(name="rfe", needs=("collection", "equal depths"))
@localised
def fuse_rfe(
    rankings: Sequence[Ranking],
    *,
    k: Count = 20,
    t: Count = 2,
    pa: Positive = 0.1,
    th_cc: Share = 0,
    perform_ccs: bool = True,
    rerank_by_emb: bool = False,
    export: bool = False,
) -> Ranking:
    """Order the union by how many inputs list an item, and how mutually; then run RFE.

    The union is sorted by the sum of 1 + σ(rank)² σ(reverse rank) over the inputs that list an
    item, and cut to their depth.

    As in UDLF, the many ties far down go to the earlier input, so put the best input first.
    """
    votes = summed([neighbour_graph(r, 1 + np.exp(_log_agreement(r, k, pa))) for r in rankings])
    union = in_turn(rankings)
    fused = union.reorder(sample(votes, union.items)).cut(rankings[0].depth)
    return rfe(
        fused,
        k=k,
        t=t,
        pa=pa,
        th_cc=th_cc,
        perform_ccs=perform_ccs,
        rerank_by_emb=rerank_by_emb,
        export=export,
    )
