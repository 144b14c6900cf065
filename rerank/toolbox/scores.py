"""Scores and vectors, put on a common footing."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import ordinals
from rerank.kernels.types import PADDING, Array, Floats
from rerank.ranking import Ranking

_LARGEST = 1e300  # beyond it a score stands for infinity, as after `np.nan_to_num`


def unit(vectors: Array) -> Array:
    """The vectors at length 1. Zero stays zero."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def ratio(part: Array, whole: Array) -> Floats:
    """`part / whole` for each query, and 0 where the whole is 0."""
    result: Floats = np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)
    return result


def brought_in(scores: Floats, axis: int | None) -> Floats:
    """Falling rows, with their infinities at the least and greatest finite score along an axis."""
    if scores.size == 0 or abs(scores[:, [0, -1]]).max() <= _LARGEST:
        return scores
    finite = abs(scores) <= _LARGEST
    low = scores.min(axis, keepdims=True, where=finite, initial=np.inf)
    high = scores.max(axis, keepdims=True, where=finite, initial=-np.inf)
    return np.asarray(scores.clip(np.where(low <= high, low, 0), np.where(low <= high, high, 0)))


def finite_scores(ranking: Ranking) -> Floats:
    """The scores, with padding and infinities brought in to the least and greatest finite one."""
    if ranking.scores is None:
        raise ValueError('declare needs="scores" to use the scores')
    return brought_in(ranking.scores, axis=None)


def temperature_unit(ranking: Ranking) -> float:
    """The mean gap between a query's best score and its 20th: a scale that any scores have."""
    scores, rows = finite_scores(ranking), np.flatnonzero(ranking.lengths)
    gaps = scores[rows, :1].reshape(-1) - scores[rows, ranking.lengths[rows].clip(max=20) - 1]
    least = max(1e-290, 1e-100 * abs(scores[rows, :1]).max(initial=0))  # or quotients overflow
    return float(max(gaps.sum() / max(1, len(gaps)), least)) if gaps.any() else 1.0


def best_per_item(ranking: Ranking, k: int) -> Floats:
    """Per item: the mean of its k best scores over all queries.

    An item in fewer than k lists makes up the number with the score at which lists typically end.
    """
    scores, k = finite_scores(ranking), min(k, len(ranking))
    if len(answered := np.flatnonzero(ranking.lengths)) == 0:
        return np.zeros(max(1, ranking.n_items))
    usual = scores[answered, ranking.lengths[answered] - 1].mean()
    everything, all_values = ranking.items.reshape(-1), scores.reshape(-1)
    if k == 1:  # needs no sort
        peaks = np.full(ranking.n_items + 1, -np.inf)
        np.maximum.at(peaks, everything, all_values)
        return np.where(peaks > -np.inf, peaks, usual)[:-1]

    def some(part: slice) -> Floats:
        own = np.flatnonzero((everything >= part.start) & (everything < part.stop))
        items, values, size = everything[own] - part.start, all_values[own], part.stop - part.start
        floor = np.full(size, usual)
        np.minimum.at(floor, items, values)
        falling = ordinals((values.max(initial=usual) - values).clip(max=1e38).astype(np.float32))
        order = np.argsort(items.astype(np.int64) << 32 | falling)
        counts = np.bincount(items, minlength=size)
        best = order[np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts) < k]
        totals = np.bincount(items[best], values[best], size)
        return np.asarray((totals + (k - counts).clip(0) * floor) / k)

    # Each part reads all lists, so there are few parts.
    each, cells = 1 + len(everything) // ranking.n_items, max(1 << 17, len(everything) // 7)
    return np.concatenate(map_blocks(some, (ranking.n_items, each), cells))


def relative_distances(ranking: Ranking) -> Array:
    """Each listed item's distance, as a share of the largest in its list. Padding has 1.

    Similarities count as squared distances from the list's best, as cosines are. Ranks stand in
    where there are no finite scores.
    """
    result = np.empty(ranking.items.shape, np.float32)
    scores, ranks = ranking.scores, np.log1p(np.arange(ranking.depth))
    if scores is not None and not (np.isfinite(scores) | (ranking.items == PADDING)).all():
        scores = None

    def fill(block: slice) -> None:
        listed = ranking.items[block] != PADDING
        if scores is None:
            distances = np.broadcast_to(np.sqrt(ranks), listed.shape)
        else:
            values = np.where(listed, scores[block], 0)
            if ranking.score_kind == "distance":
                distances = np.maximum(values[:, :1], 0) - values
            else:
                distances = np.sqrt(np.abs(values[:, :1] - values))
        farthest = distances.max(axis=1, keepdims=True, where=listed, initial=0)
        result[block] = np.where(listed, distances / np.where(farthest > 0, farthest, 1), 1)

    map_blocks(fill, ranking.items.shape)
    return result


def starting_distances(ranking: Ranking, from_scores: bool) -> Array:
    """The ranks as float32, or the input's own distances if it has them and they are wanted."""
    if from_scores and ranking.scores is not None and ranking.score_kind == "distance":
        return np.asarray(-finite_scores(ranking), np.float32).clip(0)
    return np.tile(np.arange(ranking.depth, dtype=np.float32), (len(ranking), 1))


def log_weights(k: int, depth: int) -> Floats:
    """1 − log_k(rank) for the top k, with ranks from 1."""
    return np.asarray(1 - np.log(np.arange(1, min(k, depth) + 1)) / np.log(max(k, 2)))
