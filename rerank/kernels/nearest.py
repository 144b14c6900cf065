"""Exact nearest neighbours: screened by float32 matrix products, settled in float64.

A tile of products serves its rows and, within one set, its columns too, which halves the work.
Only distances too close together for float32 to order are worked out again.
"""

import threading
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from rerank.kernels.blocks import blas_threads, map_blocks
from rerank.kernels.jit import Scratch, helper, kernel
from rerank.kernels.rows import descending, take_rows
from rerank.kernels.select import LOW_BITS, pack, select, unpack
from rerank.kernels.types import Array, Bools, Floats, Ints, Items

_CHUNK = 32
# Bounds a screened squared distance's error, as a share of the two squared norms.
_ROUNDING = 16 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class _Points:
    """Points, exactly (`vectors` times `scales`) and as screened (centred, in float32)."""

    vectors: Array
    scales: Floats
    screened: Array
    norms: Array

    def __getitem__(self, rows: Ints) -> "_Points":
        return _Points(*(part[rows] for part in vars(self).values()))


@helper
def _offer(value: float, item: int, row: int, keys: Ints, counts: Ints, bars: Array) -> None:
    """Add to a row's candidates. When they fill their room, the nearer half stays."""
    keys[row, counts[row]] = pack(max(value, 0), item)
    counts[row] += 1
    if counts[row] == keys.shape[1]:
        counts[row] = keys.shape[1] // 2
        select(keys[row], keys.shape[1], counts[row] - 1)
        bars[row] = unpack(keys[row, counts[row] - 1])


@kernel
def _screen(
    products: Array,
    row_norms: Array,
    column_norms: Array,
    top: int,
    left: int,
    mirrored: bool,
    out_keys: Ints,
    out_counts: Ints,
    out_bars: Array,
) -> None:
    width = products.shape[1]
    column_bars = out_bars[left if mirrored else 0 :]
    for r in range(len(products)):
        row, norm, line = top + r, row_norms[r], products[r]
        for start in range(0, width, _CHUNK):
            if start + _CHUNK <= width:  # most chunks hold nothing, which vector code sees at once
                near, bar = False, out_bars[row]
                for offset in range(_CHUNK):
                    c = np.uint64(start + offset)
                    value = norm + column_norms[c] + line[c]
                    near |= value <= (max(bar, column_bars[c]) if mirrored else bar)
                if not near:
                    continue
            for column in range(start, min(start + _CHUNK, width)):
                value = norm + column_norms[column] + line[column]
                if value <= out_bars[row]:
                    _offer(value, left + column, row, out_keys, out_counts, out_bars)
                if mirrored and value <= column_bars[column]:
                    _offer(value, row, left + column, out_keys, out_counts, out_bars)


@kernel
def _measure(
    queries: tuple[Array, Floats],
    gallery: tuple[Array, Floats],
    items: Items,
    wanted: Bools,
    out: Floats,
) -> None:
    for row in range(len(items)):
        for rank in range(items.shape[1]):
            if wanted[row, rank]:
                a, a_scale = queries[0][row], queries[1][row]
                b, b_scale = gallery[0][items[row, rank]], gallery[1][items[row, rank]]
                ratio, total = b_scale / a_scale, 0.0  # exactly 1 between duplicates
                for i in range(len(a)):
                    gap = a[i] - b[i] * ratio
                    total += gap * gap
                out[row, rank] = total * a_scale * a_scale


