"""Ranked-list recommendation."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count, Positive, Share
from rerank.toolbox import PADDING, Array, Floats, Items, Scratch, kernel, map_blocks
from rerank.toolbox.graphs import (
    Graph,
    Rows,
    localised,
    mutual_ranks,
    neighbour_graph,
    reduce_neighbourhoods,
    rows_of,
)


def _cohesion(ranks: Items) -> Array:
    """The share of the neighbours' neighbours, weighted by rank, that are the query's too."""
    k = ranks.shape[1] - 1
    theirs, weights = ranks[:, 1:, 1:k], 1 / np.arange(2, k + 1)
    hits = ((theirs > 0) & (theirs <= k)).view(np.uint8)
    return np.asarray(np.einsum("qab->qb", hits, dtype=np.int32) @ weights / (k * weights.sum()))


@kernel
def _shrink(
    left: Rows, right: Rows, first: int, scratch: Floats, out_items: Items, out_distances: Array
) -> None:
    starts, middles, weights = left
    right_starts, columns, values = right
    for row in range(len(out_items)):
        items, distances = out_items[row], out_distances[row]
        for rank in range(len(items)):  # other cells may hold anything, since none is read
            scratch[np.uint32(items[rank] + 1)] = 1
        for edge in range(starts[first + row], starts[first + row + 1]):
            middle, x = middles[edge], np.float64(weights[edge])
            for at in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
                cell = np.uint32(columns[at] + 1)
                factor = scratch[cell] * (1 - x * values[at])
                scratch[cell] = factor if factor > 1e-100 else 0  # far smaller ones are slow
        for rank in range(1, len(items)):
            item = items[rank]
            if item == PADDING:
                break
            distance, place = np.float32(distances[rank] * scratch[np.uint32(item + 1)]), rank
            while place > 1 and distances[np.uint32(place - 1)] > distance:
                here, above = np.uint32(place), np.uint32(place - 1)
                items[here], distances[here] = items[above], distances[above]
                place -= 1
            items[np.uint32(place)], distances[np.uint32(place)] = item, distance


def _recommend(weights: Graph, items: Items, distances: Array) -> None:
    """In place, multiply each pair's distance by 1 − min(1, xy) for every row that holds both.

    x and y are their weights in that row. Few distances change, so an insertion sort follows.
    """
    left, right, scratch = rows_of(weights.T), rows_of(weights), Scratch(len(items) + 1, np.float64)
    map_blocks(
        lambda b: _shrink(left, right, b.start, scratch.array, items[b], distances[b]), items.shape
    )


@reranker(needs="collection")
@localised
def rlrecom(
    ranking: Ranking, *, k: Count = 8, lambda_: Positive = 2, epsilon: Share = 0.0125
) -> Ranking:
    """Each list recommends its top items to one another, as strongly as it is cohesive.

    Valem, Pedronette, Torres, Borin and Almeida, ICMR 2015. Distances start as rank + reverse rank.
    Each top k that holds both items shrinks theirs by the factor 1 − λ × cohesion × both weights.

    Args:
        k: The size of a neighbourhood in the first round. It grows by one each round.
        lambda_: How strong a recommendation is.
        epsilon: Rounds end when the mean cohesion gains less than this share.
    """
    presorted, score = ranking.carry(-mutual_ranks(ranking))
    items, distances = presorted.items.copy(), -score
    latest, before = ranking.items, 0.0
    for size in range(max(2, min(k, ranking.depth - 1)), ranking.depth):
        top = ranking.replace(items=latest[:, : size + 1].copy())
        cohesion = reduce_neighbourhoods(top.items, _cohesion)
        weights = np.sqrt(lambda_ * cohesion)[:, None] * np.arange(size, 0, -1) / (size + 1)
        _recommend(neighbour_graph(top, weights), items, distances)
        mean = (before + cohesion.sum()) / len(ranking)  # as in UDLF, to stop in the same round
        if mean - before <= epsilon * mean:
            break
        latest, before = items, mean
    return presorted.replace(items=items)
