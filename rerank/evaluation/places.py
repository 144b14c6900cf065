"""The places in a list that count, once some results are ignored."""

import numpy as np

from rerank.kernels.rows import descending, take_rows
from rerank.kernels.types import PADDING, Array, Bools, Ints, Items


def closed_up(values: Array, ignored: Bools, fill: int) -> Array:
    """Each row without its ignored cells: the rest move up, and `fill` follows."""
    if not ignored.any():
        return values
    return take_rows(np.where(ignored, fill, values), descending(~ignored))


def counted_places(lists: Items, ignored: Bools) -> Ints:
    """The length of each list: its places down to its last result, less the ignored ones."""
    lengths = np.full(len(lists), lists.shape[1])
    short = np.flatnonzero(lists[:, -1:] == PADDING)
    places = np.arange(1, lists.shape[1] + 1, dtype=np.int32)
    lengths[short] = ((lists[short] != PADDING) * places).max(axis=1, initial=0)
    return lengths - np.count_nonzero(ignored, axis=1) if ignored.any() else lengths
