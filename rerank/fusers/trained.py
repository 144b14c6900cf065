"""Fusers that learn, from judged queries, how likely each input is to be right at each rank."""

from collections.abc import Sequence

import numpy as np

from rerank.data.training import Fitted, Training
from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.registry.parameters import Count
from rerank.toolbox import Array, Floats, Norm, Votes, combine, normalised, ratio

_BAYES_EDGES = np.array([0, 5, 10, 15, 20, 30, 100, 200, 500, 1000])
_RAREST = 0.001


def _table(model: Fitted, depth: int) -> Floats:
    """Inputs × depth, with 0 where the model has no value."""
    return np.array([np.append(values, np.zeros(depth))[:depth] for values in model.values])


def _by_place(rankings: Sequence[Ranking], table: Floats) -> Ranking:
    return combine(rankings, lambda votes: votes.sum(votes.by_rank(lambda i, rank: table[i, rank])))


def _deepest(rankings: Sequence[Ranking]) -> int:
    return max(ranking.depth for ranking in rankings)


def _hit_rates(training: Training) -> list[Floats]:
    """For each input and rank, the share of the lists that reach it which have a hit there."""
    return [
        ratio(
            judged.hits.sum(axis=0),
            (np.arange(judged.hits.shape[1]) < judged.lengths[:, None]).sum(axis=0),
        )
        for judged in training.judged_inputs()
    ]


def _band_rates(training: Training, edges: Array) -> list[Floats]:
    """For each input and band of ranks, the share of its places that hold a hit."""
    totals = (
        np.append(0, np.cumsum(judged.hits.mean(axis=0))) for judged in training.judged_inputs()
    )
    return [np.diff(total.take(edges, mode="clip")) / np.diff(edges) for total in totals]


@fuser(per_query=True, fit=_hit_rates)
def posfuse(rankings: Sequence[Ranking], *, model: Fitted) -> Ranking:
    """The sum of each input's chance of a hit at the item's rank. Lillis et al., SIGIR 2010."""
    return _by_place(rankings, _table(model, _deepest(rankings)))


@fuser(per_query=True, fit=_hit_rates)
def slidefuse(rankings: Sequence[Ranking], *, model: Fitted, window: Count = 5) -> Ranking:
    """PosFuse with each chance averaged over the ranks around it. Lillis et al., ECIR 2008.

    Args:
        window: How many ranks on either side count.
    """
    totals = np.pad(np.cumsum(_table(model, _deepest(rankings)), axis=1), ((0, 0), (1, 0)))

    def score(votes: Votes) -> Array:
        chances = []
        for total, ranking, lengths in zip(totals, rankings, votes.lengths.T, strict=True):
            ranks = np.arange(ranking.depth)
            low = (ranks - window).clip(0)
            high = np.minimum(ranks + window + 1, lengths[:, None])
            chances.append((total.take(high) - total[low]) / (high - low).clip(1))
        return votes.sum(votes.gather(chances))

    return combine(rankings, score)


def _fit_maps(training: Training) -> list[Floats]:
    return [
        ratio(judged.sum_over_hits(lambda rank, nth: nth / rank), judged.relevant).mean(
            keepdims=True
        )
        for judged in training.judged_inputs()
    ]


@fuser(per_query=True, fit=_fit_maps)
def mapfuse(rankings: Sequence[Ranking], *, model: Fitted) -> Ranking:
    """The sum of each input's MAP in training, divided by the rank. Lillis et al., SIGIR 2010."""
    return _by_place(rankings, _table(model, 1) / np.arange(1, _deepest(rankings) + 1))


def _segment_of(depth: int, lengths: Array, segments: int) -> Array:
    """Lists × ranks: the segment of each place, when each list is cut into equal ones."""
    sizes, lists = np.unique((-(-lengths // segments)).clip(1), return_inverse=True)
    return np.asarray(np.minimum(np.arange(depth) // sizes[:, None], segments - 1)[lists])


def _fit_segments(training: Training, *, segments: int) -> list[Floats]:
    rates = []
    for judged in training.judged_inputs():
        count, depth = judged.hits.shape
        cells = _segment_of(depth, judged.lengths, segments) + np.arange(count)[:, None] * segments
        listed = np.arange(depth) < judged.lengths[:, None]
        hits, places = (
            np.bincount(cells[mask], minlength=count * segments) for mask in (judged.hits, listed)
        )
        rates.append(ratio(hits, places).reshape(count, segments).mean(axis=0))
    return rates


@fuser(per_query=True, fit=_fit_segments)
def probfuse(rankings: Sequence[Ranking], *, model: Fitted, segments: Count = 25) -> Ranking:
    """The sum of each input's chance of a hit in the item's segment, over the segment's number.

    Lillis, Toolan, Collier and Dunnion, SIGIR 2006, with unjudged items as misses.

    Args:
        segments: Into how many equal segments each list is cut in training.
    """
    segments = len(model.values[0])
    table = _table(model, segments) / np.arange(1, segments + 1)

    def score(votes: Votes) -> Array:
        inputs = zip(table, rankings, votes.lengths.T, strict=True)
        return votes.sum(
            votes.gather([row.take(_segment_of(r.depth, n, segments)) for row, r, n in inputs])
        )

    return combine(rankings, score)


def _growing_edges(count: int) -> Array:
    """Segment k holds 10 × 2^(k − 1) − 5 ranks."""
    return np.append(0, np.cumsum(10 * 2 ** np.arange(count) - 5))


@fuser(per_query=True, fit=lambda training: _band_rates(training, _growing_edges(20)))
def segfuse(rankings: Sequence[Ranking], *, model: Fitted, norm: Norm = "min-max") -> Ranking:
    """The sum of each input's chance of a hit in the item's segment, times 1 + its score.

    Shokouhi, ECIR 2007. Segments hold 5, 15, 35, 75, … ranks.
    """
    table, edges = _table(model, 20), _growing_edges(20)

    def score(votes: Votes) -> Array:
        chances = votes.by_rank(lambda i, rank: table[i, np.searchsorted(edges, rank, "right") - 1])
        return votes.sum(chances * (1 + normalised(votes, rankings, norm)))

    return combine(rankings, score)


@fuser(per_query=True, fit=lambda training: _band_rates(training, _BAYES_EDGES))
def bayesfuse(rankings: Sequence[Ranking], *, model: Fitted) -> Ranking:
    """The sum of each input's log-odds of a hit in the item's band of ranks.

    Aslam and Montague, SIGIR 2001. Absent items, ranks past 1,000 and bands without a hit have a
    chance of 0.001. Scores count up from that of an item that no list holds.
    """
    chances = _table(model, len(_BAYES_EDGES))
    chances = np.where(chances == 0, _RAREST, chances.clip(max=1 - _RAREST))
    odds = np.log(chances / (1 - chances)) - np.log(_RAREST / (1 - _RAREST))
    return _by_place(
        rankings, odds[:, np.searchsorted(_BAYES_EDGES, np.arange(_deepest(rankings)), "right") - 1]
    )
