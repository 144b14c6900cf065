"""Approximate nearest neighbours on faiss, with settings that are found from the vectors.

k-means divides the gallery into cells, and a query searches only the cells nearest to it: the
fewest with which a sample of queries finds enough of its exact neighbours.
"""

from functools import partial
from typing import NamedTuple

import faiss
import numpy as np
from threadpoolctl import ThreadpoolController

from rerank.kernels.blocks import map_blocks
from rerank.kernels.nearest import Points, Search
from rerank.kernels.rows import ranks_in
from rerank.kernels.types import ABSENT, Array, Floats, Ints, Items

TARGET = 0.95
SAMPLE = 500
_FEWEST_ITEMS = 10_000
_FEWEST_QUERIES = 10_000
_MOST_SEARCHED = 1 / 8  # of the gallery; beyond that, exact search is as fast
_BLOCK_CELLS = 1 << 22
_NONE = np.iinfo(np.int64).max
_TRAINED_ON, _ROUNDS = 32, 6  # vectors for each cell, and rounds of k-means
_one_thread = partial(ThreadpoolController().select(user_api="openmp").limit, limits=1)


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
    recall = _recall(
        search, checking, (items[checking], squares[checking]), search.sample(checking)
    )
    return Found(items, squares, recall)


def _fewest_probes(search: Search, index: "_Index", sample: Ints) -> int | None:
    truth, probes = search.sample(sample), 1 + index.cells * search.depth // len(search.gallery)
    while probes < index.cells and index.cost(sample, probes) <= _MOST_SEARCHED:
        if _recall(search, sample, index.neighbours(sample, probes), truth) >= TARGET:
            return probes
        probes += -(-probes // 3)
    return None


def _recall(
    search: Search, rows: Ints, found: tuple[Items, Floats], truth: tuple[Items, Floats]
) -> float:
    """The share of exact neighbours found. A tie counts, and an item finding itself does not."""
    items, squares = found
    hits = (ranks_in(truth[0], items) != ABSENT) | (squares == truth[1][:, -1:])
    if search.queries is not search.gallery or search.depth == 1:
        return float(hits.mean())
    others = (hits & (items != rows[:, None])).sum(axis=1).clip(max=search.depth - 1)
    return float(others.mean() / (search.depth - 1))


class _Index:
    """The gallery, cell by cell.

    faiss's own inverted index measures one pair at a time. Here the queries that search a cell do
    so together, in one matrix product. Each block has one thread, so the count changes nothing.
    """

    def __init__(self, search: Search, random: np.random.Generator) -> None:
        self._search, gallery = search, search.gallery
        self.cells, width = int(2 * len(gallery) ** 0.5), gallery.vectors.shape[1]
        chosen = random.choice(len(gallery), min(len(gallery), _TRAINED_ON * self.cells), False)
        means = faiss.Kmeans(width, self.cells, niter=_ROUNDS, min_points_per_centroid=1, seed=0)
        with _one_thread():
            means.train(gallery.screened(np.sort(chosen)))
        self._centres = means.centroids
        cells = self._cells_of(gallery)
        self._query_cells = cells if search.queries is gallery else self._cells_of(search.queries)
        self._members = np.argsort(cells, kind="stable").astype(np.int32)
        self._vectors = gallery.screened(self._members)
        self._sizes = np.bincount(cells, minlength=self.cells)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def _cells_of(self, points: Points) -> Ints:
        def nearest(block: slice) -> Array:
            with _one_thread():
                return np.asarray(faiss.knn(points.screened(block), self._centres, 1)[1][:, 0])

        return np.concatenate(map_blocks(nearest, (len(points), 1), 4096))

    def cost(self, rows: Ints, probes: int) -> float:
        """The share of the gallery that these queries search, on average."""
        with _one_thread():
            cells = faiss.knn(self._search.queries.screened(rows), self._centres, probes)[1]
        return float(self._sizes[cells].sum() / len(rows) / len(self._members))

    def neighbours(self, rows: Ints, probes: int) -> tuple[Items, Floats]:
        search = self._search
        shape = len(rows), search.depth
        items, squares = np.empty(shape, np.int32), np.empty(shape)
        order = np.argsort(self._query_cells[rows], kind="stable")  # so that they share cells

        def find(block: slice) -> None:
            places, wider = order[block], probes
            while len(places):  # small cells may not fill a list
                with _one_thread():
                    keys = self._probe(rows[places], min(wider, self.cells))
                done = places[full := keys[:, -1] != _NONE]
                found = search.settled(search.queries, rows[done], keys[full])
                items[done], squares[done], _ = found
                places, wider = places[~full], 2 * wider

        searched = probes * len(self._members) // self.cells
        map_blocks(find, (len(rows), max(searched, _BLOCK_CELLS // 512)), _BLOCK_CELLS)
        return items, squares

    def _probe(self, rows: Ints, probes: int) -> Ints:
        """The nearest members of each query's nearest cells, as sorted keys."""
        vectors, depth = self._search.queries.screened(rows), self._search.depth
        cells = faiss.knn(vectors, self._centres, probes)[1]
        # A row of the table has its query's cells side by side. No cell gives more than `depth`.
        sizes = self._sizes[cells].clip(max=depth)
        ends = np.cumsum(sizes, axis=1)
        keys = np.full((len(rows), max(depth, ends.max())), _NONE)
        order = np.argsort(cells, axis=None, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(cells.flat[order])) + 1):
            cell, asking, size = cells.flat[group[0]], group // probes, sizes.flat[group[0]]
            members = slice(self._starts[cell], self._starts[cell] + self._sizes[cell])
            if size:
                values = faiss.pairwise_distances(vectors[asking], self._vectors[members])
                found = values.clip(0).view(np.int32).astype(np.int64) << 32
                found |= self._members[members]
                if size < found.shape[1]:
                    found.partition(size - 1)
                columns = ends.flat[group][:, None] - np.arange(size, 0, -1)
                keys[asking[:, None], columns] = found[:, :size]
        keys.partition(depth - 1)
        return np.sort(keys[:, :depth])
