"""Shrinking a few distances in lists that are sorted already, and keeping them sorted."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import KERNEL_CELLS, Graph, Rows, check_fit, rows_of
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.types import PADDING, Array, Floats, Items


@kernel
def _shrink(
    left: Rows, right: Rows, first: int, scratch: Floats, out_items: Items, out_distances: Array
) -> None:
    starts, middles, weights = left
    right_starts, columns, values = right
    for row in range(len(out_items)):
        items, distances = out_items[row], out_distances[row]
        for rank in range(len(items)):  # other cells may hold anything, since none is read
            scratch[np.uint32(items[rank] + 1)] = 1
        for edge in range(starts[first + row], starts[first + row + 1]):
            middle, x = middles[edge], np.float64(weights[edge])
            for at in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
                cell = np.uint32(columns[at] + 1)
                factor = scratch[cell] * (1 - x * values[at])
                scratch[cell] = factor if factor > 1e-100 else 0  # far smaller ones are slow
        for rank in range(1, len(items)):
            item = items[rank]
            if item == PADDING:
                break
            distance, place = np.float32(distances[rank] * scratch[np.uint32(item + 1)]), rank
            while place > 1 and distances[np.uint32(place - 1)] > distance:
                here, above = np.uint32(place), np.uint32(place - 1)
                items[here], distances[here] = items[above], distances[above]
                place -= 1
            items[np.uint32(place)], distances[np.uint32(place)] = item, distance


def shrink(graph: Graph, items: Items, distances: Array) -> None:
    """In place, multiply the distance of each pair by 1 − min(1, xy) for every row that holds both.

    x and y are their weights in that row. Lists stay sorted by their float32 distances.
    """
    check_fit(items, graph.shape)
    if distances.shape != items.shape or distances.dtype != np.float32:
        raise ValueError("expected a float32 distance for each listed item")
    left, right, scratch = rows_of(graph.T), rows_of(graph), Scratch(len(items) + 1, np.float64)
    map_blocks(
        lambda b: _shrink(left, right, b.start, scratch.array, items[b], distances[b]),
        items.shape,
        KERNEL_CELLS,
    )
