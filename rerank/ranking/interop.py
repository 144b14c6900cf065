"""Lists of ids, dicts and tables: as the arguments that make a Ranking, and from a Ranking."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from rerank import limits
from rerank.errors import RerankError, RowError
from rerank.kernels.rows import pad_rows, renumber
from rerank.kernels.types import PADDING, Floats, Ints, Items
from rerank.ranking import validation
from rerank.ranking.collection import is_collection, own_cells
from rerank.ranking.names import (
    Names,
    NamesLike,
    as_names,
    distinct,
    encode,
    name_of,
    positions,
    take,
    to_arrow,
    to_numpy,
)
from rerank.ranking.runs import Run

if TYPE_CHECKING:
    import networkx as nx

    from rerank.ranking import Ranking

Arguments = dict[str, Any]

_USUAL_COLUMNS = (
    "q_id qid query_id query-id query",
    "doc_id docid docno corpus-id document_id item document",
    "score relevance label grade",
)


def as_rows(entries: Items, lengths: Ints) -> Items:
    """Consecutive runs of entries as padded lists, if those fit."""
    limits.check_lists(len(lengths), lengths.max(initial=0), 12)
    return pad_rows(entries, lengths)


def from_named_rows(
    items: Items,
    names: Names,
    *,
    scores: Floats | None = None,
    queries: Names | None = None,
    lists: Names | None = None,
    collection: bool | None = None,
) -> Arguments:
    """Rows of numbers into `names`, renumbered as `lists` says, or as the queries they name."""
    if lists is not None:
        items, names = number_by(items, names, lists), lists
    if collection is not False and queries is not None and len(names) <= len(queries):
        order = queries if lists is None else lists
        rows, numbers = positions(order, queries), positions(names, order)
        if len(order) == len(queries) and rows.min(initial=0) >= 0 and numbers.min(initial=0) >= 0:
            moved = rows if (np.diff(rows) < 0).any() else slice(None)
            own = renumber(items[moved], numbers)
            if collection or is_collection(own):
                kept = None if scores is None else scores[moved]
                return {"items": own, "scores": kept, "item_names": order, "collection": True}
    if collection:
        raise RerankError("in a collection every item is a query, and here some are not.")
    return {
        "items": items,
        "scores": scores,
        "query_names": queries,
        "item_names": names,
        "collection": False,
        "numbered": lists is not None,
    }


def number_by(items: Items, names: Names, lists: Names) -> Items:
    """Renumber items from `names` to their lines in a lists file."""
    numbers = positions(names, lists)
    if numbers.min(initial=0) < 0:
        unknown = numbers.argmin()
        raise RowError((items == unknown).any(axis=1).argmax(), not_listed(name_of(names, unknown)))
    return renumber(items, numbers)


def not_listed(name: str) -> str:
    return f"{name!r} is not in the lists file. Correct the name, or remove the title or header."


def first_entries(items: Items, names: Names) -> Names | None:
    """The lists' first entries, if they are distinct and cover every item: a collection's mark."""
    if len(items) != len(names) or items.size == 0:
        return None
    covers = np.array_equal(np.sort(items[:, 0]), np.arange(len(names)))
    return take(names, items[:, 0]) if covers else None


def from_lists(lists: Iterable[NamesLike] | Mapping[Any, NamesLike]) -> Arguments:
    given = list(lists.values() if isinstance(lists, Mapping) else lists)
    if any(isinstance(row, str | bytes) or not isinstance(row, Iterable) for row in given):
        raise RerankError("expected a list of ids for each query. For one query, pass [ids].")
    rows = [list(row) for row in given]
    names, numbers = encode(as_names(chain.from_iterable(rows)))
    items = as_rows(numbers, np.array([len(row) for row in rows], int))
    queries = distinct(lists) if isinstance(lists, Mapping) else first_entries(items, names)
    return from_named_rows(items, names, queries=queries)


def from_dict(run: Mapping[Any, Mapping[Any, float]]) -> Arguments:
    """The arguments of `from_named_rows` for a dict of dicts."""
    if not isinstance(run, Mapping) or not all(isinstance(row, Mapping) for row in run.values()):
        raise RerankError("expected {query: {item: score}}. For lists of ids, use from_lists.")
    values = list(chain.from_iterable(row.values() for row in run.values()))
    if (scores := validation.numbers(values, "scores", np.float64)).ndim != 1:
        raise RerankError("each item's score must be one number.")
    rows = np.repeat(np.arange(len(run), dtype=np.int32), [len(row) for row in run.values()])
    items = encode(as_names(chain.from_iterable(run.values())))
    return Run(distinct(run), rows, *items, scores).sorted()


def from_records(queries: Names, items: Names, scores: Floats) -> Arguments:
    """The arguments of `from_named_rows` for (query, item, score) records."""
    return Run(*encode(queries), *encode(items), scores).sorted()


def columns_of(
    frame: Any,
    query: str | None = None,
    item: str | None = None,
    score: str | None = None,
    *,
    ranks: bool = True,
) -> tuple[Names, Names, Floats]:
    """A table's queries, items and scores, under the given names or the customary ones."""
    table = pa.table(frame)
    names = column_names(table.column_names, query, item, score, ranks=ranks)
    with typed_columns(table, names) as (queries, items, scores):
        return as_names(queries), as_names(items), scores


