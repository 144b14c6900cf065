"""The correlation graph."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from scipy.sparse import csr_array

from rerank import Between, Count, Ranking, RerankError, Share, fuser, reranker
from rerank.toolbox import PADDING, Array, Floats, Items, pooled, starting_distances
from rerank.toolbox.graphs import (
    Graph,
    neighbour_graph,
    nested_components,
    rank_biased_overlap,
    rescore,
    sample,
    sampled_product,
    scaled,
    shared_levels,
    split_product,
    strongest,
    summed,
    top_product,
)

Correlation = Literal["pearson", "rbo"]
Step = Annotated[float, Between(0.001, 1)]


def _pearson(ranking: Ranking, closeness: Graph, k: int) -> Array:
    """For each listed pair, the correlation of their closeness to the items in either's top k."""
    items, top = ranking.items, neighbour_graph(ranking.cut(k))
    inner = Graph(closeness.multiply(top))
    outer = Graph(closeness - inner)

    def own_and_theirs(power: int) -> tuple[Array, Array]:
        within, beyond = inner.power(power).sum(axis=1), outer.power(power)
        own = within[:, None] + sampled_product(beyond, top.T, items)
        return own, within[items] + sampled_product(top, beyond.T, items)

    sizes = np.diff(top.indptr).astype(np.float32)
    count = (sizes[:, None] + sizes[items] - sampled_product(top, top.T, items)).clip(1)
    (x, y), (xx, yy) = own_and_theirs(1), own_and_theirs(2)
    xy = sampled_product(inner, closeness.T, items) + sampled_product(outer, inner.T, items)
    spread = np.sqrt((xx - x * x / count).clip(1e-12)) * np.sqrt((yy - y * y / count).clip(1e-12))
    return np.asarray((xy - x * y / count) / spread)


def _overlap_sums(weights: Floats, heights: Array, items: Items) -> Array:
    """For each item j: the sum over queries q and items x of min(weight(q, j), weight(q, x))."""
    levels = len(weights)
    cells = heights + np.arange(len(items))[:, None] * levels
    histogram = np.bincount(cells.reshape(-1), minlength=len(items) * levels)
    totals = histogram.reshape(-1, levels) @ np.minimum.outer(weights, weights)
    return np.bincount(items.reshape(-1) + 1, totals.take(cells).reshape(-1), len(items) + 1)[1:]


def _mates(labels: Items, weights: Floats, scale: Floats, ranking: Ranking) -> Graph:
    """For each item, the best of those that share a component with it."""
    count, levels = labels.shape
    sizes = np.stack([np.bincount(level)[level] for level in labels.T], axis=1)
    # A component is the same set until it splits, and counts at the last level before that.
    item, level = np.nonzero((sizes > 1) & (sizes != np.pad(sizes[:, 1:], ((0, 0), (0, 1)))))
    names, component = np.unique(
        labels[item, level] * np.int64(levels) + level, return_inverse=True
    )
    belongs = csr_array((weights[level + 1], (item, component)), shape=(count, max(1, len(names))))
    members = strongest(scaled(belongs.sign().T, columns=scale), ranking.depth)
    return top_product(belongs, members, ranking.depth, "largest")


def _by_thresholds(ranking: Ranking, correlation: Array, thresholds: Floats) -> Ranking:
    """Sum θ (G + GᵀG + same component) over the graphs G of each threshold θ, by columns."""
    items, weights = ranking.items, np.append(0, np.cumsum(thresholds))
    heights = np.searchsorted(thresholds.astype(np.float32), correlation, side="right").astype(
        np.int16
    )
    heights[:, 0] = len(thresholds)
    heights[items == PADDING] = 0
    # An edge is in the graphs up to its height, so two edges are together up to the lower one.
    direct = weights.astype(np.float32)[heights]
    graph = neighbour_graph(ranking, direct)
    labels = nested_components(items, heights, len(thresholds))

    totals = graph.sum(axis=0) + _overlap_sums(weights, heights, items)
    totals += sum(
        t * np.bincount(level)[level] for t, level in zip(thresholds, labels.T, strict=True)
    )
    scale = 1 / totals.clip(1e-30)
    listed, others = split_product(graph.T, graph, items, "minimum")
    tiny = np.float32(1e-20)  # holds a place for an item that has only its component's score
    score = summed(
        [
            neighbour_graph(ranking, listed + direct + tiny),
            others,
            _mates(labels, weights, scale, ranking).sign() * tiny,
        ]
    )
    score.data += weights.astype(np.float32)[shared_levels(labels, score)]
    score.data[score.data < 4 * tiny] = 0
    return rescore(ranking, scaled(score, columns=scale))


def _refine(
    ranking: Ranking,
    closeness: Graph,
    k: int,
    correlation: Correlation,
    start: float,
    end: float,
    step: float,
) -> Ranking:
    thresholds = np.arange(start, end - 1e-9, step)
    if len(thresholds) == 0:
        raise RerankError("corgraph: threshold_start must be below threshold_end.")
    if correlation == "rbo":
        return _by_thresholds(
            ranking, rank_biased_overlap(ranking, k, 0.95, ranking.items), thresholds
        )
    return _by_thresholds(ranking, (1 + _pearson(ranking, closeness, k)) / 2, thresholds)


@reranker(needs="collection")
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

    Pedronette and Torres, Neurocomputing 2016. At each threshold θ, a pair gains θ for its own
    link, for each item linked to both, and for sharing a strongly connected component.

    MAP is up to 0.04 above UDLF's, since items without a score keep their order.

    Args:
        k: The size of a neighbourhood, the query included.
        correlation: How two lists are compared.
        threshold_start: The lowest threshold.
        threshold_end: Thresholds stay below this.
        threshold_inc: The step between thresholds.
        distances: Whether to start from the input's distances, if it has any, and not its ranks.
    """
    start = starting_distances(ranking, distances)
    beyond = start.max() * ranking.depth / max(1, ranking.depth - 1)
    closeness = neighbour_graph(ranking, beyond - start)
    return _refine(
        ranking, closeness, k, correlation, threshold_start, threshold_end, threshold_inc
    )


@fuser(name="corgraph", needs=("collection", "equal depths"))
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

    MAP is up to 0.04 above UDLF's, which takes the worse direction and an exponent that hangs on
    item numbers. Here it is that exponent's mean, 1 − k / depth.
    """
    depth = rankings[0].depth
    ranks = np.arange(depth + 1.0) ** max(1 - k / depth, 0.1)
    logs = []
    for ranking in rankings:
        lead = neighbour_graph(ranking, (ranks[-1] - ranks[:-1]) / (2 + 2 * ranks[-1]))
        logs.append((-(lead + lead.T)).log1p())  # of the distance, as a share of the greatest
    nearness = -summed(logs)
    union = pooled(rankings)
    fused = union.reorder(sample(nearness, union.items)).cut(depth)
    closeness = strongest(-(-nearness).expm1(), 2 * len(rankings) * depth)
    return _refine(fused, closeness, k, correlation, threshold_start, threshold_end, threshold_inc)
