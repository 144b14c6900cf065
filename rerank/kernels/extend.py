"""Sorting lists by their scores, while letting in the items that only a graph knows."""

import numpy as np

from rerank.kernels.blocks import by_rows, map_blocks
from rerank.kernels.graphs import KERNEL_CELLS, Rows, Sparse, check_fit, list_graph, rows_of
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.select import LOW_BITS, pack, unpack
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items

_NO_ONE = np.iinfo(np.int64).max


def structural_order(items: Items, n_items: int) -> Ints:
    """All items in an order that follows from the lists alone, and not from item numbers.

    It breaks ties among items that a list lacks: the less often retrieved comes first.
    """
    top = items[:, :24]
    weights = np.arange(top.shape[1], 0, -1.0) ** 3  # whole numbers, so sums are exact
    fame = np.append(np.ones(len(top)) @ list_graph(top, weights, n_items), 0)
    if len(top) != n_items:
        return np.argsort(fame[:-1], kind="stable")
    company = by_rows(lambda rows: np.einsum("ij,j->i", fame.take(rows), weights), top)
    return np.argsort(fame[:-1] + company / (company.max() + 1))


@kernel
def _enter(
    items: Items, scores: Array, graph: Rows, places: Ints, first: int, scratch: Array, out: Ints
) -> int:
    """Pack the listed items by score and rank, and those that beat one by score and place."""
    starts, columns, values = graph
    depth = most = items.shape[1]
    for row in range(len(items)):
        worst = np.int64(-_NO_ONE)
        for rank in range(depth):
            out[row, rank] = (
                _NO_ONE if items[row, rank] == PADDING else pack(-scores[row, rank], rank)
            )
            worst = max(worst, out[row, rank])
            scratch[items[row, rank]] = True
        count = depth
        for edge in range(starts[first + row], starts[first + row + 1]):
            key = pack(-values[edge], depth + places[columns[edge]])
            out[row, count] = key
            count += (key < worst) & ~scratch[columns[edge]]
        out[row, count] = _NO_ONE
        most = max(most, count)
        for item in items[row]:
            scratch[item] = False
    return int(most)


@kernel
def _leave(keys: Ints, items: Items, order: Ints, out_items: Items, out_scores: Floats) -> None:
    depth = items.shape[1]
    for row in range(len(items)):
        for rank in range(depth):
            key = keys[row, rank]
            tie = key & LOW_BITS
            if key == _NO_ONE:
                out_items[row, rank], out_scores[row, rank] = PADDING, -np.inf
            else:
                out_items[row, rank] = items[row, tie] if tie < depth else order[tie - depth]
                out_scores[row, rank] = 0 - unpack(key)


def extend(
    items: Items, scores: Array, graph: Sparse, order: Ints, *, lead: bool = False
) -> tuple[Items, Floats]:
    """Each row's best: of the listed items by `scores`, and of the others by `graph`.

    Scores count as float32. Listed items win ties, and the others are tied as in `order`.
    With `lead`, the first item stays, and its score rises to the row's highest.
    """
    check_fit(items, graph.shape)
    starts, _, _ = rows = rows_of(graph)
    places, scratch = np.argsort(order), Scratch(graph.shape[1] + 1, bool)
    result, sorted_scores = np.empty(items.shape, np.int32), np.empty(items.shape)

    def sort(block: slice) -> None:
        own, listed = items[block], scores[block].astype(np.float32, copy=False)
        longest = np.diff(starts[block.start : block.stop + 1]).max()
        keys = np.full((len(own), own.shape[1] + longest + 1), _NO_ONE)
        used = keys[:, : _enter(own, listed, rows, places, block.start, scratch.array, keys)]
        if lead:
            used[:, 0] = used.min(axis=1) & ~LOW_BITS
        used.sort(axis=1)
        _leave(keys, own, order, result[block], sorted_scores[block])

    map_blocks(sort, items.shape, KERNEL_CELLS)
    return result, sorted_scores
