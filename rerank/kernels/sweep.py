"""A sampled product that feeds on its own results, rank by rank."""

import numpy as np

from rerank.kernels.blocks import by_rows, map_blocks
from rerank.kernels.graphs import Graph, Rows, check_fit, list_rows, rows_of, transposed
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.types import Array, Items

_ONE = np.float32(1).view(np.int32)  # counting from here, a number's bits are never a float's 0


@kernel
def _sweep(
    left: Rows, listings: Rows, sources: Items, first: int, last: int, scratch: Array, out: Array
) -> None:
    starts, middles, weights = left
    item_starts, ranks, _ = listings
    for item in range(first, last):
        begin, end = item_starts[item], item_starts[item + 1]
        for at in range(begin, end):
            scratch[sources[at]] = out[sources[at], ranks[at]]
        settled = begin
        for at in range(begin, end):
            while ranks[settled] < ranks[at]:
                scratch[sources[settled]] = out[sources[settled], ranks[settled]]
                settled += 1
            total = 0.0
            for edge in range(np.uint64(starts[sources[at]]), np.uint64(starts[sources[at] + 1])):
                total += weights[edge] * scratch[np.uint32(middles[edge])]
            out[sources[at], ranks[at]] = total
        for at in range(begin, end):
            scratch[sources[at]] = 0


def swept_product(left: Graph, items: Items, values: Array) -> Array:
    """S = `left @ X` at the listed items, where X holds `values` at the listed items.

    The entry for rank r sees S in place of X wherever the same item stands above rank r. Each
    item's column is independent of the others, and is worked through from its best rank down.
    """
    count = len(items)
    check_fit(items, left.shape)
    # With a row for each rank, the transpose gives each item's listings in order of rank. A query
    # travels as the bits of a weight.
    queries = (np.arange(count, dtype=np.int32) + _ONE).view(np.float32)
    listings, rows = transposed(list_rows(items.T, queries), count), rows_of(left)
    sources, scratch = listings[2].view(np.int32), Scratch(count, np.float64)
    sources -= _ONE
    out = by_rows(np.asarray, values, out=np.empty(items.shape, np.float32))
    map_blocks(
        lambda b: _sweep(rows, listings, sources, b.start, b.stop, scratch.array, out), items.shape
    )
    return out
