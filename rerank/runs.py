"""Runs: (query, document, score) records in any order, sorted as trec_eval sorts them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import RowError
from rerank.kernels.rows import first_repeat, pad_rows, sort_rows
from rerank.kernels.types import PADDING, Floats, Items
from rerank.names import Names, name_of, take, to_arrow, to_numpy


def sort_run(
    queries: Items, items: Items, scores: Floats, n_queries: int, item_names: Names
) -> tuple[Items, Floats]:
    """One row for each query, by falling score and then falling document id.

    A `RowError` from here counts records.
    """
    if np.isnan(scores).any():
        raise RowError(int(np.isnan(scores).argmax()), "the score is NaN. Give it a number.")
    grouped = np.argsort(queries, kind="stable") if (np.diff(queries) < 0).any() else slice(None)
    lengths = np.bincount(queries, minlength=n_queries)
    rows, values = pad_rows(items[grouped], lengths), pad_rows(scores[grouped], lengths, -np.inf)
    if repeat := first_repeat(rows):
        query, item = repeat
        raise RowError(
            np.flatnonzero((queries == query) & (items == item))[1],
            f"{name_of(item_names, item)!r} is listed twice for one query. Keep one of them.",
        )
    if (values[:, 1:] > values[:, :-1]).any():
        unsorted, values = values, np.empty(values.shape)
        rows = sort_rows(rows, unsorted, values)
    return _order_ties(rows, values, item_names), values


def _order_ties(items: Items, scores: Floats, names: Names) -> Items:
    """Sort each stretch of equal scores by id. Strings are slow, so only these are compared."""
    equal = np.zeros(items.shape, bool)
    equal[:, 1:] = (scores[:, 1:] == scores[:, :-1]) & (items[:, 1:] != PADDING)
    follows = equal.reshape(-1)
    cells = np.flatnonzero(follows | np.roll(follows, -1))
    if len(cells) == 0:
        return items
    result = items.copy()
    tied = result.reshape(-1)[cells]
    table = pa.table({"stretch": to_arrow(np.cumsum(~follows[cells])), "id": take(names, tied)})
    order = pc.sort_indices(table, [("stretch", "ascending"), ("id", "descending")])
    result.reshape(-1)[cells] = tied[to_numpy(order)]
    return result