def _candidates(queries: _Points, gallery: _Points, keep: int) -> Ints:
    """For each query, at least its `keep` nearest by screening, as packed keys."""
    keys = np.full((len(queries.norms), 2 * keep), np.iinfo(np.int64).max)
    counts, bars = np.zeros(len(keys), np.int64), np.full(len(keys), np.inf, np.float32)
    side = int(np.clip(len(gallery.norms) // 128 * _CHUNK, 256, 768))  # enough tiles to share out
    tops, lefts = range(0, len(keys), side), range(0, len(gallery.norms), side)
    same = queries is gallery
    tiles = [(top, left) for left in lefts for top in tops if not same or top <= left]
    if same:  # the tiles of one diagonal seldom wait for each other's rows
        tiles.sort(key=lambda tile: tile[1] - tile[0])
    locks, buffer = {top: threading.Lock() for top in tops}, Scratch(side**2, np.float32)

    def screen(block: slice) -> None:
        top, left = tiles[block.start]
        rows, columns = slice(top, top + side), slice(left, left + side)
        a, b = queries.screened[rows] * np.float32(-2), gallery.screened[columns]
        products = np.matmul(a, b.T, out=buffer.array[: len(a) * len(b)].reshape(len(a), len(b)))
        mirrored = same and top != left
        with ExitStack() as stack:
            for start in (top, left) if mirrored else (top,):
                stack.enter_context(locks[start])
            norms = queries.norms[rows], gallery.norms[columns]
            _screen(products, *norms, top, left, mirrored, keys, counts, bars)

    map_blocks(screen, (len(tiles), 1), cells=1)
    keys[np.arange(2 * keep) >= counts[:, None]] = np.iinfo(np.int64).max
    return keys


def _search(
    queries: _Points, gallery: _Points, depth: int, spare: int, unit: float
) -> tuple[Items, Floats]:
    keep = min(depth + spare, len(gallery.norms))
    keys = _candidates(queries, gallery, keep)
    items, squares = np.empty((len(keys), depth), np.int32), np.empty((len(keys), depth))

    def settle(block: slice) -> Bools:
        best = np.sort(keys[block], axis=1)[:, :keep]
        found = (best & LOW_BITS).astype(np.int32)
        values = (best >> 32).astype(np.int32).view(np.float32).astype(np.float64)
        # An item at squared distance v has a squared norm of at most 2 (the query's + v).
        norm = queries.norms[block, None]
        error = _ROUNDING * (norm + np.minimum(2 * (norm + values), largest))
        close = np.diff(values, axis=1) <= 2 * error[:, 1:]
        wanted = values < 1000 * error  # small distances have few right digits
        wanted[:, 1:] |= close
        wanted[:, :-1] |= close
        unsure = values[:, -1] - values[:, depth - 1] <= 2 * error[:, -1]
        values *= unit**2
        exact = queries.vectors[block], queries.scales[block]
        _measure(exact, (gallery.vectors, gallery.scales), found, wanted, values)
        order = descending(-values)
        tied = (np.diff(take_rows(values, order), axis=1) == 0).any(axis=1)
        order[tied] = np.lexsort((found[tied], values[tied]))
        items[block], squares[block] = (take_rows(a, order[:, :depth]) for a in (found, values))
        result: Bools = unsure & (keep < len(gallery.norms))
        return result

    largest = gallery.norms.max()
    unsure = np.flatnonzero(np.concatenate(map_blocks(settle, (len(keys), keep))))
    # Ties may reach past the spare candidates. Those rows go again with more, in bounded batches.
    batch = max(1, (1 << 22) // (keep + 8 * spare))
    for rows in np.split(unsure, range(batch, len(unsure), batch)) if len(unsure) else []:
        items[rows], squares[rows] = _search(queries[rows], gallery, depth, 8 * spare, unit)
    return items, squares


def nearest(
    gallery: Array, queries: Array | None, depth: int, *, normalise: bool
) -> tuple[Items, Floats]:
    """The `depth` nearest gallery rows to each query, and their squared Euclidean distances.

    Without queries, the gallery is searched with itself. Ties keep the gallery's order.
    """
    sets = [gallery] if queries is None else [gallery, queries]
    dtype = np.result_type(np.float32, *sets)
    sets = [np.ascontiguousarray(vectors, dtype) for vectors in sets]
    scales = [np.ones(len(vectors)) for vectors in sets]
    if normalise:
        scales = [np.einsum("ij,ij->i", v, v, dtype=np.float64) ** -0.5 for v in sets]

    # Centred, and at most 1 in size, vectors lose the least to float32.
    step = max(1, len(gallery) // 128)
    centre = (sets[0][::step] * scales[0][::step, None]).mean(axis=0)
    unit = 1.0 if normalise else max(max(float(v.max()), -float(v.min())) for v in sets) or 1.0

    def prepare(vectors: Array, scale: Floats) -> _Points:
        screened = np.empty(vectors.shape, np.float32)

        def fill(block: slice) -> Array:
            rows = vectors[block] * scale[block, None] if normalise else vectors[block]
            centred = np.divide(rows - centre.astype(rows.dtype), unit, out=screened[block])
            return np.asarray(np.einsum("ij,ij->i", centred, centred))

        return _Points(
            vectors, scale, screened, np.concatenate(map_blocks(fill, vectors.shape, 1 << 18))
        )

    points = [prepare(*pair) for pair in zip(sets, scales, strict=True)]
    with blas_threads(1):  # the tiles are the unit of parallel work
        return _search(points[-1], points[0], min(depth, len(gallery)), 8 + depth // 32, unit)
