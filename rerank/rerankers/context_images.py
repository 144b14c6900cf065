"""The votes of ContextRR's context images.

A query q has the top items x₁ … x_s, with x₁ = q. Its a-th neighbour, for a from 1 to k, has the
top items y₁ … y_s. Their context image is the square of distances d(x_u, y_v).

1. Grey levels are ⌊255 d / m⌋, where m is the greatest of d(x₂, y₂) … d(x₂, y_s). A pixel is far
   if its level is above that of the mean of these distances, or if its distance is unknown.
2. In reading order, each inner pixel becomes far if at least four of the nine at and around it are
   far by then, and near otherwise.
3. A near pixel weighs w = (k + 1 − a) ⌊s √2⌋ / √(u² + v²). It gives w to the pair (x_u, y_v), and
   w / 4 to each of (x₁, x_u), (x₁, y_v), (y₁, x_u) and (y₁, y_v).

All images stand in one array, indexed [q, u, a, v] from 0. An item's "places" are the (q, u) at
which it is x_u: all the rows of pixels that show its distances, and that vote for its pairs.
"""

import numpy as np

from rerank.ranking import Ranking
from rerank.toolbox import PADDING, Array, Bools, Ints, Items, Scratch, helper, kernel, map_blocks
from rerank.toolbox.graphs import Graph, Rows, from_rows, neighbour_graph, rows_of, sample, stacked

_SLACK = 1e-3  # of a grey level, so that rounding moves no distance off a level's edge


def _limits(closeness: Graph, xs: Items, ys: Items) -> Array:
    """[q, a]: the closeness that a pixel must exceed to be near."""
    found = sample(closeness[xs[:, 1]], ys[:, :, 1:].reshape(len(xs), -1))
    distances = 1 - found.reshape(*ys.shape[:2], -1)
    level = distances.max(axis=2).astype(float).clip(1e-30) / 255
    first_far = np.floor(distances.mean(axis=2, dtype=float) / level + _SLACK) + 1
    return np.asarray(1 - (first_far - _SLACK) * level, np.float32).clip(0)


@kernel
def _threshold(
    closeness: Rows, places: Rows, ys: Items, limits: Array, items: Ints, scratch: Array, out: Bools
) -> None:
    starts, columns, values = closeness
    place_starts, queries, ranks = places
    for item in items:
        for edge in range(starts[item], starts[item + 1]):
            scratch[columns[edge]] = values[edge]
        for place in range(place_starts[item], place_starts[item + 1]):
            q, u = np.uint32(queries[place]), np.uint32(ranks[place] - 1)
            for a in range(ys.shape[1]):
                for v in range(ys.shape[2]):
                    out[q, u, a, v] = scratch[ys[q, a, v]] > limits[q, a]
        for edge in range(starts[item], starts[item + 1]):
            scratch[columns[edge]] = 0


@kernel
def _smooth(out_near: Bools) -> None:
    count, side, k, _ = out_near.shape
    for q, u, a in np.ndindex(count, side - 2, k):
        for v in range(side - 2):
            around = 0
            for du in range(3):
                for dv in range(3):
                    around += out_near[q, u + du, a, v + dv]
            out_near[q, u + 1, a, v + 1] = 9 - around < 4


@helper
def _give(item: int, vote: float, totals: Array, voted: Items, count: int) -> int:
    """Add a vote to an item's total. Returns the new length of `voted`, the items that have one."""
    voted[np.uint64(count)], before = item, totals[item]
    totals[item] = before + vote
    return count + int((before == 0) & (vote > 0))


@kernel
def _collect(
    places: Rows,
    images: tuple[Items, Items, Bools, Array, Array, Array],
    items: Ints,
    scratch: Array,
    out_lengths: Ints,
    out_columns: Items,
    out_values: Array,
) -> None:
    place_starts, queries, ranks = places
    xs, ys, near, weights, by_row, by_column = images
    count = 0
    for row, item in enumerate(items):
        first = count
        for place in range(place_starts[item], place_starts[item + 1]):
            q, u = np.uint32(queries[place]), np.uint32(ranks[place] - 1)
            for a in range(ys.shape[1]):
                for v in range(ys.shape[2]):
                    if near[q, u, a, v]:
                        count = _give(ys[q, a, v], weights[u, a, v], scratch, out_columns, count)
                if u == 0 or u == a + 1:  # the item is this image's x₁ or y₁
                    for v in range(ys.shape[2]):
                        count = _give(xs[q, v], by_row[q, a, v], scratch, out_columns, count)
                        count = _give(ys[q, a, v], by_column[q, a, v], scratch, out_columns, count)
        out_lengths[row] = count - first
        for edge in range(first, count):
            out_values[edge], scratch[out_columns[edge]] = scratch[out_columns[edge]], 0


def context_votes(ranking: Ranking, closeness: Graph, k: int, side: int) -> Graph:
    """Each pair's votes from all context images. `closeness` holds 1 − d, or 0 where unknown."""
    xs = np.ascontiguousarray(ranking.items[:, :side])
    (count, side), k = xs.shape, min(k, xs.shape[1] - 1)
    neighbours = xs[:, 1 : k + 1]
    ys = np.where(neighbours[:, :, None] == PADDING, PADDING, xs[neighbours])
    u, a, v = np.ogrid[1 : side + 1, 1 : k + 1, 1 : side + 1]
    weights = ((k + 1 - a) * int(side * 2**0.5) / np.hypot(u, v)).astype(np.float32)

    places = rows_of(neighbour_graph(ranking, np.arange(1, side + 1)).T)
    items, known, limits = np.arange(count), rows_of(closeness), _limits(closeness, xs, ys)
    near, scratch = np.zeros((count, side, k, side), bool), Scratch(count + 1, np.float32)
    by_row, by_column = np.empty((2, count, k, side), np.float32)

    def threshold(block: slice) -> None:
        _threshold(known, places, ys, limits, items[block], scratch.array, near)

    def weigh(block: slice) -> None:
        _smooth(near[block])
        near[block] &= (xs[block, :, None, None] != PADDING) & (ys[block, None] != PADDING)
        quarters = near[block] * (weights / 4)
        by_row[block], by_column[block] = np.einsum("quav->qau", quarters), quarters.sum(axis=1)

    def collect(block: slice) -> Graph:
        most = (np.diff(places[0])[block] * (k + 1) * side).clip(max=count).sum() + 1
        lengths = np.empty_like(items[block])
        columns, values = np.empty(most, np.int32), np.empty(most, np.float32)
        images = xs, ys, near, weights, by_row, by_column
        _collect(places, images, items[block], scratch.array, lengths, columns, values)
        return from_rows(lengths, columns[: lengths.sum()], values[: lengths.sum()], count)

    map_blocks(threshold, (count, weights.size), 1 << 20)
    map_blocks(weigh, (count, weights.size), 1 << 19)
    return stacked(map_blocks(collect, (count, weights.size), 1 << 21))
