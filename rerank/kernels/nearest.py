"""Exact nearest neighbours: screened by float32 matrix products, settled in float64.

A tile of products serves its rows and, within one set, its columns too, which halves the work.
Only distances too close together for float32 to order are worked out again.

The last bits of a product depend on its place in a tile. Tiles are therefore the same whether all
queries are searched or only some, so that both give identical scores.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rerank.kernels.blocks import blas_threads, by_rows, map_blocks
from rerank.kernels.jit import Scratch, helper, kernel
from rerank.kernels.rows import descending, take_rows
from rerank.kernels.select import LOW_BITS, pack, select, unpack
from rerank.kernels.types import Array, Bools, Floats, Ints, Items

_CHUNK = 32
_MOST_TILES = 1 << 19
# Bounds a screened squared distance's error, as a share of the two squared norms.
_ROUNDING = 16 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Points:
    """Points, exactly (`vectors` times `scales`) and as screened (centred, in float32).

    Attributes:
        norms: The squared norms, as screened.
        screened: Gives some rows as screened.
    """

    vectors: Array
    scales: Floats
    norms: Array
    screened: Callable[[slice | Ints], Array]

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: Ints) -> "Points":
        screened = self.screened(rows)
        return Points(self.vectors[rows], self.scales[rows], self.norms[rows], screened.__getitem__)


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
    rows_at: int,
    columns_at: int,
    mirrored: bool,
    out_keys: Ints,
    out_counts: Ints,
    out_bars: Array,
) -> None:
    """Offer a tile, which starts at items (top, left), to the candidates at those places."""
    width = products.shape[1]
    column_bars = out_bars[columns_at:]
    for r in range(len(products)):
        row, norm, line = rows_at + r, row_norms[r], products[r]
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
                    _offer(value, top + r, columns_at + column, out_keys, out_counts, out_bars)


Scaled = tuple[Array, Floats]


@helper
def _measure(queries: Scaled, gallery: Scaled, items: Items, wanted: Bools, out: Floats) -> None:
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


# A kernel has one set of types, so each precision gets its own.
@kernel
def _measure32(queries: Scaled, gallery: Scaled, items: Items, wanted: Bools, out: Floats) -> None:
    _measure(queries, gallery, items, wanted, out)


@kernel
def _measure64(queries: Scaled, gallery: Scaled, items: Items, wanted: Bools, out: Floats) -> None:
    _measure(queries, gallery, items, wanted, out)


def _side(gallery: Points) -> int:
    """Small enough that there are tiles to share out."""
    return int(np.clip(len(gallery) // 128 * _CHUNK, 256, 768))


def _candidates(queries: Points, gallery: Points, rows: slice, keep: int) -> Ints:
    """For each query in `rows`, its `keep` nearest by screening, as sorted keys."""
    side, count, same = _side(gallery), rows.stop - rows.start, queries is gallery
    keys, counts = np.empty((count, 2 * keep), np.int64), np.zeros(count, np.int64)
    # Other queries that share a tile with ours are sent to the bars at the end, which none passes.
    bars = np.repeat(np.array([np.inf, -np.inf], np.float32), [count, side])
    tops, lefts = range(rows.start, rows.stop, side), range(0, len(gallery), side)
    tiles = [
        (left, top) if same and left < top else (top, left)
        for left in lefts
        for top in tops
        if not (same and rows.start <= left < top)
    ]
    if same and tops == lefts:  # the tiles of one diagonal seldom wait for each other's rows
        tiles.sort(key=lambda tile: tile[1] - tile[0])
    locks, buffer = {top: threading.Lock() for top in tops}, Scratch(side**2, np.float32)

    @lru_cache(len(tops) + 8)
    def screened(of_gallery: bool, start: int) -> Array:
        return (gallery if of_gallery else queries).screened(slice(start, start + side))

    def screen(tile: tuple[int, int]) -> None:
        top, left = tile
        a, b = screened(same, top) * np.float32(-2), screened(True, left)
        products = np.matmul(a, b.T, out=buffer.array[: len(a) * len(b)].reshape(len(a), len(b)))
        mirrored = same and top != left
        ours = sorted(locks.keys() & (tile if same else [top]))  # whose candidates it changes
        rows_at, columns_at = (at - rows.start if at in ours else count for at in (top, left))
        with ExitStack() as stack:
            for start in ours:
                stack.enter_context(locks[start])
            norms = queries.norms[top : top + side], gallery.norms[left : left + side]
            _screen(products, *norms, top, left, rows_at, columns_at, mirrored, keys, counts, bars)

    def best(keys: Ints, counts: Ints) -> Ints:
        found = np.where(np.arange(2 * keep) < counts[:, None], keys, np.iinfo(np.int64).max)
        found.sort(axis=1)
        return found[:, :keep]

    map_blocks(lambda block: screen(tiles[block.start]), (len(tiles), 1), cells=1)
    return by_rows(best, keys, counts, out=keys[:, :keep])


class Search:
    """Searches a gallery for the `depth` nearest rows to queries, or else to its own rows.

    Results are items and their squared Euclidean distances. Ties keep the gallery's order.

    Args:
        normalise: Whether to bring the vectors to length 1.
        streamed: Whether to keep no copy of the vectors, which may then exceed the memory.
    """

    def __init__(
        self,
        gallery: Array,
        queries: Array | None,
        depth: int,
        *,
        normalise: bool,
        streamed: bool = False,
    ) -> None:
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

        def prepare(vectors: Array, scale: Floats) -> Points:
            def screened(rows: slice | Ints) -> Array:
                own = vectors[rows] * scale[rows, None] if normalise else vectors[rows]
                out = np.empty(own.shape, np.float32)
                return np.asarray(np.divide(own - centre.astype(own.dtype), unit, out=out))

            def fill(block: slice) -> Array:
                centred = screened(block)
                if held is not None:
                    held[block] = centred
                return np.asarray(np.einsum("ij,ij->i", centred, centred))

            held = None if streamed else np.empty(vectors.shape, np.float32)
            norms = np.concatenate(map_blocks(fill, vectors.shape, 1 << 18))
            return Points(vectors, scale, norms, screened if held is None else held.__getitem__)

        points = [prepare(*pair) for pair in zip(sets, scales, strict=True)]
        self.gallery, self.queries, self._unit = points[0], points[-1], unit
        self.depth, self._largest = min(depth, len(gallery)), self.gallery.norms.max()
        self._spare = 8 + depth // 32

    def blocks(self, most: int) -> list[slice]:
        """Runs of whole tiles that `rows` takes, of at most so many queries if that can be."""
        side, count = _side(self.gallery), len(self.queries)
        step = side * max(1, min(most // side, _MOST_TILES * side // len(self.gallery)))
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def rows(self, block: slice) -> tuple[Items, Floats]:
        """Search for all queries, or for one of `blocks`."""
        with blas_threads(1):  # the tiles are the unit of parallel work
            return self._search(self.queries, block, self._spare)

    def sample(self, rows: Ints) -> tuple[Items, Floats]:
        """Search for any queries, and work every distance out in float64."""
        with blas_threads(1):
            return self._search(self.queries[rows], slice(0, len(rows)), self._spare, precise=True)

    def settled(
        self, queries: Points, rows: slice | Ints, keys: Ints, precise: bool = False
    ) -> tuple[Items, Floats, Bools]:
        """The nearest of some queries' sorted candidates, in their exact order.

        Also whether the last candidate is so close that an item which is none may belong.
        """
        found = (keys & LOW_BITS).astype(np.int32)
        if found.min(initial=0) < 0 or found.max(initial=0) >= len(self.gallery):
            raise IndexError("a candidate is not in the gallery")
        values = (keys >> 32).astype(np.int32).view(np.float32).astype(np.float64)
        # An item at squared distance v has a squared norm of at most 2 (the query's + v).
        norm = queries.norms[rows][:, None]
        error = _ROUNDING * (norm + np.minimum(2 * (norm + values), self._largest))
        close = np.diff(values, axis=1) <= 2 * error[:, 1:]
        wanted = (values < 1000 * error) | precise  # small distances have few right digits
        wanted[:, 1:] |= close
        wanted[:, :-1] |= close
        unsure = values[:, -1] - values[:, self.depth - 1] <= 2 * error[:, -1]
        values *= self._unit**2
        exact = queries.vectors[rows], queries.scales[rows]
        measure = _measure32 if queries.vectors.dtype == np.float32 else _measure64
        measure(exact, (self.gallery.vectors, self.gallery.scales), found, wanted, values)
        order = descending(-values)
        tied = (np.diff(take_rows(values, order), axis=1) == 0).any(axis=1)
        order[tied] = np.lexsort((found[tied], values[tied]))
        order = order[:, : self.depth]
        return take_rows(found, order), take_rows(values, order), unsure

    def _search(
        self, queries: Points, rows: slice, spare: int, precise: bool = False
    ) -> tuple[Items, Floats]:
        gallery, depth = self.gallery, self.depth
        keep = min(depth + spare, len(gallery))
        keys = _candidates(queries, gallery, rows, keep)
        items, squares = np.empty((len(keys), depth), np.int32), np.empty((len(keys), depth))

        def settle(block: slice) -> Bools:
            own = slice(rows.start + block.start, rows.start + block.stop)
            items[block], squares[block], unsure = self.settled(queries, own, keys[block], precise)
            result: Bools = unsure & (keep < len(gallery))
            return result

        unsure = np.flatnonzero(np.concatenate(map_blocks(settle, (len(keys), keep))))
        # Ties may reach past the spare candidates. Those rows go again with more, in bounded
        # batches, and precisely, since their tiles depend on which other rows go with them.
        batch = max(1, (1 << 22) // (keep + 8 * spare))
        for some in np.split(unsure, range(batch, len(unsure), batch)) if len(unsure) else []:
            again = queries[rows.start + some], slice(0, len(some))
            items[some], squares[some] = self._search(*again, 8 * spare, precise=True)
        return items, squares
