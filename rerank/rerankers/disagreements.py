"""For RL-Sim's rank correlations: how far two lists disagree on the items at their tops."""

from collections.abc import Callable

import numpy as np

from rerank.toolbox import PADDING, Array, Bools, Ints, Items, helper, kernel, map_blocks, take_rows


@helper
def _rank_in(by_item: Items, ranks: Items, row: int, item: int) -> int:
    """An item's rank in a list, or the depth. `by_item` has the lists sorted by item number."""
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
    k, x, y = top.shape[1], scratch[0], scratch[1]  # the union's ranks in the two lists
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
    top, items = np.ascontiguousarray(lists[:, :k]), lists[:, : wanted.shape[1]]
    ranks = np.argsort(lists, axis=1).astype(np.int32)
    by_item, decays = take_rows(lists, ranks), decay ** np.arange(top.shape[1])

    def compare(block: slice) -> Array:
        out, scratch = np.zeros((4, *items[block].shape)), np.empty((2, 2 * k + 1), np.int64)
        pairs = wanted[block] & (items[block] != PADDING)
        _disagree(top, by_item, ranks, items[block], pairs, block.start, decays, scratch, out)
        return np.where(pairs, measure(*out), 0).astype(np.float32)

    return np.concatenate(map_blocks(compare, items.shape))
