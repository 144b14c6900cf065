"""Sparse graphs over the items of a Ranking. A graph is a SciPy `csr_array`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import diags_array

from rerank.kernels import rescore as _rescore
from rerank.kernels.graphs import Graph, graph_of, sample
from rerank.kernels.products import strongest, top_product
from rerank.kernels.solve import diffuse
from rerank.kernels.types import Array
from rerank.ranking import Ranking

__all__ = [
    "Graph",
    "diffuse",
    "neighbour_graph",
    "normalise_rows",
    "normalise_symmetric",
    "rescore",
    "sample",
    "strongest",
    "top_product",
]


def neighbour_graph(ranking: Ranking, weights: ArrayLike = 1) -> Graph:
    """An edge from each query to each item in its list. Cut the Ranking first for a top-k graph.

    `weights` is one number, one for each rank, or one for each listed item. Zeros make no edge.
    """
    return graph_of(ranking.items, weights, ranking.n_items)


def rescore(ranking: Ranking, graph: Graph, bonus: ArrayLike = 0) -> Ranking:
    """Sort each list by the graph's edges from its query, letting in items that it lacked.

    Listed items get `bonus` on top, and win ties in their order. The depth stays the same.
    """
    extra = np.broadcast_to(bonus, ranking.items.shape)
    return ranking.with_items(*_rescore.rescore(ranking.items, graph, extra))


def _inverse_sums(graph: Graph, power: float) -> Array:
    sums = np.asarray(graph @ np.ones(graph.shape[1]))
    return np.asarray(np.where(sums > 0, sums, 1) ** -power, np.float32)


def normalise_rows(graph: Graph) -> Graph:
    """The graph with each row scaled to sum to 1."""
    return Graph(diags_array(_inverse_sums(graph, 1)) @ graph)


def normalise_symmetric(graph: Graph) -> Graph:
    """D^(−1/2) W D^(−1/2), where D holds the row sums of the symmetric graph W."""
    scale = diags_array(_inverse_sums(graph, 0.5))
    return Graph(scale @ graph @ scale)
