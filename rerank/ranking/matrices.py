"""Distance and similarity matrices as ranked lists, and back, a block of rows at a time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from rerank import limits
from rerank.errors import RerankError, RowError
from rerank.kernels.blocks import map_blocks, stream_blocks
from rerank.kernels.rows import separate_ties, top_columns
from rerank.kernels.types import PADDING, Array, Bools, Floats, Items
from rerank.ranking import validation
from rerank.ranking.collection import USUAL_SHARE, query_first
from rerank.ranking.names import NamesLike, distinct

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from rerank.ranking import Ranking

MatrixKind = Literal["distance", "similarity"]

KEPT_BYTES = 24
"""The memory for each value that is kept: an item and a score, in blocks and then joined."""
KEEP_LESS = "Keep less of each row, as with --depth 1000."


class TopRows(NamedTuple):
    """What is kept of a block of rows."""

    items: Items
    scores: Floats
    diagonal_is_best: Bools
    width: int


def top_rows(values: Array, kind: MatrixKind, depth: int | None, first_row: int) -> TopRows:
    with np.errstate(all="ignore"):
        scores = np.multiply(values, -1 if kind == "distance" else 1, dtype=np.float64)
    if np.isnan(scores).any():
        row = first_row + np.isnan(scores).any(axis=1).argmax()
        raise RowError(row, "a value is NaN. Give it a number.")
    items, best = top_columns(scores, depth or scores.shape[1])
    diagonal = scores.diagonal(first_row)
    return TopRows(items, best, diagonal == best[: len(diagonal), 0], scores.shape[1])


def from_blocks(
    blocks: Iterable[TopRows],
    kind: MatrixKind,
    *,
    query_names: NamesLike | None = None,
    item_names: NamesLike | None = None,
    collection: bool | None = None,
) -> dict[str, Any]:
    """The arguments that make a Ranking of the blocks."""
    item_blocks, score_blocks, diagonals, widths = zip(*blocks, strict=True)
    items, scores, led = map(np.concatenate, (item_blocks, score_blocks, diagonals))
    del item_blocks, score_blocks
    queries, names = (None if ids is None else distinct(ids) for ids in (query_names, item_names))
    if names is not None and len(names) != widths[0]:
        raise RerankError(f"the matrix has {widths[0]} columns but there are {len(names)} names.")
    square = len(items) == widths[0]
    if collection and not square:
        raise RerankError(f"a collection's matrix is square, not {len(items)} × {widths[0]}.")
    if collection is None:
        same_ids = queries is None or names is None or queries.equals(names)
        collection = square and same_ids and bool(led.mean() >= USUAL_SHARE)
    if collection:  # among duplicates, the query itself comes first
        depth = items.shape[1]
        items, scores = (np.asarray(rows)[:, :depth] for rows in query_first(items, scores, led))
    return {
        "items": items,
        "scores": scores,
        "score_kind": kind,
        "query_names": queries,
        "item_names": names,
        "n_items": widths[0],
        "collection": collection,
        "copy": False,
    }


def from_array(
    matrix: ArrayLike, kind: MatrixKind, depth: int | None, **ids: Any
) -> dict[str, Any]:
    values = validation.numbers(matrix, "a matrix")
    check_shape(values.shape, values.dtype, depth)
    blocks = stream_blocks(lambda b: top_rows(values[b], kind, depth, b.start), values.shape)
    return from_blocks(blocks, kind, **ids)


def check_shape(shape: tuple[int, ...], dtype: np.dtype[Any], depth: int | None) -> None:
    """Refuse what is no matrix, or one whose lists would not fit."""
    if len(shape) != 2 or 0 in shape or dtype.kind not in "biuf":
        raise RerankError(f"a matrix has rows of numbers, not {dtype} {shape}.")
    kept = min(
        shape[1], shape[1] if depth is None else validation.count(depth, "depth") or shape[1]
    )
    job = f"the top {kept:,} of each row of a {shape[0]:,} × {shape[1]:,} matrix"
    limits.check_memory(shape[0] * kept * KEPT_BYTES, job, KEEP_LESS)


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
        if self._ranking.collection:  # a reader lets the diagonal win its ties
            must_fall[:, 1:2] &= (
                items[:, :1] != np.arange(*rows.indices(len(self._ranking)))[:, None]
            )
        scores = separate_ties(self._scores[rows] + self._shift, must_fall, np.float64)
        matrix = np.full((len(items), self._ranking.n_items), self._absent)
        matrix[(listed & (scores < self._absent)).any(axis=1)] = -np.inf
        matrix[np.nonzero(listed)[0], items[listed]] = scores[listed]
        return 0 - matrix if self._negate else matrix  # unlike -x, 0 - x never gives -0
