"""A Ranking as lists of ids, a dict, a table or a graph."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from rerank.errors import RerankError
from rerank.kernels.types import PADDING, Floats
from rerank.ranking.collection import own_cells
from rerank.ranking.names import take, to_arrow

if TYPE_CHECKING:
    import networkx as nx

    from rerank.ranking import Ranking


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
