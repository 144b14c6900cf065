"""The correlation graph."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

import numpy as np
from scipy.sparse import csr_array

from rerank.errors import RerankError
from rerank.ranking import Ranking
from rerank.registry import fuser, reranker
from rerank.registry.parameters import Between, Count, Share
from rerank.rerankers.nested_components import nested_components, shared_levels
from rerank.toolbox import (
    PADDING,
    Array,
    Floats,
    Items,
    by_rows,
    pooled,
    starting_distances,
    take_rows,
)
from rerank.toolbox.graphs import (
    Graph,
    column_sums,
    extend,
    localised,
    neighbour_graph,
    rank_biased_overlap,
    row_sums,
    sample,
    sampled_product,
    scaled,
    split_product,
    strongest,
    summed,
    tallies,
)

Correlation = Literal["pearson", "rbo"]
Step = Annotated[float, Between(0.001, 1)]


def _pearson(ranking: Ranking, closeness: Graph, k: int) -> Array:
    """For each listed pair, the correlation of their closeness to the items in either's top k.

    An item's sum over that union is one over its own top (`inner`), plus one over those of the
    rest (`outer`) that are in the other's top.
    """
    items, top = ranking.items, neighbour_graph(ranking.cut(k))
    inner = neighbour_graph(ranking, sample(closeness, items[:, :k]))
    outer = closeness - inner
    sizes = np.diff(top.indptr).astype(np.float32)
    count = (sizes[:, None] + sizes[items] - sampled_product(top, top.T, items)).clip(1)

    def sums(squares: bool) -> tuple[Array, Array]:
        """Over each pair's union: the query's sum, and the listed item's."""
        own, rest = row_sums(inner, squares).astype(np.float32), outer * outer if squares else outer
        query = own[:, None] + sampled_product(rest, top.T, items)
        return query, own[items] + sampled_product(top, rest.T, items)

    (x, y), (xx, yy) = sums(squares=False), sums(squares=True)
    xy = sampled_product(inner, closeness.T, items) + sampled_product(outer, inner.T, items)

    def correlation(n: Array, x: Array, y: Array, xx: Array, yy: Array, xy: Array) -> Array:
        variances = (xx - x * x / n).clip(1e-12) * (yy - y * y / n).clip(1e-12)
        return np.asarray((xy - x * y / n) / np.sqrt(variances))

    return by_rows(correlation, count, x, y, xx, yy, xy, out=xy)


def _shared_link_totals(ranking: Ranking, heights: Array, gains: Array) -> Floats:
    """The column sums of Σ θ GᵀG: each link into an item counts all links of the same query."""

    def by_link(heights: Array) -> Array:
        links = np.cumsum(tallies(heights, len(gains))[:, ::-1], axis=1)[:, ::-1]  # at each level
        totals = np.cumsum(links * np.diff(gains, prepend=0), axis=1)
        return take_rows(totals.astype(np.float32), heights)

    return column_sums(neighbour_graph(ranking, by_rows(by_link, heights)))


def _memberships(labels: Items, gains: Array) -> tuple[Floats, Graph]:
    """The column sums of Σ θ C, and the graph from items to the distinct components that hold them.

    An edge weighs what two items gain by staying together until that component splits.
    """
    sizes = np.stack([np.bincount(level).astype(np.int32)[level] for level in labels.T], axis=1)
    item, level = np.nonzero((sizes > 1) & (np.diff(sizes, append=0) != 0))
    _, component = np.unique(level * len(labels) + labels[item, level], return_inverse=True)
    shape = len(labels), component.max(initial=0) + 1
    return sizes @ np.diff(gains), csr_array((gains[level + 1], (item, component)), shape)


def _by_thresholds(ranking: Ranking, heights: Array, thresholds: Floats) -> Ranking:
    """Sort by Σ θ (G + GᵀG + C), with columns that sum to 1."""
    # What holds at the lowest h thresholds earns gains[h].
    items, gains = ranking.items, np.append(0, np.cumsum(thresholds)).astype(np.float32)
    labels = nested_components(neighbour_graph(ranking, heights), len(thresholds))
    totals, belongs = _memberships(labels, gains)
    links = neighbour_graph(ranking, gains[heights])
    totals += column_sums(links) + _shared_link_totals(ranking, heights, gains)
    scale = (1 / totals).astype(np.float32)

    # Two links hold together up to the lower one's height.
    listed, others = split_product(links.T, links, items, "minimum")
    listed += gains[heights]
    listed[items != PADDING] += gains[shared_levels(labels, neighbour_graph(ranking))]
    others.data += gains[shared_levels(labels, others)]
    ranking, listed = extend(ranking, listed * scale[items], scaled(others, None, scale)).unscored()

    # Items may also enter by a shared component alone.
    members = strongest(scaled(belongs.sign().T, columns=scale), ranking.depth)
    _, mates = split_product(belongs, members, ranking.items, "largest", above=listed[:, -1])
    return extend(ranking, listed, mates)


