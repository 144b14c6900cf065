"""Re-ranking with nothing to tune: neighbourhoods of every size, blended. See docs/auto.md."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.toolbox import Array, by_rows
from rerank.toolbox.estimates import closure, has_structure, reciprocity, shared_ranks
from rerank.toolbox.graphs import (
    Graph,
    extend,
    identity,
    neighbour_graph,
    normalise_lengths,
    normalise_rows,
    renumbered,
    restored,
    reverse_values,
    split_product,
    stacked,
    strongest,
    summed,
    top_product,
    tour,
)

LINKS = 30  # the most neighbours that an item links to
SEARCHED = 100  # how far down a neighbour's list the item is looked for
LANDMARKS = 24  # how many landmarks describe a neighbourhood
ANCHOR = 0.2  # how much of each neighbourhood comes from the input's list
WIDENING = 2.5  # how many times larger each scale is than the one before
GROWTH = 1.3  # how much more each scale weighs than the one before

Voucher = tuple[float, Ranking]
"""Other lists of the same items, whose links count with this weight."""


class _Signs(NamedTuple):
    """What the lists say of how to treat them.

    Attributes:
        steepness: The power by which links fall with the rank. Noisy lists, in which few triangles
            close, need many links to average the noise out. In small groups, later links mislead.
        for_links: The weight of the input's closeness, where all the scales together have 1. It is
            high if an item may have a single match, of which shared neighbours tell nothing.
        for_ranks: The weight of the input's order. It is high if ties make the links arbitrary.
    """

    steepness: float
    for_links: float
    for_ranks: float


@reranker(needs="collection")
def auto(ranking: Ranking) -> Ranking:
    """Blend neighbourhoods of every size, so that there is no k to choose.

    Each item's neighbourhood is widened again and again, and smoothed over its links to others,
    until it outgrows the list. Items score by how many of these scales they share with the query.
    Lists whose neighbours are mutual only by chance are left as they are.
    """
    return across_scales(ranking)


def across_scales(ranking: Ranking, vouchers: Sequence[Voucher] = ()) -> Ranking:
    """`auto`, where other lists may add links of their own."""
    if not has_structure(ranking):
        return ranking.noted(
            "auto found no structure: neighbours are mutual little more often than by chance. "
            "The lists are left as they are."
        )
    order = tour(ranking)
    signs, sizes = _signs(ranking), _sizes(ranking)
    result = _blended(ranking, vouchers, order, signs, sizes)
    return restored(result, order, ranking).noted(
        f"auto blended {len(sizes)} scales: neighbourhoods of {sizes[0]:.0f} to {sizes[-1]:.0f} "
        f"items, over links of steepness {signs.steepness:.1f}.",
        scales=tuple(sizes),
    )


def _blended(
    ranking: Ranking, vouchers: Sequence[Voucher], order: Array, signs: _Signs, sizes: list[float]
) -> Ranking:
    """The new lists, with the items numbered in the order of a tour."""
    lists, ranks = _in_order(ranking, order)
    closeness = _closeness(lists, ranks)
    links = _links(lists, closeness**signs.steepness)
    for weight, other in vouchers:
        links = summed([links, weight * _vouched(other, order, signs.steepness)])
    scales = _neighbourhoods(lists, ranks, links, sizes)
    del links  # large arrays go as soon as they can, so that a million items fit

    # One product sums the cosines of all the scales. A hub's members are cut, or it would cost N².
    weights = GROWTH ** np.arange(len(sizes))
    roots, most = np.sqrt(weights / weights.sum()).tolist(), max(1000, int(4 * sizes[-1]))
    members = stacked([strongest(r * near.T, most) for r, near in zip(roots, scales, strict=True)])
    scores, unlisted = split_product(members.T, members, lists.items)
    del members

    scores[:, : LINKS + 1] += signs.for_links * closeness**2
    scores += by_rows(lambda block: signs.for_ranks * _standing(block), ranks)
    return extend(lists, scores, unlisted)


def _in_order(ranking: Ranking, order: Array) -> tuple[Ranking, Array]:
    """The renumbered lists and their ranks. Of the scores, only the ties count."""
    lists = renumbered(ranking, order)
    return lists.replace(scores=None), shared_ranks(lists)


def _closeness(lists: Ranking, ranks: Array) -> Array:
    """For the top of each list: 1 for mutual first neighbours, and less as either rank grows."""
    searched = lists.items[:, :SEARCHED]
    back = reverse_values(searched, ranks[:, :SEARCHED])[:, : LINKS + 1]
    back = np.where(back > 0, back, 2 * searched.shape[1])
    forth = ranks[:, : LINKS + 1]
    return np.asarray((forth > 0) * (4 / (3 + forth)) * (4 / (3 + back)), np.float32)


def _standing(ranks: Array) -> Array:
    """What a place in the input is worth. The second term guards the first few, which are seen."""
    falling = 1 - np.log1p(ranks) / float(np.log(2 * ranks.shape[1]))
    return np.asarray(falling + np.exp(-((ranks / 6) ** 2)))


def _links(lists: Ranking, weights: Array) -> Graph:
    count = max(10, len(lists) // 10)  # in a small collection, the last links would cross classes
    one_way = neighbour_graph(lists.cut(count + 1), weights / 2)
    return summed([one_way, one_way.T])


def _vouched(other: Ranking, order: Array, steepness: float) -> Graph:
    lists, ranks = _in_order(other.cut(SEARCHED), order)
    return _links(lists, _closeness(lists, ranks) ** steepness)


def _signs(lists: Ranking) -> _Signs:
    k = min(20, lists.depth - 1)
    first, narrow = reciprocity(lists, 1), closure(lists, 3)
    # Where first neighbours are mutual more often than later ones, groups are small.
    smallness = (first / reciprocity(lists, k)) ** 2
    # In a large tie all lists start alike, so triangles close though few firsts are mutual.
    tiedness = narrow / max(first, 0.01)
    return _Signs(
        steepness=float(np.clip(3.5 * closure(lists, k) * smallness, 0.5, 3)),
        for_links=2 * min(smallness, 1) ** 3 / max(narrow, 0.1),
        for_ranks=0.15 + (tiedness / 4) ** 3,
    )


def _sizes(ranking: Ranking) -> list[float]:
    """The neighbourhoods' sizes, which grow from about ten items to well beyond the depth."""
    sizes = [WIDENING * min(max(ranking.depth, 32), len(ranking) / 2, 1000)]
    while sizes[0] > LANDMARKS / 2:
        sizes.insert(0, sizes[0] / WIDENING)
    return sizes


