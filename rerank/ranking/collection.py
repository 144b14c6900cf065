"""Collections: lists in which query i is item i. Telling them, and moving a query in its list."""

import numpy as np

from rerank.kernels.rows import descending, take_rows
from rerank.kernels.types import ABSENT, PADDING, Bools, Floats, Ints, Items

# Approximate search misses a few queries in their own lists.
USUAL_SHARE = 0.95


def own_cells(items: Items, queries: Ints | None = None) -> Bools:
    """Where each list holds its own query. By default the query of row i is item i."""
    own = np.arange(len(items), dtype=np.int32) if queries is None else queries
    cells: Bools = items == own[:, None]
    return cells


def own_ranks(items: Items, queries: Ints) -> Ints:
    """The rank of each query in its own list, or ABSENT."""
    ranks = np.zeros(len(items), np.int32)
    rows = np.flatnonzero(~own_cells(items[:, :1], queries).any(axis=1))
    ranks[rows] = ABSENT
    found, columns = np.nonzero(own_cells(items[rows], queries[rows]))
    ranks[rows[found]] = columns
    return ranks


def leads(items: Items) -> Bools:
    """Per list: does its own query come first, or behind nothing but duplicates of itself?"""
    if items.size == 0:
        return np.zeros(len(items), bool)
    result: Bools = items[:, 0] == np.arange(len(items))
    if result.sum() < 2:  # one popular list for every query does not make them duplicates
        return result
    rows = np.flatnonzero(~result & (items[:, 0] < len(items)))
    # A duplicate has the same list, so it ranks the query as high as the query does.
    own, leader = items[rows] == rows[:, None], items[items[rows, 0]] == rows[:, None]
    as_high = leader.argmax(axis=1) <= own.argmax(axis=1)
    same_start = items[items[rows, 0], 0] == items[rows, 0]
    result[rows] = own.any(axis=1) & leader.any(axis=1) & as_high & same_start
    return result


def evidence(items: Items) -> str | None:
    """Why these lists seem to be a collection's, or None if they do not."""
    if len(items) < 2 or not 0 <= items.max(initial=PADDING) < len(items):
        return None
    if (share := leads(items).mean()) >= USUAL_SHARE:
        return f"{share:.1%} of the lists start with their own item, or with a duplicate of it"
    if own_cells(items).any():
        return None
    # Short lists may all miss their own number by chance. Then neighbours are seldom mutual.
    mutual = own_cells(items[items[:, 0]]).any(axis=1).mean()
    if np.count_nonzero(items[:, 6:7] != PADDING) > len(items) / 2 or mutual >= 0.25:
        return "there is a list for each item, and each leaves its own item out"
    return None


def placed(
    items: Items, scores: Floats | None, queries: Ints, ranks: Ints | int
) -> tuple[Items, Floats | None]:
    """The lists with each query at a rank in its own list, or out of it where that is ABSENT.

    A query takes the score of the item before it. At the head, it takes the list's best.
    """
    ranks = np.broadcast_to(ranks, len(items))
    rows = np.flatnonzero(own_ranks(items, queries) != ranks)
    if len(rows) == 0:
        return items, scores
    room = (0, 0), (0, 1)
    items = np.pad(items, room, constant_values=PADDING)
    others = (items[rows] != PADDING) & ~own_cells(items[rows], queries[rows])
    count, columns = others.sum(axis=1, keepdims=True), np.arange(items.shape[1])
    place = np.where(ranks[rows, None] == ABSENT, ABSENT, np.minimum(ranks[rows, None], count))
    # The column from which each cell comes: the others close up, and make way for the query.
    sources = take_rows(descending(others), (columns - (columns >= place)).clip(0))
    listed = columns < count + (place != ABSENT)
    moved = np.where(columns == place, queries[rows, None], take_rows(items[rows], sources))
    items[rows] = np.where(listed, moved, PADDING)
    width = items.shape[1] - int((items[:, -1] == PADDING).all())
    if scores is None:
        return items[:, :width], None
    scores = np.pad(scores, room, constant_values=-np.inf)
    best = np.where((count == 0) & (scores[rows, :1] == -np.inf), 0, scores[rows, :1])
    values = np.where((columns == 0) & (place == 0), best, take_rows(scores[rows], sources))
    scores[rows] = np.where(listed, values, -np.inf)
    return items[:, :width], scores[:, :width]