def _closeness(ranking: Ranking, distances: bool) -> Graph:
    """How much nearer each listed item is than those beyond the lists."""
    start = starting_distances(ranking, distances)
    beyond = start[:, -1].max() * ranking.depth / max(1, ranking.depth - 1)
    return neighbour_graph(ranking, beyond - start)


def _thresholds(start: float, end: float, step: float) -> Floats:
    if start >= end - 1e-9:
        raise RerankError("corgraph: threshold_start must be below threshold_end.")
    return np.arange(start, end - 1e-9, step)


def _heights(
    ranking: Ranking, closeness: Graph, k: int, correlation: Correlation, thresholds: Floats
) -> Array:
    """For each listed pair, how many thresholds its correlation reaches."""
    if correlation == "rbo":
        alike, bars = rank_biased_overlap(ranking, k, 0.95, ranking.items), thresholds
    else:
        alike, bars = _pearson(ranking, closeness, k), 2 * thresholds - 1
    heights = np.empty(alike.shape, np.int16)
    by_rows(partial(np.digitize, bins=bars.astype(np.float32)), alike, out=heights)
    heights[:, 0] = len(bars)
    heights[ranking.items == PADDING] = 0
    return heights


@reranker(needs="collection")
@localised
def corgraph(
    ranking: Ranking,
    *,
    k: Count = 25,
    correlation: Correlation = "pearson",
    threshold_start: Share = 0.35,
    threshold_end: Share = 1,
    threshold_inc: Step = 0.005,
    distances: bool = False,
) -> Ranking:
    """Link items whose lists correlate, and reward the links and components that last longest.

    Pedronette and Torres, Neurocomputing 2016. Two items' ranks are correlated over the union of
    their top k, and G links the pairs whose (1 + correlation) / 2 reaches θ. With C joining the
    items of each strongly connected component of G, the score is the sum over all thresholds of
    θ (G + GᵀG + C), with columns that sum to 1.

    MAP is up to 0.04 above UDLF's, since items without a score keep their order.

    Args:
        k: The size of a neighbourhood, the query included.
        correlation: How two lists are compared.
        threshold_start: The lowest threshold.
        threshold_end: Thresholds stay below this.
        threshold_inc: The step between thresholds.
        distances: Whether to start from the input's distances, if it has any, and not its ranks.
    """
    thresholds = _thresholds(threshold_start, threshold_end, threshold_inc)
    heights = _heights(ranking, _closeness(ranking, distances), k, correlation, thresholds)
    return _by_thresholds(ranking, heights, thresholds)


@fuser(name="corgraph", needs=("collection", "equal depths"))
@localised
def fuse_corgraph(
    rankings: Sequence[Ranking],
    *,
    k: Count = 25,
    correlation: Correlation = "pearson",
    threshold_start: Share = 0.35,
    threshold_end: Share = 1,
    threshold_inc: Step = 0.005,
) -> Ranking:
    """Multiply the inputs' ranks, each the mean of both directions, and run CorGraph on that.

    With ranks from 0, and the depth for an absent item, an input's distance is 1 + the mean of
    rank^e and reverse rank^e, where e = 1 − k / depth, or at least 0.1. The union is sorted by the
    product of these distances, which is also what CorGraph then correlates.

    MAP is up to 0.04 above UDLF's, which takes the worse direction and an exponent that hangs on
    item numbers; e is that exponent's mean.
    """
    depth = rankings[0].depth
    thresholds = _thresholds(threshold_start, threshold_end, threshold_inc)
    powers = np.arange(depth + 1.0) ** max(1 - k / depth, 0.1)
    # Distances are shares of the greatest, so that the logarithm of an absent pair's is 0.
    leads = (powers[-1] - powers[:-1]) / (2 + 2 * powers[-1])
    one_way = (neighbour_graph(ranking, leads) for ranking in rankings)
    logs = summed([(-(lead + lead.T)).log1p() for lead in one_way])
    union = pooled(rankings)
    fused = union.reorder(-sample(logs, union.items)).cut(depth)
    closeness = strongest(-logs.expm1(), 2 * len(rankings) * depth)
    return _by_thresholds(fused, _heights(fused, closeness, k, correlation, thresholds), thresholds)
