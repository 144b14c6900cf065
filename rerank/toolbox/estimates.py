"""What aligned lists say of their own quality, with no truth."""

from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np

from rerank.kernels.blocks import by_rows, map_blocks
from rerank.kernels.rows import ranks_in
from rerank.kernels.types import ABSENT, PADDING, Array, Floats, Items
from rerank.ranking import Ranking

_SIZES = (3, 6, 12, 25, 50, 100)
_CHANCE = 0.02
"""Shares this small are noise, and are not to decide a ratio."""


def shared_ranks(ranking: Ranking) -> Array:
    """Each listed item's rank from 0. Items with equal scores share the mean of their ranks.

    The first place is the query's own, and is never shared.
    """
    places = np.arange(ranking.depth, dtype=np.float32)

    def mean_places(scores: Array) -> Array:
        starts = np.ones(scores.shape, bool)
        starts[:, 2:] = scores[:, 2:] != scores[:, 1:-1]
        ends = np.roll(starts, -1, axis=1)
        first = np.maximum.accumulate(np.where(starts, places, 0), axis=1)
        last = np.minimum.accumulate(np.where(ends, places, np.inf)[:, ::-1], axis=1)[:, ::-1]
        return np.asarray((first + last) / 2)

    if ranking.scores is None:
        return np.broadcast_to(places, ranking.items.shape)
    return by_rows(mean_places, ranking.scores)


def reciprocity(ranking: Ranking, k: int = 3) -> float:
    """In a collection, the share of each top k whose own top k hold the query."""
    top = ranking.cut(k + 1)
    return float((top.reverse_ranks()[:, 1:] != ABSENT).sum() / max(1, (top.lengths - 1).sum()))


def has_structure(ranking: Ranking) -> bool:
    """Whether a collection's neighbours are mutual thrice as often as in random lists."""
    k = min(3, ranking.depth - 1)
    return reciprocity(ranking, k) * (len(ranking) - 1) > 3 * k


def closure(ranking: Ranking, k: int = 3) -> float:
    """How often two of an item's mutual top-k neighbours are also each other's.

    It is the clustering coefficient: near 1 if items come in groups of k, and 0 in random lists.
    """
    return _closures(ranking, [k])[0]


def _closures(ranking: Ranking, sizes: Sequence[int]) -> list[float]:
    from rerank.toolbox.graphs import neighbour_graph, sampled_product
    from rerank.toolbox.locality import IN_CACHE, renumbered, tour

    ranking = ranking.cut(max(sizes) + 1).replace(scores=None)
    if max(sizes) > 10 and len(ranking) > IN_CACHE:
        ranking = renumbered(ranking, tour(ranking))
    back = ranking.reverse_ranks()

    def at(k: int) -> float:
        top = ranking.cut(k + 1)
        mutual = (back[:, : k + 1] <= k) & (np.arange(top.depth) > 0)
        graph = neighbour_graph(top, mutual)
        closed = np.einsum("ij,ij->i", sampled_product(graph, graph, top.items), mutual)
        degrees = np.diff(graph.indptr).astype(np.int64)
        return float(closed.sum(dtype=float) / max(1, degrees @ (degrees - 1)))

    return list(map(at, sizes))


def tightness(rankings: Sequence[Ranking], widest: int = 50) -> Floats:
    """For each collection, its closure above chance at the size of group that suits it best."""
    count, depth = len(rankings[0]), min(ranking.depth for ranking in rankings)
    sizes = [k for k in _SIZES if k <= widest and k < min(depth, count / 3)] or _SIZES[:1]
    chances = [k / count for k in sizes]
    return np.array([max(map(_above, _closures(r, sizes), chances)) for r in rankings], np.float64)


def confirmation(rankings: Sequence[Ranking]) -> Floats:
    """[i, j]: how much of the first tenth of collection i's lists j's lists hold, above chance."""
    count, result = len(rankings[0]), np.ones((len(rankings), len(rankings)))
    for i, j in permutations(range(len(rankings)), 2):
        depth = max(1, min(count // 3, rankings[i].depth - 1, rankings[j].depth - 1))
        head = rankings[i].items[:, 1 : 1 + max(1, depth // 10)]
        result[i, j] = _above(_held(head, rankings[j].items[:, 1 : 1 + depth]), depth / count)
    return result


def qualities(tight: Floats, confirmed: Floats) -> Floats:
    """How good each collection seems.

    Good lists form tight groups. And of two inputs, the one whose head the other confirms more
    often has the more precise head; being a ratio, this gives nothing to an input's copies.
    """
    logs = np.log(confirmed + _CHANCE)
    return np.asarray(tight * np.exp((logs - logs.T).mean(axis=1)))


def support(rankings: Sequence[Ranking], consensus: Ranking) -> Floats:
    """For each collection, how much of its top 50 is in the consensus's top 50, above chance."""
    count = len(consensus)
    k = max(1, min(50, count // 3, *(ranking.depth - 1 for ranking in rankings)))
    held = [_held(r.items[:, 1 : k + 1], consensus.items[:, 1 : k + 1]) for r in rankings]
    return np.array([_above(share, k / count) for share in held], np.float64)


def overlaps(rankings: Sequence[Ranking], k: int = 10) -> Floats:
    """[i, j]: the share of their top k that two collections have in common, where both have it."""
    k, result = min(k, max(3, len(rankings[0]) // 10)), np.ones((len(rankings),) * 2)
    for i, j in combinations(range(len(rankings)), 2):
        end = min(k + 1, rankings[i].depth, rankings[j].depth)
        a, b = rankings[i].items[:, 1:end], rankings[j].items[:, 1:end]
        result[i, j] = result[j, i] = max(_held(a, b), _held(b, a))
    return result


def agreement(rankings: Sequence[Ranking]) -> tuple[Floats, Floats]:
    """For runs: queries × inputs, how well each list agrees with the others; and each one's share.

    Lists are compared by the cosine of their top 100 as RRF weighs them. Inputs that are all but
    the same split one share between them, and do not count as agreeing with each other.
    """
    count, points = len(rankings), 1 / np.arange(61.0, 161)
    tops, cosines = [r.items[:, :100] for r in rankings], np.zeros((len(rankings[0]), count, count))
    norms = [np.append(1, np.cumsum(points**2) ** 0.5)[r.lengths.clip(max=100)] for r in rankings]
    for i, j in combinations(range(count), 2):
        theirs = np.append(points, 0)[ranks_in(tops[j], tops[i]).clip(max=100)]
        cosines[:, i, j] = theirs @ points[: theirs.shape[1]] / (norms[i] * norms[j])
    cosines += cosines.transpose(0, 2, 1)
    answered = np.array([r.lengths > 0 for r in rankings], float)
    sameness = (cosines.sum(axis=0) / (answered @ answered.T).clip(1) + np.eye(count)) ** 8
    shares = 1 / sameness.sum(axis=1)
    judges = (1 - sameness).clip(0) * shares
    return (cosines * judges).sum(axis=2) / judges.sum(axis=1).clip(1e-9), shares


def _held(items: Items, lists: Items) -> float:
    """The share of the items that stand in the list of the same row."""

    def count(block: slice) -> Array:
        found = ranks_in(lists[block], items[block]) != ABSENT
        return np.array([found.sum(), (items[block] != PADDING).sum()])

    found, listed = np.sum(map_blocks(count, lists.shape), axis=0)
    return float(found / max(1, listed))


def _above(share: float, chance: float) -> float:
    return max(0, share - chance) / max(1 - chance, _CHANCE)
