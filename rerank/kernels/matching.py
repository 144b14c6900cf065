"""Sharing items out among queries: softly by scaling, or one to one by shortest paths."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, Rows, check_fit, rows_of
from rerank.kernels.jit import helper, kernel
from rerank.kernels.types import PADDING, Floats, Ints, Items

_FAR = np.iinfo(np.int64).max
_UNSEEN = -1  # in place of a position in the heap


@kernel
def _claim(odds: Rows, factors: Floats, first: int, last: int, out: Floats) -> None:
    starts, columns, values = odds
    out[:] = 0
    for row in range(first, last):
        edges, total = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), 0.0
        for edge in edges:
            total += values[edge] * factors[np.uint32(columns[edge])]
        scale = 1 / max(total, 1e-200)
        for edge in edges:
            out[np.uint32(columns[edge])] += values[edge] * scale


def balance(odds: Graph, share: float, iterations: int) -> Floats:
    """A factor of at most 1 for each column, which holds it to `share` once rows sum to 1."""
    rows, (count, width) = rows_of(odds), odds.shape
    # Each part has sums of its own, so parts are few.
    parts = int(np.clip(odds.nnz // max(1 << 18, 8 * width) // 2 * 2, 1, 4))
    factors, claims = np.ones(width), np.empty((parts, width))

    def claim(part: slice) -> None:
        first, last = part.start * count // parts, part.stop * count // parts
        _claim(rows, factors, first, last, claims[part.start])

    for _ in range(iterations):
        map_blocks(claim, (parts, 1), cells=1)
        np.divide(share, np.maximum(claims.sum(axis=0), share), out=factors)
    return factors


@helper
def _rise(heap: Ints, places: Ints, distances: Ints, place: int, item: int) -> None:
    while place and distances[heap[(place - 1) >> 1]] > distances[item]:
        above = (place - 1) >> 1
        heap[place], places[heap[above]] = heap[above], place
        place = above
    heap[place], places[item] = item, place


@helper
def _pop(heap: Ints, places: Ints, distances: Ints, size: int) -> int:
    """Take the nearest of `size` items off the heap."""
    nearest, place = heap[0], 0
    while 2 * place + 2 < size:
        below = 2 * place + 1 + (distances[heap[2 * place + 2]] < distances[heap[2 * place + 1]])
        heap[place], places[heap[below]] = heap[below], place
        place = below
    if place < size - 1:
        _rise(heap, places, distances, place, heap[size - 1])
    return int(nearest)


@kernel
def _augment(
    items: Items, costs: Items, alone: int, first: int, last: int, scratch: Ints, out_ranks: Ints
) -> None:
    """Match each query in turn, along the cheapest chain of others that give way."""
    prices, distances, owners, places = scratch[0], scratch[1], scratch[2], scratch[3]
    heap, seen, came_by, depth = scratch[4], scratch[5], scratch[6], items.shape[1]
    for query in range(first, last):
        row, base, size, met, best, end = query, 0, 0, 0, _FAR, 0
        while True:  # Dijkstra's search. A step is a row and a rank; past its last, it stays alone.
            if base + alone < best:
                best, end = base + alone, row * (depth + 1) + depth
            for rank in range(depth):
                item = items[row, rank]
                if item == PADDING or base + costs[row, rank] >= best:  # costs rise along a row
                    break
                distance, step = base + costs[row, rank] + prices[item], row * (depth + 1) + rank
                if distance < best and owners[item] < 0:
                    best, end = distance, step
                elif distance < best and distance < distances[item]:
                    if places[item] == _UNSEEN:
                        seen[met], places[item], met, size = item, size, met + 1, size + 1
                    distances[item], came_by[item] = distance, step
                    _rise(heap, places, distances, places[item], item)
            if size == 0 or distances[heap[0]] >= best:
                break
            item, size = _pop(heap, places, distances, size), size - 1
            row = owners[item]
            base = distances[item] - prices[item] - costs[row, out_ranks[row]]
        for item in seen[:met]:
            prices[item] += max(0, best - distances[item])
            distances[item], places[item] = _FAR, _UNSEEN
        while True:
            row, rank = divmod(end, depth + 1)
            given_up, out_ranks[row] = out_ranks[row], rank
            if rank < depth:
                owners[items[row, rank]] = row
            if row == query:
                break
            end = came_by[items[row, given_up]]


def cheapest_matching(items: Items, costs: Items, n_items: int) -> Ints:
    """For each list, the rank of an item that no other list gets, or the depth if none is left.

    As many lists as possible get one, at the least total cost. Costs never fall along a list. A
    search touches only the lists that compete, so the time is near linear if few do.
    """
    check_fit(items, (len(costs), n_items))
    if costs.shape != items.shape or costs.dtype != np.int32 or costs.min(initial=0) < 0:
        raise ValueError("expected an int32 cost of at least 0 for each listed item")
    scratch = np.repeat(np.array([[0, _FAR, -1, _UNSEEN, 0, 0, 0]]).T, n_items + 1, axis=1)
    ranks, alone = np.zeros(len(items), np.int64), (int(costs.max(initial=0)) + 1) * len(items)
    items, costs = np.ascontiguousarray(items), np.ascontiguousarray(costs)  # or each call would
    for first in range(0, len(items), 256):  # Ctrl-C gets in between
        _augment(items, costs, alone, first, min(first + 256, len(items)), scratch, ranks)
    return ranks
