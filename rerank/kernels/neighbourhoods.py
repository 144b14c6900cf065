"""Looking at the lists of a query's neighbours."""

from collections.abc import Callable

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import KERNEL_CELLS, check_fit
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.types import PADDING, Array, Items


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
