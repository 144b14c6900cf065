"""Putting each input's scores on one scale, list by list."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from rerank.errors import RerankError
from rerank.kernels.types import PADDING, Array, Floats
from rerank.kernels.votes import Votes
from rerank.ranking import Ranking
from rerank.toolbox.scores import brought_in

Norm = Literal["min-max", "max", "sum", "z-score", "distribution", "rank", "borda", "none"]


def normalised(votes: Votes, rankings: Sequence[Ranking], norm: Norm) -> Array:
    """Each vote's normalised score."""
    if norm == "borda":
        return np.asarray(1 - votes.by_rank(lambda _, rank: rank) / votes.pool.clip(1))
    return votes.gather([normalise(ranking, votes.rows, norm) for ranking in rankings])


def normalise(ranking: Ranking, rows: slice | Array, norm: Norm) -> Floats:
    """Some lists' scores, normalised. Ranks stand in where there are no scores.

    A list whose scores are all the same has each item as its best, and never as good as absent.
    """
    if ranking.depth == 0:
        return np.zeros(ranking.items[rows].shape)
    lengths = ranking.lengths[rows, None].clip(1)
    if norm == "rank" or ranking.scores is None:
        scores: Floats = 1 - np.arange(ranking.depth) / lengths
    else:
        scores = brought_in(ranking.scores[rows], axis=1)
    if norm == "none" and ranking.scores is not None and ranking.score_kind == "distance":
        raise RerankError("distances cannot be fused with norm=none. Choose a normalisation.")
    if norm in ("rank", "none"):
        return scores

    best, worst = scores[:, :1], np.take_along_axis(scores, lengths - 1, axis=1)
    if norm == "max":  # scores that are never positive, such as distances, run up to 0 instead
        floor = np.where(best > 0, 0, worst * (worst < best))
        return _share(scores - floor, best.clip(0) - floor, level=1, where=best > worst)
    above = scores - worst
    if norm == "min-max":
        return _share(above, best - worst, level=1, where=best > worst)
    listed = ranking.items[rows] != PADDING
    total = _totals(above * listed)
    if norm == "sum":
        return _share(above, total, level=1 / lengths, where=best > worst)
    above -= total / lengths
    deviation = np.sqrt(_totals(above * above * listed) / lengths)
    z = _share(above, deviation, level=1, where=deviation > 0)
    return z if norm == "z-score" else 0.5 + z / 6


def _totals(values: Floats) -> Floats:
    """Sums from left to right. The last bits of `sum` would depend on how far rows are padded."""
    return np.cumsum(values, axis=1)[:, -1:]


def _share(part: Floats, whole: Floats, *, level: float | Array, where: Array) -> Floats:
    shares: Floats = part / np.where(where, whole, 1)
    return shares if where.all() else np.where(where, shares, level)
