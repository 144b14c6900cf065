"""Collections: lists in which query i is item i. Telling them, and keeping each query first."""

import numpy as np

from rerank.kernels.rows import descending, take_rows
from rerank.kernels.types import PADDING, Bools, Floats, Items

# Approximate search misses a few queries in their own lists. Queries that are merely numbered
# like their best match, as captions and images are, miss far more.
USUAL_SHARE = 0.95


def own_cells(items: Items) -> Bools:
    """Where each list holds its own query."""
    cells: Bools = items == np.arange(len(items), dtype=np.int32)[:, None]
    return cells


def leads(items: Items) -> Bools:
    """Per list: does its own query come first, or behind nothing but duplicates of itself?"""
    if items.size == 0:
        return np.zeros(len(items), bool)
    result: Bools = items[:, 0] == np.arange(len(items))
    rows = np.flatnonzero(~result & (items[:, 0] < len(items)))
    # A duplicate has the same list, so it ranks the query as high as the query does.
    own, leader = items[rows] == rows[:, None], items[items[rows, 0]] == rows[:, None]
    as_high = leader.argmax(axis=1) <= own.argmax(axis=1)
    same_start = items[items[rows, 0], 0] == items[rows, 0]
    result[rows] = own.any(axis=1) & leader.any(axis=1) & as_high & same_start
    return result


def is_collection(items: Items) -> bool:
    """Do the lists name only queries, and either start with their own or all leave it out?"""
    if len(items) < 2 or not 0 <= items.max(initial=PADDING) < len(items):
        return False
    return bool(leads(items).mean() >= USUAL_SHARE or not own_cells(items).any())


def query_first(
    items: Items, scores: Floats | None, where: Bools | bool = True
) -> tuple[Items, Floats | None]:
    """Put each query, or those `where` says, at the head of its list, with the best score."""
    own = np.arange(len(items), dtype=np.int32)
    rows = np.flatnonzero(~own_cells(items[:, :1]).any(axis=1) & where)
    if len(rows) == 0:
        return items, scores
    # The query goes in front, and its old place, or else a new last column, drops out.
    wider = np.column_stack([own[rows], items[rows], np.full(len(rows), PADDING, np.int32)])
    again = wider == own[rows, None]
    again[:, 0] = False
    order = descending(~again)[:, :-1]
    items = np.pad(items, ((0, 0), (0, 1)), constant_values=PADDING)
    items[rows] = take_rows(wider, order)
    width = items.shape[1] - int((items[:, -1] == PADDING).all())
    if scores is not None:
        scores = np.pad(scores, ((0, 0), (0, 1)), constant_values=-np.inf)
        best = np.where(wider[:, 1] == PADDING, 0, scores[rows, 0])
        scores[rows] = take_rows(np.column_stack([best, scores[rows]]), order)
        scores = scores[:, :width]
    return items[:, :width], scores
