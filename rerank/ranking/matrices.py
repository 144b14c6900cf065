"""Distance and similarity matrices as ranked lists, and back, a block of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa

from rerank import limits
from rerank.errors import RerankError, RowError
from rerank.kernels.blocks import BLOCK_CELLS, map_blocks, map_ordered
from rerank.kernels.rows import Growing, separate_ties, top_columns
from rerank.kernels.types import PADDING, Array, Bools, Floats, Items
from rerank.ranking import direction, validation
from rerank.ranking.collection import own_cells, placed
from rerank.ranking.direction import MatrixKind
from rerank.ranking.names import Names
from rerank.ranking.options import Options
from rerank.ranking.origin import Fact
from rerank.ranking.ragged import Ragged
from rerank.ranking.said import Matrix

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from rerank.ranking import Ranking

KEPT_BYTES = 24
"""The memory for each value that is kept: an item and a score, and room to grow."""
KEEP_LESS = "Keep less of each row, as with `depth=1000`."


def from_array(matrix: ArrayLike, depth: int | None) -> Matrix:
    values = validation.numbers(matrix, "a matrix")
    if values.ndim != 2 or values.size == 0:
        raise RerankError(f"a matrix has rows of numbers, not {values.dtype} {values.shape}.")
    check_size(values.shape, depth)
    step = max(1, BLOCK_CELLS // values.shape[1])
    blocks = ((values[start : start + step], None) for start in range(0, len(values), step))
    return Matrix(values[: direction.HEAD_ROWS], blocks)


def check_size(shape: tuple[int, ...], depth: int | None) -> None:
    """Refuse a matrix whose lists would not fit."""
    kept = min(shape[1], depth or shape[1])
    job = f"the top {kept:,} of each row of a {shape[0]:,} × {shape[1]:,} matrix"
    limits.check_memory(shape[0] * kept * KEPT_BYTES, job, KEEP_LESS)


def ranked(
    matrix: Matrix, named: bool, options: Options
) -> tuple[Ragged, Names | None, MatrixKind, list[Fact]]:
    """The best columns of each row, the rows' labels, and what the values are taken for."""
    width = matrix.head.shape[1]
    if not named and options.lists is None and options.layout is None:
        direction.check_unsorted(matrix.head)
    kind, fact = direction.of(matrix.head, cast(MatrixKind | None, options.format))
    nan_masks = len(matrix.head) > 1 and np.isnan(matrix.head.diagonal()).all()

    def top(job: tuple[Array, int]) -> tuple[Items, Floats, Bools]:
        values, first = job
        with np.errstate(all="ignore"):
            scores = np.multiply(values, -1 if kind == "distance" else 1, dtype=np.float64)
        own = np.arange(len(scores.diagonal(first)))
        if nan_masks:
            scores[own, first + own] = np.fmax(scores[own, first + own], -np.inf)
        worst = scores.min(axis=1)
        if np.isnan(worst).any():
            raise RowError(first + np.isnan(worst).argmax(), "a value is NaN. Give it a number.")
        items, best = top_columns(scores, options.depth or width)
        if options.collection:  # among duplicates, the query itself comes first
            tied = own[scores.diagonal(first) == best[own, 0]]
            items[tied] = placed(items[tied], None, first + tied, 0)[0][:, : items.shape[1]]
        return items, best, (scores.diagonal(first) == worst[own]) & (worst < best[:, 0])[own]

    labels: list[Names] = []

    def numbered() -> Iterator[tuple[Array, int]]:
        first = 0
        for values, names in matrix.blocks:
            yield values, first
            first += len(values)
            labels.extend([] if names is None else [names])

    items, scores, masked = Growing(np.int32), Growing(float), 0
    for found, values, worst in map_ordered(top, numbered()):
        items.add(found)
        scores.add(values)
        masked += int(worst.sum())
    shape = -1, min(width, options.depth or width)
    lists, facts = Ragged.of(items.view().reshape(shape), scores.view()), [fact]
    if masked == len(lists) == width > 2 and options.collection is not False:
        lists = _without_diagonal(lists)
        text = "the diagonal is the worst of every row, so it is a mask, and is left out."
        facts.append(Fact("order", text, stated=False))
    return lists, pa.concat_arrays(labels) if labels else None, kind, facts


def _without_diagonal(lists: Ragged) -> Ragged:
    assert lists.scores is not None
    others = ~own_cells(lists.items.reshape(len(lists), -1))
    kept = others.reshape(-1)
    return Ragged(lists.items[kept], others.sum(axis=1), lists.scores[kept])


class MatrixRows:
    """A Ranking seen as a matrix: slice it for rows, which sort back into the same lists."""

    def __init__(self, ranking: Ranking, kind: MatrixKind) -> None:
        limits.check_items(ranking.n_items)
        self._ranking, self._negate = ranking, kind == "distance"
        ranks = -np.arange(ranking.depth, dtype=np.float64)
        scores = ranking.scores
        self._scores = np.broadcast_to(ranks, ranking.items.shape) if scores is None else scores
        known = (ranking.items != PADDING) & np.isfinite(self._scores)
        best = self._scores.max(where=known, initial=-np.inf) if known.any() else 0
        worst = self._scores.min(where=known, initial=best)
        # Scores of the other kind are mirrored, so that they start at 0 as users expect.
        were_distances = scores is None or ranking.score_kind == "distance"
        self._shift = 0.0
        if were_distances != (kind == "distance"):
            self._shift = 1 - worst if were_distances else -best
        self._absent = worst + self._shift - max(1.0, abs(worst + self._shift) / 1024)

    def whole(self) -> Floats:
        shape = len(self._ranking), self._ranking.n_items
        job = f"a matrix of {shape[0]:,} × {shape[1]:,}"
        limits.check_memory(8 * shape[0] * shape[1], job, "Use the Ranking's items and scores.")
        matrix = np.empty(shape)
        map_blocks(lambda block: np.copyto(matrix[block], self[block]), shape)
        return matrix

    def __getitem__(self, rows: slice) -> Floats:
        items = self._ranking.items[rows]
        listed = items != PADDING
        must_fall = np.zeros(items.shape, bool)
        must_fall[:, 1:] = (items[:, 1:] < items[:, :-1]) & listed[:, 1:]
        scores = separate_ties(self._scores[rows] + self._shift, must_fall, np.float64)
        matrix = np.full((len(items), self._ranking.n_items), self._absent)
        matrix[(listed & (scores < self._absent)).any(axis=1)] = -np.inf
        matrix[np.nonzero(listed)[0], items[listed]] = scores[listed]
        return 0 - matrix if self._negate else matrix  # unlike -x, 0 - x never gives -0
