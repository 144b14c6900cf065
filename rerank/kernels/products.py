"""Products of sparse graphs that stay sparse, because each row keeps only what is needed.

A row of a product is summed in a dense scratch row. Kernels index with unsigned numbers, which
spares Numba the check for negative ones.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import eye_array

from rerank.kernels.blocks import map_blocks, stream_blocks
from rerank.kernels.graphs import (
    KERNEL_CELLS,
    Graph,
    Rows,
    Sparse,
    check_fit,
    from_rows,
    rows_of,
    tallies,
)
from rerank.kernels.jit import Scratch, helper, kernel
from rerank.kernels.rows import Growing
from rerank.kernels.select import LOW_BITS, pack, select, unpack
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items

_WIDE = 1000

Operation = Literal["product", "minimum", "largest", "mixing"]
"""What an entry gathers from each pair x, y that meets in it:

- product: Σ xy, the ordinary matrix product
- minimum: Σ min(x, y), the overlap of two weighted sets
- largest: max xy
- mixing: Σ h(x + y) − h(x) − h(y) with h(z) = z log z, as in the Jensen-Shannon divergence
"""


@helper
def _gather(total: float, x: float, y: float, operation: int) -> float:
    if operation == 0:
        return total + x * y
    if operation == 1:
        return total + min(x, y)
    if operation == 2:
        return max(total, x * y)
    return total + (float(x * np.log1p(y / x) + y * np.log1p(x / y)) if x * y > 0 else 0)


@helper
def _spread(right: Rows, middle: int, x: float, operation: int, sums: Floats) -> None:
    """Gather x with one row of the right factor. Two loops, so that the common one is tight."""
    starts, columns, values = right
    edges = range(np.uint64(starts[middle]), np.uint64(starts[middle + 1]))
    if operation == 0:
        for edge in edges:
            sums[np.uint32(columns[edge])] += x * values[edge]
    else:
        for edge in edges:
            column = np.uint32(columns[edge])
            sums[column] = _gather(sums[column], x, values[edge], operation)


@kernel
def _by_rows(
    left: Rows, right: Rows, items: Items, first: int, operation: int, scratch: Floats, out: Array
) -> None:
    starts, middles, weights = left
    sums = scratch[1:]  # padding reads the cell before them
    for row in range(len(items)):
        for rank in range(items.shape[1]):  # other cells may hold anything, since none is read
            scratch[np.uint32(items[row, rank] + 1)] = 0
        for edge in range(starts[first + row], starts[first + row + 1]):
            _spread(right, middles[edge], np.float64(weights[edge]), operation, sums)
        for rank in range(items.shape[1]):
            out[row, rank] = scratch[np.uint32(items[row, rank] + 1)]


@kernel
def _by_pairs(
    left: Rows, right: Rows, items: Items, first: int, operation: int, scratch: Floats, out: Array
) -> None:
    """The same, given the right factor's columns: a dot product for each listed item."""
    starts, middles, weights = left
    column_starts, column_middles, values = right
    for row in range(len(items)):
        own = range(starts[first + row], starts[first + row + 1])
        for edge in own:
            scratch[middles[edge]] = weights[edge]
        for rank in range(items.shape[1]):
            item, total = items[row, rank], 0.0
            if item != PADDING:
                edges = range(np.uint64(column_starts[item]), np.uint64(column_starts[item + 1]))
                if operation == 0:
                    for at in edges:
                        total += scratch[np.uint32(column_middles[at])] * values[at]
                else:
                    for at in edges:
                        total = _gather(total, scratch[column_middles[at]], values[at], operation)
            out[row, rank] = total
        for edge in own:
            scratch[middles[edge]] = 0


def _check(left: Sparse, right: Sparse, items: Items) -> None:
    if left.shape[1] != right.shape[0]:
        raise ValueError(f"cannot multiply {left.shape} by {right.shape}")
    check_fit(items, (left.shape[0], right.shape[1]))


def _lengths(graph: Sparse) -> Ints:
    """How many edges each row has, without transposing."""
    if graph.format == "csc":
        return np.asarray(tallies(graph.indices[None], graph.shape[0])[0], np.int64)
    return np.asarray(np.diff(graph.tocsr().indptr), np.int64)


def sampled_product(
    left: Sparse, right: Sparse, items: Items, operation: Operation = "product"
) -> Array:
    """`(left @ right)[i, items[i, r]]` as a dense array.

    It is worked out by rows or by pairs, whichever is less work, so that a hub costs little.
    """
    _check(left, right, items)
    work = int(_lengths(left.T) @ _lengths(right))
    by_pairs = work * right.shape[1] > items.size * right.nnz
    if by_pairs:  # on average; the items that are actually listed decide
        listings = tallies(items[None], right.shape[1])[0]
        by_pairs = int(listings @ _lengths(right.T)) < work
    a, b = rows_of(left), rows_of(right.T if by_pairs else right)
    multiply, code = _by_pairs if by_pairs else _by_rows, get_args(Operation).index(operation)
    scratch, out = Scratch(max(right.shape) + 1, np.float64), np.empty(items.shape, np.float32)
    map_blocks(
        lambda rows: multiply(a, b, items[rows], rows.start, code, scratch.array, out[rows]),
        (len(items), max(256, items.shape[1])),
        KERNEL_CELLS,
    )
    return out


