"""Sinkhorn's scaling of a sparse graph."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, Rows, rows_of
from rerank.kernels.jit import kernel
from rerank.kernels.types import Floats


@kernel
def _claim(odds: Rows, factors: Floats, first: int, last: int, out: Floats) -> None:
    starts, columns, values = odds
    out[:] = 0
    for row in range(first, last):
        edges, total = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), 0.0
        for edge in edges:
            total += values[edge] * factors[np.uint32(columns[edge])]
        scale = 1 / max(total, 1e-200)
        for edge in edges:
            out[np.uint32(columns[edge])] += values[edge] * scale


def balance(odds: Graph, share: float, iterations: int) -> Floats:
    """A factor of at most 1 for each column, which holds it to `share` once rows sum to 1."""
    rows, (count, width) = rows_of(odds), odds.shape
    # Each part has sums of its own, so parts are few.
    parts = int(np.clip(odds.nnz // max(1 << 18, 8 * width) // 2 * 2, 1, 4))
    factors, claims = np.ones(width), np.empty((parts, width))

    def claim(part: slice) -> None:
        first, last = part.start * count // parts, part.stop * count // parts
        _claim(rows, factors, first, last, claims[part.start])

    for _ in range(iterations):
        map_blocks(claim, (parts, 1), cells=1)
        np.divide(share, np.maximum(claims.sum(axis=0), share), out=factors)
    return factors
