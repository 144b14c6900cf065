"""Keeping the best few of many, inside compiled kernels."""

import numpy as np

from rerank.kernels.jit import helper
from rerank.kernels.types import Ints

LOW_BITS = 0xFFFFFFFF


@helper
def pack(value: float, number: int) -> np.int64:
    """One integer that sorts by a value, taken as float32, and then by a number."""
    bits = np.int64(np.float32(np.float32(value) + np.float32(0)).view(np.int32))
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFF)) << 32) | number


@helper
def unpack(key: np.int64) -> np.float32:
    """The value that `pack` was given."""
    bits = key >> 32
    return np.int32(bits ^ ((bits >> 63) & 0x7FFFFFFF)).view(np.float32)


@helper
def select(keys: Ints, count: int, nth: int) -> None:
    """Partition the first `count` keys, which are distinct, around their nth smallest."""
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) >> 1
        pivot = keys[middle]
        keys[middle] = keys[high]
        split = low
        for i in range(low, high):  # swaps always, since a branch here could not be predicted
            key = keys[np.uint64(i)]
            keys[np.uint64(i)] = keys[np.uint64(split)]
            keys[np.uint64(split)] = key
            split += key < pivot
        keys[high] = keys[split]
        keys[split] = pivot
        if split <= nth:
            low = split + 1
        if split >= nth:
            high = split - 1
