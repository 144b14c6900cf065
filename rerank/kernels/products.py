"""Products of sparse graphs that stay sparse, because each row keeps only what is needed."""

import numpy as np
from scipy.sparse import eye_array

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import KERNEL_CELLS, Graph, Rows, check_fit, from_rows, rows_of
from rerank.kernels.jit import Scratch, kernel
from rerank.kernels.select import LOW_BITS, pack, select
from rerank.kernels.types import Array, Ints, Items


@kernel
def _top_product(
    left: Rows,
    right: Rows,
    also: Items,
    first: int,
    keep: int,
    minimum: bool,
    scratch_sums: Array,
    scratch_seen: Array,
    scratch_keys: Ints,
    out_lengths: Ints,
    out_columns: Items,
    out_values: Array,
) -> int:
    starts, middles, weights = left
    right_starts, columns, values = right
    sums, seen, keys = scratch_sums, scratch_seen, scratch_keys
    written = 0
    for row in range(len(out_lengths)):
        count = 0
        for edge in range(starts[first + row], starts[first + row + 1]):
            middle, weight = middles[edge], np.float64(weights[edge])
            for step in range(right_starts[middle], right_starts[middle + 1]):
                column, value = np.uint32(columns[np.uint64(step)]), values[np.uint64(step)]
                keys[np.uint64(count)] = column
                count += 1 - seen[column]
                seen[column] = 1
                sums[column] += min(weight, value) if minimum else weight * value

        # Values tied at the cut all go, since a choice among them would hang on item numbers.
        bar = np.int64(1) << 32
        if count > keep:
            for i in range(count):
                keys[i] = pack(-sums[keys[i]], keys[i])
            select(keys, count, keep)
            bar = keys[keep] >> 32
            for item in also[row]:
                seen[item] *= 2
        before = written
        for i in range(count):
            column = keys[i] & LOW_BITS
            if keys[i] >> 32 < bar or seen[column] == 2:
                out_columns[written], out_values[written] = column, sums[column]
                written += 1
            sums[column], seen[column] = 0, 0
        out_lengths[row] = written - before
    return written


def top_product(
    left: Graph, right: Graph, keep: int, *, also: Items | None = None, minimum: bool = False
) -> Graph:
    """`left @ right`, keeping each row's `keep` largest values, and those at the items in `also`.

    With `minimum`, pairs of entries give their minimum instead of their product.
    """
    height, width = left.shape[0], right.shape[1]
    if left.shape[1] != right.shape[0] or keep < 0:
        raise ValueError(f"cannot keep {keep} of a product of {left.shape} and {right.shape}")
    listed = np.empty((height, 0), np.int32) if also is None else also
    check_fit(listed, (height, width))
    a, b, room = rows_of(left), rows_of(right), min(width, keep + listed.shape[1])
    scratches = [Scratch(width + 1, dtype) for dtype in (np.float64, np.int8, np.int64)]

    def multiply(block: slice) -> tuple[Ints, Items, Array]:
        lengths = np.empty(block.stop - block.start, np.int64)
        columns = np.empty(len(lengths) * room, np.int32)
        values = np.empty(len(columns), np.float32)
        sums, seen, keys = (scratch.array for scratch in scratches)
        count = _top_product(
            a,
            b,
            listed[block],
            block.start,
            keep,
            minimum,
            sums,
            seen,
            keys,
            lengths,
            columns,
            values,
        )
        return lengths, columns[:count].copy(), values[:count].copy()

    parts = map_blocks(multiply, (height, max(room, 256)), KERNEL_CELLS)
    lengths, columns, values = map(np.concatenate, zip(*parts, strict=True))
    return from_rows(lengths, columns, values, width)


def strongest(graph: Graph, keep: int) -> Graph:
    """Each row's `keep` largest edges. On a transposed graph, this keeps hubs from costing N²."""
    graph = graph.tocsr()
    if np.diff(graph.indptr).max(initial=0) <= keep:
        return graph
    return top_product(eye_array(graph.shape[0], format="csr"), graph, keep)
