"""Looking at the lists of a query's neighbours."""

from collections.abc import Callable

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import KERNEL_CELLS, check_fit
from rerank.kernels.jit import Scratch, helper, kernel
from rerank.kernels.rows import take_rows
from rerank.kernels.types import PADDING, Array, Bools, Ints, Items


@kernel
def _ranks_back(top: Items, first: int, scratch: Items, out: Items) -> None:
    k = top.shape[1]
    for row in range(len(out)):
        own = top[first + row]
        for rank in range(k):
            scratch[own[rank]] = k - rank
        scratch[PADDING] = 0
        for a in range(k):
            for b in range(k):
                out[row, a, b] = k if own[a] == PADDING else k - scratch[top[own[a], b]]
        for rank in range(k):
            scratch[own[rank]] = 0


def reduce_neighbourhoods(top: Items, reduce: Callable[[Items], Array]) -> Array:
    """Call `reduce` on blocks of `ranks[q, a, b]`, and join what it returns.

    That is the rank in q's own list of the b-th item of its a-th item, or the depth if absent.
    """
    check_fit(top, (len(top), len(top)))
    top, k, scratch = np.ascontiguousarray(top), top.shape[1], Scratch(len(top) + 1, np.int32)

    def look(block: slice) -> Array:
        ranks = np.empty((block.stop - block.start, k, k), np.int32)
        _ranks_back(top, block.start, scratch.array, ranks)
        return reduce(ranks)

    return np.concatenate(map_blocks(look, (len(top), k * k), 3 * KERNEL_CELLS))


@helper
def _rank_in(by_item: Items, ranks: Items, row: int, item: int) -> int:
    low, size = 0, by_item.shape[1]
    while size > 1:
        low += (by_item[row, low + size // 2] <= item) * (size // 2)
        size -= size // 2
    return int(ranks[row, low]) if by_item[row, low] == item else by_item.shape[1]


@kernel
def _disagree(
    top: Items,
    by_item: Items,
    ranks: Items,
    items: Items,
    wanted: Bools,
    first: int,
    decay: Array,
    scratch: Ints,
    out: Array,
) -> None:
    k, x, y = top.shape[1], scratch[0], scratch[1]
    for row in range(len(items)):
        i = first + row
        for rank in range(items.shape[1]):
            if not wanted[row, rank]:
                continue
            j, size = items[row, rank], 0
            for p in range(k):
                x[size], y[size] = p, _rank_in(by_item, ranks, j, top[i, p])
                size += top[i, p] != PADDING
                x[size], y[size] = _rank_in(by_item, ranks, i, top[j, p]), p
                size += top[j, p] != PADDING and x[size] >= k
            moved, pairs, weighed = 0, 0, 0.0
            for u in range(size):
                moved += abs(x[u] - y[u])
                for v in range(u):
                    dx, dy = x[u] - x[v], y[u] - y[v]
                    pairs += dx * dy < 0
                    height = decay[np.uint64(min(x[u], x[v], y[u], y[v]))]
                    weighed += (dx * dy < 0) * height * min(2 * k, abs(dx) + abs(dy))
            out[0, row, rank], out[1, row, rank] = size, moved
            out[2, row, rank], out[3, row, rank] = pairs, weighed / k


def disagreements(
    lists: Items, k: int, wanted: Bools, decay: float, measure: Callable[..., Array]
) -> Array:
    """Compare the full lists of i and `lists[i, r]`, where wanted, over the union of their top k.

    `measure` gets four arrays: the union's size; the sum of its items' differences in rank; the
    number of pairs in opposite orders; and that number with each pair weighted by `decay` to the
    power of its best rank, and by how far apart it is, in units of k, up to 2.
    """
    check_fit(lists, (len(lists), len(lists)))
    top, items = np.ascontiguousarray(lists[:, :k]), lists[:, : wanted.shape[1]]
    ranks = np.argsort(lists, axis=1).astype(np.int32)
    by_item, decays = take_rows(lists, ranks), decay ** np.arange(top.shape[1])

    def compare(block: slice) -> Array:
        out, scratch = np.zeros((4, *items[block].shape)), np.empty((2, 2 * k + 1), np.int64)
        pairs = wanted[block] & (items[block] != PADDING)
        _disagree(top, by_item, ranks, items[block], pairs, block.start, decays, scratch, out)
        return np.where(pairs, measure(*out), 0).astype(np.float32)

    return np.concatenate(map_blocks(compare, items.shape))
