"""Sparse graphs over the items of a Ranking. A graph is a SciPy `csr_array`."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import eye_array

from rerank.kernels import extend as _extend
from rerank.kernels.arithmetic import column_sums, paired, row_sums, scaled
from rerank.kernels.balance import balance
from rerank.kernels.blocks import by_rows
from rerank.kernels.components import nested_components, shared_levels
from rerank.kernels.context import context_votes
from rerank.kernels.counting import tallies
from rerank.kernels.densest import densest
from rerank.kernels.graphs import (
    Graph,
    Sparse,
    as_graph,
    list_rows,
    sample,
    stacked,
)
from rerank.kernels.matching import cheapest_matching
from rerank.kernels.neighbourhoods import disagreements, reduce_neighbourhoods
from rerank.kernels.products import product, sampled_product, split_product, strongest, top_product
from rerank.kernels.reverse import reverse_values
from rerank.kernels.shrink import shrink
from rerank.kernels.solve import diffuse
from rerank.kernels.sweep import swept_product
from rerank.kernels.types import PADDING, Array, Floats, Items
from rerank.ranking import Ranking
from rerank.toolbox.locality import localised, renumbered, restored, tour

__all__ = [
    "Graph",
    "Sparse",
    "balance",
    "best_edges",
    "cheapest_matching",
    "column_sums",
    "context_votes",
    "densest",
    "diffuse",
    "disagreements",
    "extend",
    "identity",
    "localised",
    "mutual_graph",
    "mutual_ranks",
    "neighbour_graph",
    "nested_components",
    "normalise_columns",
    "normalise_lengths",
    "normalise_rows",
    "normalise_symmetric",
    "overlap",
    "paired",
    "product",
    "rank_biased_overlap",
    "reduce_neighbourhoods",
    "renumbered",
    "rescore",
    "restored",
    "reverse_values",
    "row_sums",
    "sample",
    "sampled_product",
    "scaled",
    "shared_levels",
    "shrink",
    "split_product",
    "stacked",
    "strongest",
    "summed",
    "swept_product",
    "tallies",
    "tamed",
    "top_product",
    "tour",
]


def neighbour_graph(ranking: Ranking, weights: ArrayLike = 1) -> Graph:
    """An edge from each query to each item in its list. Zeros make no edge.

    `weights` is one number, one for each rank, or one for each listed item. Where there are fewer
    weights than ranks, the graph ends with them: k weights make a top-k graph.
    """
    values = np.asarray(weights)
    depth = min(ranking.depth, values.shape[-1]) if values.ndim else ranking.depth
    values = values[..., :depth] if values.ndim else values
    return as_graph(list_rows(ranking.items[:, :depth], values, copy=True), ranking.n_items)


def mutual_graph(ranking: Ranking, weights: ArrayLike) -> Graph:
    """The edges that go both ways in `neighbour_graph`, weighing the product of both."""
    one_way = neighbour_graph(ranking, weights)
    return paired(one_way, one_way.T, "product")


def identity(ranking: Ranking) -> Graph:
    return eye_array(ranking.n_items, dtype=np.float32, format="csr")


def mutual_ranks(ranking: Ranking) -> Items:
    """Each listed item's rank plus its reverse rank. An absent query counts as the depth."""
    back, ranks = ranking.reverse_ranks(), np.arange(ranking.depth, dtype=np.int32)
    return by_rows(lambda rows: np.minimum(rows, ranking.depth) + ranks, back, out=back)


def overlap(ranking: Ranking, weights: ArrayLike, items: Items) -> Array:
    """Between each query and these items: Σ weights[d] × what their top d + 1 have in common."""
    # A shared item counts at every depth from the later of its two ranks on.
    tails = neighbour_graph(ranking, np.cumsum(np.asarray(weights)[::-1])[::-1])
    return sampled_product(tails, tails.T, items, "minimum")


def rank_biased_overlap(ranking: Ranking, k: int, p: float, items: Items) -> Array:
    """RBO (Webber et al., 2010) down to depth k, without extrapolation."""
    depths = np.arange(min(k, ranking.depth))
    return overlap(ranking, (1 - p) * p**depths / (depths + 1), items)


def extend(ranking: Ranking, scores: ArrayLike, others: Sparse) -> Ranking:
    """Sort each list by `scores`, letting in the items that it lacks by their edges in `others`.

    Listed items win ties, in their order. Queries stay first, and the depth stays the same.
    """
    order = _extend.structural_order(ranking.items, ranking.n_items)
    listed = np.broadcast_to(scores, ranking.items.shape)
    items, values = _extend.extend(ranking.items, listed, others, order, lead=ranking.led)
    return ranking.replace(items=items, scores=values, score_kind="other")


def rescore(ranking: Ranking, graph: Sparse) -> Ranking:
    """Sort each list by the graph's edges from its query, letting in items that it lacks."""
    return extend(ranking, sample(graph, ranking.items), graph)


def best_edges(graph: Sparse, k: int, ranking: Ranking) -> tuple[Items, Floats]:
    """Each row's k heaviest edges in order, padded with -1 and 0. `ranking` breaks the ties."""
    nothing = np.full((graph.shape[0], k), PADDING, np.int32)
    order = _extend.structural_order(ranking.items, ranking.n_items)
    items, values = _extend.extend(nothing, nothing, graph, order)
    return items, np.where(items == PADDING, 0, values)


def tamed(graph: Sparse, ranking: Ranking) -> Graph:
    """A transposed graph with its hubs' rows cut, far below where ordinary rows end."""
    return strongest(graph, max(ranking.depth, 1000))


def summed(graphs: Sequence[Sparse]) -> Graph:
    """The sum of graphs of one shape."""
    return Graph(reduce(partial(paired, pairing="sum"), graphs))


def _inverse(sums: Floats) -> Floats:
    return 1 / np.where(sums > 0, sums, 1)


def normalise_rows(graph: Sparse) -> Graph:
    """The graph with each row scaled to sum to 1."""
    return scaled(graph, _inverse(row_sums(graph)))


def normalise_columns(graph: Sparse) -> Graph:
    """The graph with each column scaled to sum to 1."""
    return scaled(graph, columns=_inverse(column_sums(graph)))


def normalise_lengths(graph: Sparse) -> Graph:
    """The graph with each row scaled to a Euclidean length of 1."""
    return scaled(graph, _inverse(row_sums(graph, squares=True)) ** 0.5)


def normalise_symmetric(graph: Sparse) -> Graph:
    """D^(−1/2) W D^(−1/2), where D holds the row sums of the symmetric graph W."""
    scale = _inverse(row_sums(graph)) ** 0.5
    return scaled(graph, scale, scale)
