"""Counting small whole numbers, without holding Python's lock as `np.bincount` does."""

import numpy as np

from rerank.kernels.jit import kernel
from rerank.kernels.types import Ints, Items


@kernel
def _tally(values: Items, out: Items) -> None:
    spare = np.uint32(out.shape[1] - 1)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            out[row, min(np.uint32(values[row, column]), spare)] += 1


def tallies(values: Ints, size: int) -> Items:
    """[i, v]: how often `values[i]` holds v, for v from 0 to `size` − 1. Others are left out."""
    out = np.zeros((len(values), size + 1), np.int32)
    _tally(np.asarray(values, np.int32).reshape(len(values), -1), out)
    return out[:, :size]