def column_names(
    present: list[str],
    query: str | None = None,
    item: str | None = None,
    score: str | None = None,
    *,
    ranks: bool = True,
) -> list[str]:
    """Which columns hold the records. With `ranks`, those serve where there are no scores."""
    columns: list[str] = []
    for given, usual in zip((query, item, score), _USUAL_COLUMNS, strict=True):
        names = [given] if given else usual.split() + ["rank"] * (ranks and len(columns) == 2)
        found = next((name for name in names if name in present), None)
        if found is None:
            raise RerankError(f"no column is named {' or '.join(names)}. It has {present}.")
        if present.count(found) > 1:
            raise RerankError(f"two columns are named {found!r}. Keep one of them.")
        columns.append(found)
    return columns


@contextmanager
def typed_columns(table: Any, names: list[str]) -> Iterator[tuple[Any, Any, Floats]]:
    """The columns of ids, and the scores. If one has the wrong type, that is said."""
    for name in names:
        if table[name].null_count:
            raise RerankError(f"the column {name!r} has missing values. Fill or drop them.")
    try:
        scores = table[names[2]].cast(pa.float64(), safe=False)
        values = to_numpy(scores.combine_chunks() if isinstance(table, pa.Table) else scores)
        yield table[names[0]], table[names[1]], -values if names[2] == "rank" else values
    except pa.ArrowException as error:
        raise RerankError(
            f"ids must be text or whole numbers, and scores numbers ({error})."
        ) from None


def to_lists(ranking: Ranking) -> list[list[str]]:
    flat = take(ranking.item_names, ranking.items[ranking.items != PADDING]).to_pylist()
    return [flat[start:end] for start, end in pairwise([0, *np.cumsum(ranking.lengths).tolist()])]


def scores_of(ranking: Ranking) -> Floats:
    """The scores, or 1/rank where there are none."""
    if ranking.scores is not None:
        return ranking.scores
    return np.broadcast_to(1 / np.arange(1, ranking.depth + 1), ranking.items.shape)


def to_dict(ranking: Ranking) -> dict[str, dict[str, float]]:
    queries = take(ranking.query_names, np.arange(len(ranking))).to_pylist()
    rows = zip(queries, to_lists(ranking), scores_of(ranking).tolist(), strict=True)
    return {query: dict(zip(ids, scores, strict=False)) for query, ids, scores in rows}


def to_table(ranking: Ranking) -> pa.Table:
    listed = ranking.items != PADDING
    rows, ranks = np.nonzero(listed)
    columns = {
        "query": take(ranking.query_names, rows),
        "item": take(ranking.item_names, ranking.items[listed]),
        "rank": to_arrow(ranks + 1),
        "score": to_arrow(scores_of(ranking)[listed]),
    }
    return pa.table(columns)


def to_networkx(ranking: Ranking) -> nx.DiGraph[int]:
    import networkx as nx

    if not ranking.collection:
        raise RerankError("a graph needs a collection, in which each item is a query.")
    rows, ranks = np.nonzero((ranking.items != PADDING) & ~own_cells(ranking.items))
    columns = rows, ranking.items[rows, ranks], ranks, scores_of(ranking)[rows, ranks]
    names = take(ranking.item_names, np.arange(len(ranking))).to_pylist()
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from((item, {"name": name}) for item, name in enumerate(names))
    graph.add_edges_from(
        (query, item, {"rank": rank, "score": score, "weight": 1 / (1 + rank)})
        for query, item, rank, score in zip(*(column.tolist() for column in columns), strict=True)
    )
    return graph
