"""Marking down hubs: items that score well with every query, and so say little about any."""

import numpy as np

from rerank import Count, Positive, Ranking, RerankError, Share, reranker
from rerank.toolbox import (
    PADDING,
    Array,
    Floats,
    best_per_item,
    by_rows,
    finite_scores,
    map_blocks,
    temperature_unit,
)


def _judges(ranking: Ranking, bank: Ranking | None) -> Ranking:
    """The lists from which hubs are told."""
    if bank is not None and (
        bank.scores is None or (bank.score_kind == "distance") != (ranking.score_kind == "distance")
    ):
        raise RerankError("the bank needs scores of the same kind as the input's.")
    return ranking if bank is None else bank


def _marked_down(
    ranking: Ranking, factor: float, by_item: Floats, by_query: Floats | float = 0
) -> Ranking:
    def corrected(scores: Floats, items: Array, own: Floats) -> Floats:
        return factor * scores - own[:, None] - by_item.take(items)

    own = np.broadcast_to(by_query, len(ranking))
    return ranking.reorder(
        by_rows(corrected, finite_scores(ranking), ranking.items, own), as_scores=True
    )


@reranker(needs="scores")
def nnn(
    ranking: Ranking, *, k: Count = 4, share: Share = 0.75, bank: Ranking | None = None
) -> Ranking:
    """Nearest-neighbour normalisation: subtract part of each item's mean best score.

    Chowdhury et al., EMNLP 2024. With a bank, each query is treated alone.

    Args:
        k: How many of an item's best queries count.
        share: How much of their mean score is subtracted.
        bank: Other queries' lists over the same items, to use instead of the input's own.
    """
    bias = best_per_item(_judges(ranking, bank), k)
    return _marked_down(ranking, 1, share * bias)


@reranker(needs="scores")
def csls(ranking: Ranking, *, k: Count = 10) -> Ranking:
    """Cross-domain similarity local scaling: twice the score, less both sides' mean best scores.

    Conneau et al., ICLR 2018.

    Args:
        k: How many best matches of the query, and of the item, count.
    """

    def total(scores: Floats, items: Array) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", scores, items != PADDING))

    own = by_rows(total, finite_scores(ranking)[:, :k], ranking.items[:, :k])
    return _marked_down(ranking, 2, best_per_item(ranking, k), own / ranking.lengths.clip(1, k))


@reranker(needs="scores")
def inverted_softmax(
    ranking: Ranking, *, temperature: Positive = 0.2, bank: Ranking | None = None
) -> Ranking:
    """Rank items by how likely each is to pick this query, of all queries.

    Smith et al., ICLR 2017; with a bank, Bogolin et al., CVPR 2022, and each query is treated
    alone. The scores are log-probabilities.

    Args:
        temperature: As a share of the mean gap between a query's best score and its 20th.
        bank: Other queries' lists over the same items, to use instead of the input's own.
    """
    judges = _judges(ranking, bank)
    scale = temperature * temperature_unit(judges)
    return _marked_down(ranking, 1 / scale, _log_sums(judges, scale))


def _log_sums(ranking: Ranking, scale: float) -> Floats:
    """Per item: the logarithm of the sum of exp(score / scale) over the queries."""
    scores, peak = finite_scores(ranking), best_per_item(ranking, 1) / scale

    def add(block: slice) -> Floats:
        places = np.add(ranking.items[block], 1, dtype=np.intp).ravel()  # padding comes first
        odds = np.exp(scores[block].ravel() / scale - peaks.take(places))
        return np.asarray(np.bincount(places, odds, len(peaks))[1:])

    peaks = np.append(np.inf, peak)
    sums = np.sum(map_blocks(add, scores.shape, max(1 << 17, 8 * len(peaks))), axis=0)
    return np.asarray(peak + np.log(sums.clip(1)))