@kernel
def _split(
    left: Rows,
    right: Rows,
    items: Items,
    first: int,
    keep: int,
    excess: bool,
    floors: Floats,
    operation: int,
    scratch_sums: Floats,
    scratch_keys: Ints,
    out_listed: Array,
    out_lengths: Ints,
    out_columns: Items,
    out_values: Array,
) -> int:
    """Write each row's values at the listed items, and its `keep` best others as edges."""
    starts, middles, weights = left
    right_starts, columns, values = right
    sums, keys, written = scratch_sums, scratch_keys, 0
    for row in range(len(items)):
        count = 0
        for edge in range(starts[first + row], starts[first + row + 1]):
            middle, x = middles[edge], np.float64(weights[edge])
            edges = range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1]))
            if operation == 0 and count + len(edges) < len(sums):  # the common case, kept tight
                for at in edges:
                    column = np.uint32(columns[at])
                    before = sums[column]
                    sums[column] = before + x * values[at]
                    keys[np.uint64(count)] = column
                    count += before == 0
                continue
            for at in edges:
                column = np.uint32(columns[at])
                before = sums[column]
                sums[column] = after = _gather(before, x, values[at], operation)
                keys[np.uint64(count)] = column
                count += (before == 0) & (after != 0) & (count < len(keys) - 1)
        for rank in range(items.shape[1]):  # padding reads the spare last cell
            out_listed[row, rank], sums[items[row, rank]] = sums[items[row, rank]], 0

        others = 0
        for i in range(count):
            column = np.uint32(keys[i])
            keys[np.uint64(others)] = pack(sums[column], int(column))
            others += (sums[column] != 0) & (sums[column] > floors[first + row])
            sums[column] = 0
        # Values tied at the cut all go, since a choice among them would hang on item numbers.
        cut, bar = max(0, others - keep), -(1 << 32)
        if cut:
            select(keys, others, cut - 1)
            bar = keys[cut - 1] >> 32
        before_row, base = written, unpack(keys[cut - 1]) if cut and excess else np.float32(0)
        for i in range(cut, others):
            out_columns[written], out_values[written] = keys[i] & LOW_BITS, unpack(keys[i]) - base
            written += keys[i] >> 32 > bar
        out_lengths[row] = written - before_row
    return written


def split_product(
    left: Sparse,
    right: Sparse,
    items: Items,
    operation: Operation = "product",
    keep: int | None = None,
    above: ArrayLike = -np.inf,
    excess: bool = False,
) -> tuple[Array, Graph]:
    """`left @ right` at the listed items, and as a graph at each row's `keep` best other items.

    By default as many are kept as a list is long, and only values `above` a bar for each row.
    Where the right factor is a transposed graph, pass it through `tamed` first.
    """
    _check(left, right, items)
    width, code = right.shape[1], get_args(Operation).index(operation)
    room = max(0, min(width, items.shape[1] if keep is None else keep))
    a, b, listed = rows_of(left), rows_of(right), np.empty(items.shape, np.float32)
    reach = np.diff(b[0])
    floors = np.broadcast_to(above, len(items)).astype(np.float64)
    sums, keys = Scratch(width + 1, np.float64), Scratch(2 * width + 1, np.int64)

    def multiply(rows: slice) -> tuple[Ints, Items, Array]:
        lengths = np.empty(rows.stop - rows.start, np.int64)
        most = len(lengths) * room
        if room > _WIDE:  # no row can have more edges than the products that meet in it
            most = min(most, reach[a[1][a[0][rows.start] : a[0][rows.stop]]].sum())
        columns, values = np.empty(most + 1, np.int32), np.empty(most + 1, np.float32)
        outputs = listed[rows], lengths, columns, values
        how = room, excess, floors, code
        count = _split(a, b, items[rows], rows.start, *how, sums.array, keys.array, *outputs)
        return lengths, columns[:count], values[:count]

    lengths, columns, values = edges = Growing(np.int64), Growing(np.int32), Growing(np.float32)
    cost = 512 if room == width else max(room, 512)
    for block in stream_blocks(multiply, (len(items), cost), 2 * KERNEL_CELLS):
        for so_far, more in zip(edges, block, strict=True):
            so_far.add(more)
    return listed, from_rows(lengths.view(), columns.view(), values.view(), width)


def top_product(
    left: Sparse, right: Sparse, keep: int, operation: Operation = "product", excess: bool = False
) -> Graph:
    """`left @ right`, keeping each row's `keep` largest values, or their `excess` over the next."""
    nothing = np.empty((left.shape[0], 0), np.int32)
    return split_product(left, right, nothing, operation, keep, excess=excess)[1]


def product(left: Sparse, right: Sparse) -> Graph:
    """All of `left @ right`, for factors whose rows are short."""
    return top_product(left, right, right.shape[1])


def strongest(graph: Sparse, keep: int) -> Graph:
    """Each row's `keep` largest edges. On a transposed graph, this keeps hubs from costing N²."""
    rows: Graph = graph.tocsr().astype(np.float32, copy=False)
    if np.diff(rows.indptr).max(initial=0) <= keep:
        return rows
    return top_product(eye_array(graph.shape[0], format="csr"), rows, keep)
