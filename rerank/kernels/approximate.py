"""Approximate nearest neighbours on faiss, with settings that are found from the vectors.

k-means divides the gallery into cells, and a query searches only the cells nearest to it: the
fewest with which a sample of queries finds enough of its exact neighbours.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import faiss
import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.nearest import Search
from rerank.kernels.rows import take_rows
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items

TARGET = 0.95
SAMPLE = 500
_FEWEST_ITEMS = 10_000
_FEWEST_QUERIES = 10_000
_MOST_SEARCHED = 1 / 8  # of the cells; beyond that, exact search's matrix products are faster
_TRAINED_ON, _ROUNDS = 32, 6  # vectors for each cell, and rounds of k-means


class Found(NamedTuple):
    """Items and squared distances, and the recall of a sample that chose no setting."""

    items: Items
    squares: Floats
    recall: float


def approximate(search: Search) -> Found | None:
    """Every query's neighbours, or None where an exact search is as fast."""
    size, count = len(search.gallery), len(search.queries)
    if size < _FEWEST_ITEMS or count < _FEWEST_QUERIES or search.depth > size * _MOST_SEARCHED / 2:
        return None
    random = np.random.default_rng(0)
    tuning, checking = random.choice(count, (2, SAMPLE), replace=False)
    index = _Index(search, random)
    if (probes := _fewest_probes(search, index, tuning)) is None:
        return None
    items, squares = index.neighbours(np.arange(count), probes)
    recall = _recall(search, checking, items[checking], search.sample(checking)[1])
    return Found(items, squares, recall)


def _fewest_probes(search: Search, index: "_Index", sample: Ints) -> int | None:
    truth, probes = search.sample(sample)[1], 1 + index.cells * search.depth // len(search.gallery)
    while probes <= index.cells * _MOST_SEARCHED:
        if _recall(search, sample, index.neighbours(sample, probes)[0], truth) >= TARGET:
            return probes
        probes += -(-probes // 3)
    return None


def _recall(search: Search, rows: Ints, items: Items, truth: Floats) -> float:
    """The share of exact neighbours found. A tie counts, and an item finding itself does not."""
    hits = search.measure(rows, items) <= truth[:, -1:]
    if search.queries is not search.gallery or search.depth == 1:
        return float(hits.mean())
    others = (hits & (items != rows[:, None])).sum(axis=1).clip(max=search.depth - 1)
    return float(others.mean() / (search.depth - 1))


class _Index:
    """faiss does each block on one thread, so that the thread count changes nothing."""

    def __init__(self, search: Search, random: np.random.Generator) -> None:
        self._search, gallery = search, search.gallery
        self.cells, width = int(2 * len(gallery) ** 0.5), gallery.vectors.shape[1]
        self._centres = faiss.IndexFlatL2(width)
        chosen = random.choice(len(gallery), min(len(gallery), _TRAINED_ON * self.cells), False)
        means = faiss.Kmeans(width, self.cells, niter=_ROUNDS, min_points_per_centroid=1, seed=0)
        with _one_thread():
            means.train(gallery.screened(np.sort(chosen)))
        self._centres.add(means.centroids)
        self._index = faiss.IndexIVFFlat(self._centres, width, self.cells)
        vectors = gallery.screened(slice(None))
        self._own_cells = self._cells_of(vectors)
        self._index.add_core(
            len(vectors), faiss.swig_ptr(vectors), None, faiss.swig_ptr(self._own_cells)
        )
        if search.queries is not gallery:
            self._own_cells = self._cells_of(search.queries.screened(slice(None)))

    def _cells_of(self, vectors: Array) -> Ints:
        def nearest(block: slice) -> Array:
            with _one_thread():
                return np.asarray(self._centres.search(vectors[block], 1)[1][:, 0])

        return np.concatenate(map_blocks(nearest, (len(vectors), 1), 4096))

    def neighbours(self, rows: Ints, probes: int) -> tuple[Items, Floats]:
        search = self._search
        shape = len(rows), search.depth
        items, squares = np.empty(shape, np.int32), np.empty(shape)
        order = np.argsort(self._own_cells[rows], kind="stable")  # keeps their cells in the cache

        def find(block: slice) -> None:
            places, wider = order[block], probes
            while len(places):  # small cells may not fill a list
                settings = faiss.SearchParametersIVF()
                settings.nprobe = min(wider, self.cells)
                with _one_thread():
                    vectors = search.queries.screened(rows[places])
                    values, found = self._index.search(vectors, search.depth, params=settings)
                ranks = np.lexsort((found, values))
                items[places] = take_rows(found, ranks)
                squares[places] = take_rows(values, ranks).clip(0).astype(float) * search.unit**2
                places, wider = places[(found == PADDING).any(axis=1)], 2 * wider

        map_blocks(find, (len(rows), 1), 256)
        return items, squares


@contextmanager
def _one_thread() -> Iterator[None]:
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
