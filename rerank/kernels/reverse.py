"""What each listed item's own list says of the query."""

import numpy as np
from numpy.typing import ArrayLike

from rerank.kernels.blocks import by_rows, map_blocks
from rerank.kernels.graphs import check_fit, list_rows, sample_rows, transposed
from rerank.kernels.jit import kernel
from rerank.kernels.types import ABSENT, PADDING, Array, Items

_SHORT = 32  # lists up to this depth are quicker to search than to transpose


def reverse_values(items: Items, values: ArrayLike, within: int | None = None) -> Array:
    """For each listed item, the value that its own list has for the query, or 0."""
    check_fit(items, (len(items), len(items)))
    back = transposed(list_rows(items[:, :within], values), len(items))
    return sample_rows(back, items, len(items))


@kernel
def _look_up(top: Items, items: Items, first: int, out: Items) -> None:
    absent = np.int32(ABSENT)
    for row in range(len(items)):
        query = np.int32(first + row)
        for rank in range(items.shape[1]):
            theirs, found = top[np.uint32(max(items[row, rank], 0))], absent
            for place in range(len(theirs)):  # to the end, so that it becomes vector code
                found = min(found, np.int32(place) if theirs[place] == query else absent)
            out[row, rank] = absent if items[row, rank] == PADDING else found


def reverse_ranks(items: Items, within: int) -> Items:
    """The rank of i in the list of `items[i, r]`, or ABSENT if it is not `within` its top."""
    if items.shape[1] <= _SHORT:
        top, out = np.ascontiguousarray(items[:, :within]), np.empty(items.shape, np.int32)
        check_fit(items, (len(items), len(items)))
        map_blocks(lambda b: _look_up(top, items[b], b.start, out[b]), items.shape)
        return out
    places = np.arange(1, min(within, items.shape[1]) + 1)
    found = reverse_values(items, places, within)
    # -1, for no edge, becomes the largest int32.
    return by_rows(
        lambda place: (place.astype(np.int32) - 1) & ABSENT, found, out=found.view(np.int32)
    )
