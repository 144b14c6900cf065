"""Rank flow embedding."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from rerank import Count, Positive, Ranking, Share, fuser, reranker
from rerank.toolbox import PADDING, Array, Floats, by_rows, in_turn, log_weights, ranks_in
from rerank.toolbox.graphs import (
    Graph,
    best_edges,
    extend,
    localised,
    neighbour_graph,
    normalise_lengths,
    paired,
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
    """Mutual neighbours within two steps, and each item's share of the greatest confidence."""
    near = neighbour_graph(ranking, log_weights(k, ranking.depth))
    reach = summed([near, product(near, near)])
    mutual = paired(reach, reach.T, "product")
    confidence = best_edges(mutual, min(k, len(ranking)), ranking)[1].sum(axis=1)
    return mutual, confidence / confidence.max()


def _shared(ranking: Ranking, k: int) -> Array:
    mutual, _ = _embedding(ranking, k)
    return sampled_product(mutual, mutual, ranking.items)


def _by_confidence(ranking: Ranking, k: int) -> Ranking:
    mutual, confidence = _embedding(ranking, k)
    return extend(ranking, *split_product(mutual, scaled(mutual, confidence), ranking.items))


def _components(ranking: Ranking, k: int, share: float) -> tuple[Array, Graph, Graph]:
    """Each item's component or -1, the components' embeddings, and the items' in their terms."""
    mutual, confidence = _embedding(ranking, k)
    top = ranking.items[:, 1:k]
    weights = sampled_product(mutual, mutual, top) * confidence[:, None] * confidence[top]
    weights = weights.astype(np.float32)  # an edge and its reverse tie, whatever the rounding
    bar = (
        np.quantile(weights, 1 - (share or confidence.mean() / 2), method="higher")
        if top.size
        else 0
    )
    links = neighbour_graph(ranking.with_items(top), weights >= bar)
    labels = connected_components(links, directed=False)[1]
    large = np.bincount(labels) > 1
    labels = np.where(large[labels], np.cumsum(large)[labels] - 1, -1)
    members = np.flatnonzero(labels >= 0)
    shape = int(large.sum()), len(ranking)
    groups = product(
        csr_array((np.ones(len(members)), (labels[members], members)), shape=shape), mutual
    )
    return labels, groups, product(mutual, groups.T)


def _by_components(ranking: Ranking, k: int, share: float) -> Ranking:
    """Bring together the k items that stand out in each component."""
    _, groups, embeddings = _components(ranking, k, share)
    if groups.shape[0] == 0:
        return ranking
    leaders = best_edges(groups, min(k, len(ranking)), ranking)[0]
    group, place = np.nonzero(leaders != PADDING)
    rows, peers = leaders[group, place], leaders[group]
    depth, root = ranking.depth, np.sqrt(np.arange(1, leaders.shape[1] + 1))
    ranks = ranks_in(ranking.items[rows], peers).clip(max=depth + 1) + 1
    alike = sampled_product(embeddings[rows], embeddings.T, peers)
    scores = (1 + root[place, None] * root * alike) / ranks

    # Where components share a pair, the highest score counts.
    askers, offers = (
        neighbour_graph(ranking.replace(items=items), weights)
        for items, weights in ((rows[:, None], 1), (peers, scores))
    )
    return rescore(ranking, top_product(askers.T, offers, len(ranking), "largest"))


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

    Valem, Pedronette and Latecki, TIP 2023. With W holding 1 − log_k(rank), E is W + WW times its
    own transpose, entry by entry. Lists are sorted t times by EE / rank, then by E diag(e) E, where
    e is each item's confidence, and last by the connected components of the heaviest edges.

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
        ranking = ranking.reorder(_shared(ranking, k) / ranks)
    ranking = _by_confidence(ranking, k)
    if perform_ccs:
        ranking = ranking.replace(scores=None)  # its scores need not be held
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
