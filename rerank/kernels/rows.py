"""Sorting, selecting and padding along rows, in NumPy alone."""

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import PADDING, Array, Bools, Floats, Ints, Items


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


def descending(keys: Array, *, exact: bool = True) -> Ints:
    """The columns of each row, highest key first, with ties left in their order.

    NumPy's vectorised sort is unstable and its stable one slow, so the column takes the place of
    the key's last bits. Unless `exact`, keys that differ only there count as tied, as befits sums
    whose last bits are rounding noise.
    """
    keys = np.asarray(keys, np.float64)
    mask = (1 << keys.shape[1].bit_length()) - 1
    packed = ordinals(keys)
    np.subtract(mask >> 1, packed, out=packed)  # reverses the order, and rounds to nearest
    packed &= ~mask
    packed |= np.arange(keys.shape[1])
    packed.sort(axis=1)
    packed &= mask
    if exact:
        ordered = take_rows(keys, packed)
        wrong = (ordered[:, 1:] > ordered[:, :-1]).any(axis=1)
        packed[wrong] = np.argsort(-keys[wrong], axis=1, kind="stable")
    return packed


def sort_rows(items: Items, keys: Array, *, keep_keys: bool) -> tuple[Items, Floats | None]:
    """Sort each row stably, highest key first and padding last. Also returns the sorted keys."""
    result = np.empty(items.shape, np.int32)
    scores = np.empty(items.shape) if keep_keys else None

    def sort(block: slice) -> None:
        masked = np.where(items[block] == PADDING, -np.inf, keys[block])
        order = descending(masked)
        result[block] = take_rows(items[block], order)
        if scores is not None:
            scores[block] = take_rows(masked, order)

    map_blocks(sort, items.shape)
    return result, scores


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
