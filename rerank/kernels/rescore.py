"""Sorting lists by a graph's values, and letting in the items that only the graph knows."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, Rows, check_fit, rows_of
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.rows import descending, take_rows
from rerank.kernels.select import LOW_BITS
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items

_NO_ONE = np.iinfo(np.int64).max


def structural_order(items: Items, n_items: int) -> Ints:
    """A place for each item that follows from the lists alone, and not from item numbers.

    It breaks ties among items that a list lacks: the less often retrieved comes first.
    """
    top = items[:, :32]
    weights = np.arange(top.shape[1], 0, -1.0) ** 3  # whole numbers, so sums are exact
    fame = np.bincount(top.reshape(-1) + 1, np.tile(weights, len(top)), n_items + 1)
    fame[0] = 0
    company = (fame[top + 1] * weights).sum(axis=1) if len(top) == n_items else fame[1:]
    return np.argsort(np.lexsort((company, fame[1:])))


@kernel
def _split(
    graph: Rows,
    items: Items,
    places: Ints,
    first: int,
    scratch: Items,
    out_values: Array,
    out_new: Ints,
) -> int:
    """File each edge under its item's rank, or else among the new items, as (place, edge)."""
    starts, columns, values = graph
    most = 0
    for row in range(len(items)):
        for rank in range(items.shape[1]):
            scratch[items[row, rank]] = rank + 1
        count, start = 0, starts[first + row]
        for edge in range(start, starts[first + row + 1]):
            if scratch[columns[edge]]:
                out_values[row, scratch[columns[edge]] - 1] += values[edge]
            else:
                out_new[row, count] = (places[columns[edge]] << 32) | (edge - start)
                count += 1
        most = max(most, count)
        for item in items[row]:
            scratch[item] = 0
    return most


def rescore(items: Items, graph: Graph, bonus: Array) -> tuple[Items, Floats]:
    """Each row's best items by `graph`, plus `bonus` for the listed ones, which also win ties."""
    check_fit(items, graph.shape)
    starts, columns, values = rows = rows_of(graph)
    places, scratch = structural_order(items, graph.shape[1]), Scratch(graph.shape[1] + 1, np.int32)
    result, scores = np.empty(items.shape, np.int32), np.empty(items.shape)

    def sort(block: slice) -> None:
        own = items[block]
        listed = bonus[block].astype(np.float64, order="C")
        new = np.full((len(own), np.diff(starts[block.start : block.stop + 1]).max()), _NO_ONE)
        new = new[:, : _split(rows, own, places, block.start, scratch.array, listed, new)]
        new.sort(axis=1)
        edges = np.where(new == _NO_ONE, 0, (new & LOW_BITS) + starts[block, None])
        joined = np.hstack([own, np.where(new == _NO_ONE, PADDING, columns.take(edges))])
        keys = np.hstack([listed, values.take(edges)])
        keys[joined == PADDING] = -np.inf
        order = descending(keys)[:, : own.shape[1]]
        result[block], scores[block] = take_rows(joined, order), take_rows(keys, order)

    map_blocks(sort, items.shape)
    return result, scores
