"""Diffusion from each item, solved within that item's own list."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, Rows, check_fit, rows_of
from rerank.kernels.jit import Scratch, helper, kernel
from rerank.kernels.types import PADDING, Array, Floats, Items

_TOLERANCE = 1e-4
_MOST_STEPS = 100


@helper
def _dot(a: Floats, b: Floats, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += a[i] * b[i]
    return total


@kernel
def _solve(
    graph: Rows,
    items: Items,
    alpha: float,
    scratch_ranks: Items,
    scratch_pairs: Array,
    scratch_weights: Floats,
    scratch_vectors: Floats,
    out: Array,
) -> None:
    starts, columns, values = graph
    ranks, pairs, weights = scratch_ranks, scratch_pairs, scratch_weights
    size = items.shape[1]
    solution, residual = scratch_vectors[0], scratch_vectors[1]
    direction, image = scratch_vectors[2], scratch_vectors[3]
    for row in range(len(items)):
        # The edges among the listed items, each once, in the list's own numbering.
        count = 0
        for rank in range(size):
            item = items[row, rank]
            if item != PADDING:
                for edge in range(starts[item], starts[item + 1]):
                    other = ranks[columns[edge]]
                    pairs[count, 0], pairs[count, 1] = rank, other - 1
                    weights[count] = alpha * values[edge]
                    count += other > 0
                ranks[item] = rank + 1
        for rank in range(size):
            ranks[items[row, rank]] = 0
            solution[rank], residual[rank], direction[rank] = 0, rank == 0, rank == 0

        error = 1.0  # conjugate gradients
        for _ in range(_MOST_STEPS):
            for i in range(size):
                image[i] = direction[i]
            for edge in range(count):
                a, b = pairs[edge, 0], pairs[edge, 1]
                image[a] -= weights[edge] * direction[b]
                image[b] -= weights[edge] * direction[a]
            stride = error / _dot(direction, image, size)
            for i in range(size):
                solution[i] += stride * direction[i]
                residual[i] -= stride * image[i]
            previous, error = error, _dot(residual, residual, size)
            if error < _TOLERANCE**2:
                break
            for i in range(size):
                direction[i] = residual[i] + error / previous * direction[i]
        for i in range(size):
            out[row, i] = solution[i]


def diffuse(graph: Graph, items: Items, alpha: float) -> Array:
    """For each list, the f with (I − αS) f = (1, 0, 0, …), S being the graph among its items.

    The graph is symmetric and normalised, and has no loops.
    """
    check_fit(items, graph.shape)
    rows, depth = rows_of(graph), items.shape[1]
    room = depth * int(np.diff(rows[0]).max()) + 1
    ranks, out = Scratch(graph.shape[0] + 1, np.int32), np.empty(items.shape, np.float32)

    def solve(block: slice) -> None:
        scratches = np.empty((room, 2), np.uint32), np.empty(room), np.empty((4, depth))
        _solve(rows, items[block], float(alpha), ranks.array, *scratches, out[block])

    map_blocks(solve, items.shape)
    return out
