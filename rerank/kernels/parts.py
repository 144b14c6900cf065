"""Building a graph block by block, when the number of its edges is not known beforehand."""

import threading
from collections.abc import Callable

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import Graph, as_graph
from rerank.kernels.types import Array, Ints, Items

Part = tuple[Ints, Items, Array]
"""A block of a graph: row lengths, columns and values."""


def room_for(block: slice, edges: int) -> Part:
    """Where a kernel writes a block, with a cell spare."""
    lengths = np.empty(block.stop - block.start, np.int64)
    return lengths, np.empty(edges + 1, np.int32), np.empty(edges + 1, np.float32)


def joined(
    build: Callable[[slice], Part], extent: tuple[int, int], cells: int, shape: tuple[int, int]
) -> Graph:
    """The graph of the parts that `build` gives for the blocks of `extent`, never held twice."""
    starts, lock = np.zeros(shape[0] + 1, np.int64), threading.Lock()
    edges: list[Array] = [np.empty(0, np.int32), np.empty(0, np.float32)]
    early: dict[int, tuple[int, Part]] = {}
    due = rows = 0

    def append(lengths: Ints, *part: Array) -> None:
        nonlocal rows
        first, start, rows = rows, starts[rows], rows + lengths.size
        starts[first + 1 : rows + 1] = start + np.cumsum(lengths)
        end = int(starts[rows])
        for side, values in enumerate(part):
            if end > len(edges[side]):  # room that is never written takes no memory
                room = min(end * shape[0] * 3 // (2 * rows), max(16 * end, 1 << 26))
                old, edges[side] = edges[side], np.empty(room, values.dtype)
                edges[side][:start] = old[:start]
                del old
            edges[side][start:end] = values

    def work(block: slice) -> None:
        nonlocal due
        early[block.start] = block.stop, build(block)
        with lock:  # the builder copies, while the part is still in its cache
            while due in early:
                due, part = early.pop(due)
                append(*part)

    map_blocks(work, extent, cells, in_order=True)
    for array in edges:
        array.resize(starts[-1], refcheck=False)
    return as_graph((starts, edges[0], edges[1]), shape[1])
