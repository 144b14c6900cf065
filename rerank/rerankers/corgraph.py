"""The correlation graph."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import numpy as np
from scipy.sparse import csr_array

from rerank import Between, Count, Ranking, RerankError, Share, fuser, reranker
from rerank.toolbox import (
    PADDING,
    Array,
    Floats,
    Items,
    by_rows,
    map_blocks,
    pooled,
    starting_distances,
    take_rows,
)
from rerank.toolbox.graphs import (
    Graph,
    Sparse,
    column_sums,
    extend,
    localised,
    neighbour_graph,
    nested_components,
    rank_biased_overlap,
    row_sums,
    sample,
    sampled_product,
    scaled,
    shared_levels,
    split_product,
    strongest,
    summed,
    tallies,
)

Correlation = Literal["pearson", "rbo"]
Step = Annotated[float, Between(0.001, 1)]


def _pearson(ranking: Ranking, make_closeness: Callable[[], Graph], k: int) -> Array:
    """For each listed pair, the correlation of their closeness to the items in either's top k.

    A sum over that union is one over the first item's top, plus one over the rest of the second's.
    The work is in place, since each array is as large as the input.
    """
    items, top = ranking.items, neighbour_graph(ranking.cut(k))
    closeness = make_closeness()
    inner = neighbour_graph(ranking, sample(closeness, items[:, :k]))
    outer = summed([closeness, -inner])
    del closeness
    sizes, common = np.diff(top.indptr).astype(np.float32), sampled_product(top, top.T, items)
    count = by_rows(
        lambda own, theirs, both: (own[:, None] + sizes.take(theirs) - both).clip(1),
        sizes,
        items,
        common,
        out=np.empty(items.shape, np.min_scalar_type(2 * k)),
    )
    del common
    sums, squares = (row_sums(inner, squared).astype(np.float32) for squared in (False, True))

    def moments(left: Sparse, right: Sparse, at: Array) -> tuple[Array, Array]:
        """One side's sum over the union, divided by √count, and its spread there."""
        total = sampled_product(left, right, items)
        outer.data **= 2
        spread = sampled_product(left, right, items)
        np.sqrt(outer.data, out=outer.data)

        def finish(rows: slice) -> None:
            total[rows] += sums.take(at[rows])
            total[rows] /= np.sqrt(count[rows], dtype=np.float32)
            variance = spread[rows] + squares.take(at[rows]) - total[rows] ** 2
            spread[rows] = np.sqrt(variance.clip(1e-12))

        map_blocks(finish, items.shape)
        return total, spread

    means, spreads = moments(top, outer.T, items)
    own_means, own_spreads = moments(outer, top.T, items[:, :1])
    means *= own_means
    spreads *= own_spreads
    del own_means, own_spreads
    covariance = np.negative(means, out=means)
    for left, right in ((inner, outer), (outer, inner), (inner, inner)):
        by_rows(np.add, covariance, sampled_product(left, right.T, items), out=covariance)
    covariance /= spreads
    return covariance


def _overlap_sums(weights: Array, heights: Array, ranking: Ranking) -> Array:
    """For each item j: the sum over queries q and items x of min(weight(q, j), weight(q, x))."""
    steps = np.diff(weights, prepend=0)

    def within_lists(heights: Array) -> Array:
        reaching = np.cumsum(tallies(heights, len(weights))[:, ::-1], axis=1)[:, ::-1]
        return np.asarray(take_rows(np.cumsum(reaching * steps, axis=1), heights), np.float32)

    return column_sums(neighbour_graph(ranking, by_rows(within_lists, heights)))


