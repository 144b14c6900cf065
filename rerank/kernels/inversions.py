"""Counting the pairs that two lists put in opposite orders."""

import numpy as np

from rerank.kernels.jit import kernel
from rerank.kernels.types import Ints, Items


@kernel
def _count(ranks: Items, scratch_tree: Items, out: Ints) -> None:
    tree, size = scratch_tree, len(scratch_tree) - 1  # Fenwick's, of the ranks seen so far
    for row in range(len(ranks)):
        for node in range(size + 1):
            tree[node] = 0
        for rank in ranks[row]:
            if 0 <= rank < size:
                node = size - rank
                while node:
                    out[row] += tree[node]
                    node &= node - 1
                node = size - rank
                while node <= size:
                    tree[node] += 1
                    node += node & -node


def inversions(ranks: Items, depth: int) -> Ints:
    """In each row of distinct ranks, the pairs that fall. Only ranks below `depth` count."""
    counts = np.zeros(len(ranks), np.int64)
    _count(ranks, np.empty(depth + 1, np.int32), counts)
    return counts
