"""An order of a collection's items in which neighbours stand close together."""

import numpy as np

from rerank.kernels.graphs import check_fit
from rerank.kernels.jit import kernel
from rerank.kernels.types import PADDING, Ints, Items

_TRIED = 32


@kernel
def _walk(
    items: Items, starts: Ints, scratch_path: Items, scratch_ranks: Items, out: Items
) -> None:
    path, next_rank, done = scratch_path, scratch_ranks, 0  # 0 marks an item as unvisited
    for start in starts:
        item, steps = start, 0
        while steps or not next_rank[item]:
            if not next_rank[item]:
                out[done], path[steps], next_rank[item] = item, item, 1
                done, steps = done + 1, steps + 1
            item = path[steps - 1]
            rank = next_rank[item]
            if rank < items.shape[1] and items[item, rank] != PADDING:
                next_rank[item] += 1
                item = items[item, rank]
            else:
                steps -= 1


def walk(items: Items, starts: Ints) -> Items:
    """Every item once: on to the nearest unvisited one, else back, else to a new start."""
    items = items[:, :_TRIED]
    check_fit(items, (len(items), len(items)))
    path, ranks, order = np.zeros((3, len(items)), np.int32)
    _walk(items, starts, path, ranks, order)
    return order