def _components(labels: Items, weights: Array) -> tuple[Floats, Graph]:
    """For each item, the weighted sizes of its components; and the graph of items × components.

    An edge weighs all the thresholds up to the one at which its component splits.
    """
    count, levels = labels.shape
    sizes = by_rows(lambda rows: take_rows(tallies(rows, count), rows), labels.T).T

    def splits(block: slice) -> tuple[Array, ...]:
        own = np.ascontiguousarray(sizes[block])
        item, level = np.divmod(np.flatnonzero((own > 1) & (np.diff(own, append=0) != 0)), levels)
        label, lengths = labels[block][item, level], np.bincount(item, minlength=len(own))
        name = label * np.int64(levels) + level
        total = np.einsum("ij,j->i", own, np.diff(weights))
        return total, lengths, weights[level + 1], name, name[label == item + block.start]

    parts = map_blocks(splits, labels.shape, 1 << 18)
    totals, lengths, values, names, distinct = map(np.concatenate, zip(*parts, strict=True))
    edges = values, by_rows(distinct.searchsorted, names), np.append(0, np.cumsum(lengths))
    return totals, csr_array(edges, shape=(count, max(1, len(distinct))))


def _by_thresholds(ranking: Ranking, heights: Array, thresholds: Floats) -> Ranking:
    """Sum θ (G + GᵀG + same component) over the graph G of each threshold θ; normalise columns."""
    items, weights = ranking.items, np.append(0, np.cumsum(thresholds)).astype(np.float32)
    labels = nested_components(items, heights, len(thresholds))
    totals, belongs = _components(labels, weights)
    totals += _overlap_sums(weights, heights, ranking)
    # An edge is in the graphs up to its height, so two edges are together up to the lower one.
    graph = neighbour_graph(ranking, by_rows(weights.take, heights))
    scale = (1 / (totals + column_sums(graph))).astype(np.float32)
    listed, others = split_product(graph.T, graph, items, "minimum")
    del graph

    def scored(overlap: Array, together: Array, item: Items, height: Array | int = 0) -> Array:
        return np.asarray((overlap + weights.take(height) + weights.take(together)) * scale[item])

    together = np.zeros(items.shape, np.int16)
    together[items != PADDING] = shared_levels(labels, neighbour_graph(ranking))
    by_rows(scored, listed, together, items, heights, out=listed)
    by_rows(scored, others.data, shared_levels(labels, others), others.indices, out=others.data)
    del together, labels
    ranking, listed = extend(ranking, listed, others).unscored()
    del others

    # Items may also enter by a shared component alone.
    members = strongest(scaled(belongs.sign().T, columns=scale), ranking.depth)
    _, mates = split_product(belongs, members, ranking.items, "largest", above=listed[:, -1])
    return extend(ranking, listed, mates)


def _heights(
    ranking: Ranking,
    closeness: Callable[[], Graph],
    k: int,
    correlation: Correlation,
    thresholds: Floats,
) -> Array:
    """For each listed pair, how many thresholds its correlation reaches."""
    if len(thresholds) == 0:
        raise RerankError("corgraph: threshold_start must be below threshold_end.")
    if correlation == "rbo":
        alike, bars = rank_biased_overlap(ranking, k, 0.95, ranking.items), thresholds
    else:
        alike, bars = _pearson(ranking, closeness, k), 2 * thresholds - 1

    def count(alike: Array, items: Items) -> Array:
        reached = np.searchsorted(bars.astype(np.float32), alike, side="right")
        reached[:, 0] = len(thresholds)
        return np.where(items == PADDING, 0, reached).astype(np.int16)

    return by_rows(count, alike, ranking.items)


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

    def closeness() -> Graph:
        start = starting_distances(ranking, distances)
        beyond = start[:, -1].max() * ranking.depth / max(1, ranking.depth - 1)
        return neighbour_graph(ranking, by_rows(lambda own: beyond - own, start))

    thresholds = np.arange(threshold_start, threshold_end - 1e-9, threshold_inc)
    return _by_thresholds(
        ranking, _heights(ranking, closeness, k, correlation, thresholds), thresholds
    )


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

    def closeness() -> Graph:
        return strongest(-(-nearness).expm1(), 2 * len(rankings) * depth)

    thresholds = np.arange(threshold_start, threshold_end - 1e-9, threshold_inc)
    return _by_thresholds(fused, _heights(fused, closeness, k, correlation, thresholds), thresholds)
