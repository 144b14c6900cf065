"""Sinkhorn's scaling of a sparse graph."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, Rows, rows_of
from rerank.kernels.jit import kernel
from rerank.kernels.types import Floats


@kernel
def _claim(odds: Rows, factors: Floats, first: int, last: int, out: Floats) -> None:
    starts, columns, values = odds
    for row in range(first, last):
        edges, total = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), 0.0
        for edge in edges:
            total += values[edge] * factors[np.uint32(columns[edge])]
        scale = 1 / max(total, 1e-200)
        for edge in edges:
            out[np.uint32(columns[edge])] += values[edge] * scale


def balance(odds: Graph, share: float, iterations: int) -> Floats:
    """A factor of at most 1 for each column, which holds it to `share` once rows sum to 1."""
    rows, (count, width), factors = rows_of(odds), odds.shape, np.ones(odds.shape[1])

    def claim(block: slice) -> Floats:
        _claim(rows, factors, block.start, block.stop, claims := np.zeros(width))
        return claims

    for _ in range(iterations):  # each block has sums of its own, so blocks are large
        claims = sum(map_blocks(claim, (count, odds.nnz // count), max(1 << 20, 32 * width)))
        factors = share / np.maximum(claims, share)
    return factors
