"""Re-ranking with nothing to tune: neighbourhoods of every size, blended. See docs/auto.md."""

from collections.abc import Iterator, Sequence

import numpy as np

from rerank import Ranking, reranker
from rerank.toolbox import Array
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

LINKS = 30  # how many neighbours an item links to
SEARCHED = 100  # how far down a neighbour's list the item is looked for
LANDMARKS = 24  # how many landmarks describe a neighbourhood
ANCHOR = 0.3  # how much of each neighbourhood comes from the input's list
GROWTH = 1.3  # how much more each scale weighs than the one before

Voucher = tuple[float, Ranking]
"""Other lists of the same items, whose links count with this weight."""


@reranker(needs="collection")
def auto(ranking: Ranking) -> Ranking:
    """Blend neighbourhoods of every size, so that there is no k to choose.

    Each item's neighbourhood is doubled again and again, and smoothed over its links to others,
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
    steepness, sizes = _steepness(ranking), _sizes(ranking)
    result = _blended(ranking, vouchers, order, steepness, sizes)
    return restored(result, order, ranking).noted(
        f"auto blended {len(sizes)} scales: neighbourhoods of {sizes[0]:.0f} to {sizes[-1]:.0f} "
        f"items, over links of steepness {steepness:.1f}.",
        scales=tuple(sizes),
    )


def _blended(
    ranking: Ranking, vouchers: Sequence[Voucher], order: Array, steepness: float, sizes: list[float]
) -> Ranking:
    """The new lists, with the items numbered in the order of a tour."""
    lists, ranks = _in_order(ranking, order)
    links = _links(lists, ranks, steepness)
    for weight, other in vouchers:
        theirs = _links(*_in_order(other.cut(SEARCHED), order), steepness)
        links = summed([links, weight * theirs])

    # One product sums the cosines of all the scales. A hub's members are cut, or it would cost N².
    weights = GROWTH ** np.arange(len(sizes))
    scales = zip(weights / weights.sum(), _neighbourhoods(lists, ranks, links, sizes), strict=True)
    most = max(1000, int(4 * sizes[-1]))
    members = stacked([strongest(float(weight) ** 0.5 * near.T, most) for weight, near in scales])
    del links
    scores, unlisted = split_product(members.T, members, lists.items)
    del members

    for_links, for_ranks = _trust_in_input(lists)
    scores[:, : LINKS + 1] += for_links * _closeness(lists, ranks) ** 2
    scores += for_ranks * (1 - np.log1p(ranks) / float(np.log(2 * lists.depth)))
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


def _links(lists: Ranking, ranks: Array, steepness: float) -> Graph:
    one_way = neighbour_graph(lists, _closeness(lists, ranks) ** steepness / 2)
    return summed([one_way, one_way.T])


def _steepness(ranking: Ranking) -> float:
    """The power by which links fall with the rank.

    In noisy lists few triangles close, and it takes many links to average the noise out. Where the
    first neighbour is mutual more often than later ones, groups are small and later links mislead.
    """
    k = min(20, ranking.depth - 1)
    lead = reciprocity(ranking, 1) / reciprocity(ranking, k)
    return float(np.clip(3 * closure(ranking, k) * lead**2, 0.5, 3))


def _sizes(ranking: Ranking) -> list[float]:
    """The neighbourhoods' sizes, which double from about ten items to well beyond the depth."""
    sizes = [2.5 * min(max(ranking.depth, 32), len(ranking) / 2, 1000)]
    while sizes[0] > LANDMARKS / 2:
        sizes.insert(0, sizes[0] / 2)
    return sizes


def _neighbourhoods(
    lists: Ranking, ranks: Array, links: Graph, sizes: list[float]
) -> Iterator[Graph]:
    """For each size, items × landmarks: how near each item is to each, in rows of length 1."""
    step = normalise_rows(links)
    near = normalise_lengths(summed([links, identity(lists)]))
    for size in sizes:
        # Items are in the order of a tour, so landmarks at even steps are spread evenly.
        keep = min(int(size), LANDMARKS)
        landmarks = np.arange(0, len(lists) - 0.5, max(1, size / LANDMARKS)).astype(np.int32)
        similar = top_product(near, strongest(near[landmarks].T, 1000), keep)

        # The list leads out of a clique of near-duplicates, which no link may leave.
        reach = min(size / 2, lists.depth)
        listed = neighbour_graph(lists, (1 - ranks[:, : int(reach)] / reach).clip(0) ** 3)
        anchor = ANCHOR * normalise_lengths(listed[:, landmarks])
        near = summed([normalise_lengths(similar), anchor])

        for _ in range(2):
            near = top_product(step, near, keep)
        near = normalise_lengths(near)
        yield near


def _trust_in_input(lists: Ranking) -> tuple[float, float]:
    """The weights of the input's closeness and of its ranks, where the scales together have 1.

    Where few triangles close, an item may have a single match, of which shared neighbours tell
    nothing. Where they close and yet first neighbours are seldom mutual, many lists start with the
    same items of a large tie, and the links are arbitrary.
    """
    closed = closure(lists)
    tied = closed / max(reciprocity(lists, 1), 0.01)
    return 1 / max(closed, 0.1), 0.2 + (tied / 4) ** 3
