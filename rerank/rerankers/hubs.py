"""Marking down hubs: items that score well with every query, and so say little about any."""

import numpy as np

from rerank.errors import RerankError
from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count, Positive, Share
from rerank.toolbox import PADDING, Floats, best_per_item, finite_scores, temperature_unit


def _judges(ranking: Ranking, bank: Ranking | None) -> Ranking:
    """The lists from which hubs are told."""
    if bank is not None and (
        bank.scores is None or (bank.score_kind == "distance") != (ranking.score_kind == "distance")
    ):
        raise RerankError("the bank needs scores of the same kind as the input's.")
    return ranking if bank is None else bank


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
    return ranking.reorder(finite_scores(ranking) - share * bias[ranking.items], as_scores=True)


@reranker(needs="scores")
def csls(ranking: Ranking, *, k: Count = 10) -> Ranking:
    """Cross-domain similarity local scaling: twice the score, less both sides' mean best scores.

    Conneau et al., ICLR 2018.

    Args:
        k: How many best matches of the query, and of the item, count.
    """
    scores, items = finite_scores(ranking), ranking.items
    own = (scores[:, :k] * (items[:, :k] != PADDING)).sum(axis=1) / ranking.lengths.clip(1, k)
    theirs = best_per_item(ranking, k)
    return ranking.reorder(2 * scores - own[:, None] - theirs[items], as_scores=True)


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
    logs = finite_scores(ranking) / scale - _log_sums(judges, scale)[ranking.items]
    return ranking.reorder(logs, as_scores=True)


def _log_sums(ranking: Ranking, scale: float) -> Floats:
    """Per item: the logarithm of the sum of exp(score / scale) over the queries."""
    listed, peaks = ranking.items != PADDING, best_per_item(ranking, 1) / scale
    items = ranking.items[listed]
    odds = np.exp(finite_scores(ranking)[listed] / scale - peaks[items])
    return np.asarray(peaks + np.log(np.bincount(items, odds, len(peaks)).clip(1)))
