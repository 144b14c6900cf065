"""Sorting, selecting and padding along rows, in NumPy alone."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import ABSENT, PADDING, Array, Bools, Floats, Ints, Items


class Growing:
    """An array that is added to. Joining blocks at the end would take twice the memory."""

    def __init__(self, dtype: type) -> None:
        self._dtype, self._bytes = np.dtype(dtype), bytearray()

    def __len__(self) -> int:
        return len(self._bytes) // self._dtype.itemsize

    def add(self, values: Array) -> None:
        self._bytes += np.ascontiguousarray(values, self._dtype).reshape(-1).data

    def view(self) -> Array:
        """The values so far, flat. Nothing can be added while this view lives."""
        return np.frombuffer(self._bytes, self._dtype)


def take_rows(values: Array, columns: Ints) -> Array:
    """`values[i, columns[i, j]]`, several times as fast as `np.take_along_axis`."""
    starts = np.arange(len(values))[:, None] * values.shape[1]
    return np.asarray(values.take(columns + starts, mode="wrap"))


def pad_rows(flat: Array, lengths: Ints, fill: float = PADDING) -> Array:
    """Lay consecutive runs of `flat` out as rows, filled up to the longest."""
    width = int(lengths.max(initial=0))
    if len(flat) == len(lengths) * width:
        return flat.reshape(len(lengths), width)
    rows = np.full((len(lengths), width), fill, flat.dtype)
    rows[np.arange(width) < lengths[:, None]] = flat
    return rows


def renumber(items: Items, numbers: Ints) -> Items:
    """Replace each item by `numbers[item]`. Padding stays padding."""
    table = np.append(numbers, PADDING).astype(np.int32)
    result = np.empty(items.shape, np.int32)
    map_blocks(lambda b: table.take(items[b], out=result[b], mode="wrap"), items.shape, 1 << 18)
    return result


def _flip_negatives(bits: Ints) -> Ints:
    """Turn sign-and-magnitude integers into ordinary ones, or back."""
    signs = bits >> (8 * bits.itemsize - 1)
    flipped: Ints = bits ^ (signs & np.iinfo(bits.dtype).max)
    flipped -= signs
    return flipped


def ordinals(values: Array) -> Ints:
    """Integers that count floats in their order: neighbouring floats differ by one."""
    return _flip_negatives(values.view(f"i{values.itemsize}"))


def falling_keys(values: Floats, ties: Ints) -> Ints:
    """Integers that sort by falling value, and then by `ties`, which are below the row width.

    NumPy's vectorised sort is unstable and its stable one slow, so `ties` takes the place of the
    values' last bits.
    """
    mask = (1 << values.shape[1].bit_length()) - 1
    bits = values.view(np.int64)
    keys: Ints = (mask >> 1) - (bits if bits.min(initial=0) == 0 else _flip_negatives(bits))
    keys &= ~mask
    keys |= ties
    return keys


def descending(keys: Array) -> Ints:
    """The columns of each row, highest key first, with ties left in their order."""
    columns, bits = np.arange(keys.shape[1], dtype=np.int32), keys.shape[1].bit_length()
    if keys.itemsize > 4:
        values = np.asarray(keys, np.float64)
        order = falling_keys(values, columns)
    else:
        whole = ordinals(np.asarray(keys, np.float32)) if keys.dtype.kind == "f" else keys
        order = np.multiply(whole, -(1 << bits), dtype=np.int64)
        order |= columns
    order.sort(axis=1)
    order &= (1 << bits) - 1
    if keys.itemsize > 4:  # their last bits were lost
        ordered = take_rows(values, order)
        wrong = (ordered[:, 1:] > ordered[:, :-1]).any(axis=1)
        order[wrong] = np.argsort(-values[wrong], axis=1, kind="stable")
    return order


def sort_rows(
    items: Items, keys: Array, out_keys: Array | None = None, lead: bool = False
) -> Items:
    """Sort each row stably, highest key first and padding last. Sorted keys go to `out_keys`.

    With `lead`, the first item stays, and its key rises to the row's highest.
    """
    result = np.empty(items.shape, np.int32)

    def sort(block: slice) -> None:
        own, values = items[block], keys[block]
        if (own[:, -1:] == PADDING).any():
            values = np.where(own == PADDING, -np.inf, values)
        if values.dtype.kind == "f" and np.isnan(values.max(initial=0)):
            raise FloatingPointError("a sort key is NaN")
        if lead:
            values = values.copy()
            values[:, 0] = values.max(axis=1)
        cells = descending(values) + np.arange(len(own))[:, None] * own.shape[1]
        own.take(cells, out=result[block], mode="wrap")
        if out_keys is not None:
            out_keys[block] = values.take(cells, mode="wrap")

    map_blocks(sort, items.shape, 1 << 17)
    return result


def top_columns(scores: Floats, depth: int) -> tuple[Items, Floats]:
    """The `depth` best columns of each row, and their scores. Ties keep their column order."""
    rows, width = scores.shape
    depth = min(depth, width)
    if 0 < depth < width // 2:
        bar = np.partition(scores, width - depth, axis=1)[:, width - depth, None]
        row, column = np.divmod(np.flatnonzero(scores >= bar), width)
        lengths = np.bincount(row, minlength=rows)
        columns, kept = pad_rows(column, lengths), pad_rows(scores[row, column], lengths, -np.inf)
    else:
        columns, kept = np.tile(np.arange(width), (rows, 1)), scores
    order = descending(kept)[:, :depth]
    return take_rows(columns, order).astype(np.int32), take_rows(kept, order)


def first_repeat(items: Items) -> tuple[int, int] | None:
    """The first row that holds an item twice, and that item."""

    def find(block: slice) -> tuple[int, int] | None:
        ordered = np.sort(items[block], axis=1)
        twice = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != PADDING)
        if not twice.any():
            return None
        row, column = np.argwhere(twice)[0]
        return block.start + int(row), int(ordered[row, column])

    return next(filter(None, map_blocks(find, items.shape, 1 << 18)), None)


def separate_ties(scores: Floats, must_fall: Bools, precision: type[np.floating]) -> Floats:
    """Lower scores just enough that, read at `precision`, they fall wherever `must_fall` is set.

    `must_fall[i, j]` compares column j with column j - 1.
    """
    largest = np.finfo(precision).max / 2  # leaves room to step down from an infinity
    rounded = scores.clip(-largest, largest).astype(precision)
    steps = np.cumsum(must_fall, axis=1)
    before = ordinals(rounded)
    after = (np.minimum.accumulate(before + steps, axis=1) - steps).astype(before.dtype)
    changed = (after != before) | (must_fall.any(axis=1, keepdims=True) & (abs(scores) > largest))
    lowered = np.where(changed, _flip_negatives(after).view(precision), scores)
    return np.minimum.accumulate(lowered, axis=1)


def ranks_in(lists: Items, items: Items) -> Items:
    """The rank of each `items[i, j]` in `lists[i]`, or ABSENT."""
    depth, width = lists.shape[1], lists.shape[1] + items.shape[1]
    result, bits = np.full(items.shape, ABSENT, np.int32), width.bit_length()

    def find(block: slice) -> None:
        # Sorted by item and then column, a wanted item comes after its place in the list.
        both = np.concatenate([lists[block], items[block]], axis=1)
        narrow = int(both.max()).bit_length() + bits < 32
        packed = np.left_shift(both, bits, dtype=np.int32 if narrow else np.int64)
        packed |= np.arange(width, dtype=packed.dtype)
        packed.sort(axis=1)
        columns = packed & ((1 << bits) - 1)
        packed >>= bits
        same = np.zeros(packed.shape, bool)
        same[:, 1:] = (packed[:, 1:] == packed[:, :-1]) & (packed[:, 1:] != PADDING)
        found = np.flatnonzero(same & (columns >= depth))
        first = found - 1
        while (again := same.take(first)).any():  # an item may be wanted several times
            first -= again
        ranks, cells = columns.take(first), found // width * (width - depth) + columns.take(found)
        result[block].put(cells - depth, np.where(ranks < depth, ranks, ABSENT))

    if lists.size and items.size:
        map_blocks(find, (len(lists), width), 1 << 17)
    return result


def shared_by_depth(a: Items, b: Items) -> Ints:
    """[i, k]: how many items the top k + 1 of `a[i]` and of `b[i]` share, to the depth of `a`."""
    count, depth = a.shape
    joins = np.maximum(ranks_in(b, a), np.arange(depth)).clip(max=depth)
    cells = joins + np.arange(count)[:, None] * (depth + 1)
    joined = np.bincount(cells.reshape(-1), minlength=count * (depth + 1))
    return np.cumsum(joined.reshape(count, -1)[:, :depth], axis=1)
