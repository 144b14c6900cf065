"""Sparse graphs over the items of a Ranking. A graph is a SciPy `csr_array`."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import eye_array, vstack

from rerank.kernels import extend as _extend
from rerank.kernels.balance import balance as balance
from rerank.kernels.blocks import by_rows
from rerank.kernels.graphs import Graph as Graph
from rerank.kernels.graphs import Rows as Rows
from rerank.kernels.graphs import Sparse as Sparse
from rerank.kernels.graphs import check_fit as check_fit
from rerank.kernels.graphs import from_rows as from_rows
from rerank.kernels.graphs import list_graph
from rerank.kernels.graphs import rows_of as rows_of
from rerank.kernels.graphs import sample as sample
from rerank.kernels.graphs import tallies as tallies
from rerank.kernels.matching import cheapest_matching as cheapest_matching
from rerank.kernels.neighbourhoods import reduce_neighbourhoods as reduce_neighbourhoods
from rerank.kernels.products import product as product
from rerank.kernels.products import sampled_product as sampled_product
from rerank.kernels.products import split_product as split_product
from rerank.kernels.products import strongest as strongest
from rerank.kernels.products import top_product as top_product
from rerank.kernels.reverse import reverse_values as reverse_values
from rerank.kernels.solve import diffuse as diffuse
from rerank.kernels.types import PADDING, Array, Floats, Items
from rerank.ranking import Ranking
from rerank.toolbox.locality import localised as localised
from rerank.toolbox.locality import renumbered as renumbered
from rerank.toolbox.locality import restored as restored
from rerank.toolbox.locality import tour as tour


def neighbour_graph(ranking: Ranking, weights: ArrayLike = 1) -> Graph:
    """An edge from each query to each item in its list. Zeros make no edge.

    `weights` is one number, one for each rank, or one for each listed item. Where there are fewer
    weights than ranks, the graph ends with them: k weights make a top-k graph.
    """
    values = np.asarray(weights)
    depth = min(ranking.depth, values.shape[-1]) if values.ndim else ranking.depth
    values = values[..., :depth] if values.ndim else values
    return list_graph(ranking.items[:, :depth].copy(), values, ranking.n_items)


def mutual_graph(ranking: Ranking, weights: ArrayLike) -> Graph:
    """The edges that go both ways in `neighbour_graph`, weighing the product of both."""
    one_way = neighbour_graph(ranking, weights)
    return Graph(one_way * one_way.T)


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


def _as_graph(sparse: Sparse, copy: bool = False) -> Graph:
    return cast(Graph, Graph(sparse, dtype=np.float32, copy=copy))


def summed(graphs: Sequence[Sparse]) -> Graph:
    """The sum of graphs of one shape."""
    return _as_graph(reduce(add, graphs))


def stacked(graphs: Sequence[Sparse]) -> Graph:
    """Graphs of one width, each below the last."""
    return _as_graph(vstack([graph.tocsr() for graph in graphs]))


def paired(a: Sparse, b: Sparse, pairing: Literal["sum", "product", "maximum"]) -> Graph:
    """The sum, product or maximum of two graphs, edge by edge. A missing edge counts as 0."""
    return _as_graph({"sum": a.__add__, "product": a.multiply, "maximum": a.maximum}[pairing](b))


def row_sums(graph: Sparse, squares: bool = False) -> Floats:
    """The sum of each row's values, or of their squares."""
    if squares:
        graph = Graph(graph, dtype=float, copy=True)
        graph.data **= 2
    return np.asarray(graph @ np.ones(graph.shape[1]))


def column_sums(graph: Sparse) -> Floats:
    """The sum of each column's values."""
    return np.asarray(np.ones(graph.shape[0]) @ graph)


def scaled(graph: Sparse, rows: Array | None = None, columns: Array | None = None) -> Graph:
    """The graph with each row, or each column, multiplied by a factor of its own. Zeros go."""
    result = _as_graph(graph, copy=True)
    if rows is not None:
        result.data *= np.repeat(np.asarray(rows, np.float32), np.diff(result.indptr))
    if columns is not None:
        result.data *= by_rows(np.asarray(columns, np.float32).take, result.indices)
    result.eliminate_zeros()
    return result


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