def _neighbourhoods(
    lists: Ranking, ranks: Array, links: Graph, sizes: list[float]
) -> Iterator[Graph]:
    """For each size, items × landmarks: how near each item is to each, in rows of length 1."""
    near = normalise_lengths(summed([links, identity(lists)]))
    step = normalise_rows(links)
    del links
    for size in sizes:
        # Items are in the order of a tour, so landmarks at even steps are spread evenly.
        keep = min(int(size), LANDMARKS)
        landmarks = np.arange(0, len(lists) - 0.5, max(1, size / LANDMARKS)).astype(np.int32)
        near = normalise_lengths(top_product(near, strongest(near[landmarks].T, 1000), keep))

        # The list leads out of a clique of near-duplicates, which no link may leave.
        reach = min(int(size / 2), lists.depth)
        near = summed([near, ANCHOR * normalise_lengths(_listed(lists, ranks, reach, landmarks))])

        for _ in range(2):
            near = top_product(step, near, keep)
        near = normalise_lengths(near)
        yield near


def _listed(lists: Ranking, ranks: Array, reach: int, landmarks: Array) -> Graph:
    """Items × landmarks: the landmarks in each list, by weights that fall to 0 at the reach."""
    is_landmark = np.zeros(len(lists), bool)
    is_landmark[landmarks] = True

    def weights(items: Array, places: Array) -> Array:
        left = (1 - places / reach).clip(0)
        return np.asarray(is_landmark[items] * left * left * left)

    top = by_rows(weights, lists.items[:, :reach], ranks[:, :reach])
    return neighbour_graph(lists, top)[:, landmarks]
