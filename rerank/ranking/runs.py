"""Runs: (query, document, score) records in any order, sorted as trec_eval sorts them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank import limits
from rerank.errors import RowError
from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import first_repeat, pad_rows, sort_rows
from rerank.kernels.types import PADDING, Floats, Items
from rerank.ranking.names import Names, name_of, take, to_arrow, to_numpy

RECORD_BYTES = 40
"""The memory that a record takes on its way into a Ranking, besides its document's name."""


class Run(NamedTuple):
    """Records, with their queries and items as numbers into the names."""

    query_names: Names
    queries: Items
    item_names: Names
    items: Items
    scores: Floats

    def sorted(self) -> dict[str, Any]:
        """The arguments of `from_named_rows`: by falling score, and then by falling id.

        A `RowError` from here counts records.
        """
        query_names, queries, names, items, scores = self
        if np.isnan(scores).any():
            raise RowError(np.isnan(scores).argmax(), "the score is NaN. Give it a number.")
        scattered = (queries[1:] < queries[:-1]).any()
        grouped = np.argsort(queries, kind="stable") if scattered else slice(None)
        lengths = np.diff(
            queries[grouped].searchsorted(np.arange(len(query_names) + 1, dtype="i4"))
        )
        limits.check_lists(len(lengths), lengths.max(initial=0), 24)
        rows, values = (
            pad_rows(items[grouped], lengths),
            pad_rows(scores[grouped], lengths, -np.inf),
        )
        if repeat := first_repeat(rows):
            query, item = repeat
            raise RowError(
                np.flatnonzero((queries == query) & (items == item))[1],
                f"{name_of(names, item)!r} is listed twice for one query. Keep one of them.",
            )
        if (values[:, 1:] > values[:, :-1]).any():
            unsorted, values = values, np.empty(values.shape)
            rows = sort_rows(rows, unsorted, values)
        else:
            rows = rows.copy()
        map_blocks(
            lambda block: _order_ties(rows[block], values[block], names), rows.shape, 1 << 18
        )
        return {"items": rows, "names": names, "scores": values, "queries": query_names}


def _order_ties(items: Items, scores: Floats, names: Names) -> None:
    """Sort each stretch of equal scores by id. Strings are slow, so only these are compared."""
    equal = np.zeros(items.shape, bool)
    equal[:, 1:] = (scores[:, 1:] == scores[:, :-1]) & (items[:, 1:] != PADDING)
    follows = equal.reshape(-1)
    cells = np.flatnonzero(follows | np.roll(follows, -1))
    if len(cells):
        tied = items.reshape(-1)[cells]
        table = pa.table({"stretch": to_arrow(np.cumsum(~follows[cells])), "id": take(names, tied)})
        order = pc.sort_indices(table, [("stretch", "ascending"), ("id", "descending")])
        items.reshape(-1)[cells] = tied[to_numpy(order)]
