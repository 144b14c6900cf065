"""Re-ranking with nothing to tune: neighbourhoods of every size, blended. See docs/auto.md."""

from collections.abc import Iterator, Sequence

import numpy as np

from rerank import Ranking, reranker
from rerank.toolbox.estimates import closure, has_structure, reciprocity
from rerank.toolbox.graphs import (
    Graph,
    column_sums,
    extend,
    identity,
    neighbour_graph,
    normalise_lengths,
    renumbered,
    restored,
    sample,
    scaled,
    strongest,
    summed,
    tamed,
    top_product,
    tour,
)

POWERS = 3, 1.5  # how steeply a link falls with the rank, and with the reverse rank
GROWTH = 1.3  # how much more each scale weighs than the one before
LANDMARKS = 10


def _links(ranking: Ranking, weight: float) -> Graph:
    """Join each item to its top 20, by weights that fall as a power and so favour no one scale."""
    near = ranking.cut(100)
    back = near.reverse_ranks()[:, :21].clip(max=2 * near.depth).astype(np.float32)
    ranks = np.arange(back.shape[1], dtype=np.float32)
    falling = (ranks > 0) * (4 / (3 + ranks)) ** POWERS[0] * (4 / (3 + back)) ** POWERS[1]
    one_way = neighbour_graph(near, weight / 2 * falling)
    return summed([one_way, one_way.T])


def _direct_weight(ranking: Ranking) -> float:
    """How much the links count against shared neighbours, which tell little of a single match.

    Its signs are that few triangles close, and that only the first neighbour tends to be mutual.
    """
    closed, pairing = closure(ranking), reciprocity(ranking, 1) / reciprocity(ranking, 3)
    return 8 * (1 - closed) / max(closed, 0.01) * min(pairing, 1.2) ** 8


def _doubled(graph: Graph, keep: int, ranking: Ranking) -> Graph:
    """Neighbourhoods of about twice the size: the cosines between these."""
    # A few of its members describe a wide neighbourhood well enough. Items are in the order of a
    # tour, so taking them at even steps spreads these landmarks evenly.
    popularity = column_sums(graph).clip(1e-9)
    chance = np.minimum(1, LANDMARKS / popularity)
    taken = np.diff(np.floor(0.5 + np.cumsum(chance)), prepend=0)
    graph = normalise_lengths(scaled(graph, columns=taken / np.sqrt(popularity * chance)))
    return top_product(graph, tamed(graph.T, ranking), keep, excess=True)


def _scales(links: Graph, widest: int, ranking: Ranking) -> Iterator[tuple[float, Graph]]:
    """Ever wider neighbourhoods, until they fill the widest, with weights that sum to 1."""
    weights = GROWTH ** np.arange(1 + np.ceil(np.log2(widest)))
    graph = summed([links, identity(ranking)])
    for level, weight in enumerate(weights / weights.sum()):
        graph = _doubled(graph, min(widest, 40 << level), ranking)
        yield float(weight), graph


def across_scales(ranking: Ranking, linked: Sequence[tuple[float, Ranking]] = ()) -> Ranking:
    """`auto`, where other lists may add links of their own, each with a weight."""
    if not has_structure(ranking):
        return ranking.noted(
            "auto found no structure: neighbours are mutual little more often than by chance. "
            "The lists are left as they are."
        )
    order = tour(ranking)
    result = renumbered(ranking.replace(scores=None), order)
    widest = min(max(ranking.depth, 32), len(ranking) // 2, 1000)
    links = _links(result, 0.75 if linked else 1)
    for weight, other in linked:
        links = summed([links, _links(renumbered(other.cut(100), order), weight)])
    links = strongest(links, widest)

    direct = _direct_weight(result)
    result, scores = extend(result, direct * sample(links, result.items), direct * links).unscored()
    sizes = []
    for weight, graph in _scales(links, widest, result):
        sizes.append(float(column_sums(graph).mean()))
        scores /= weight
        scores += sample(graph, result.items)
        result, scores = extend(result, scores, graph).unscored()
        scores *= weight
    return restored(result.with_items(result.items, scores), order, ranking).noted(
        f"auto blended {len(sizes)} scales: neighbourhoods of {sizes[0]:.0f} to {max(sizes):.0f} "
        f"items, and direct links at weight {direct:.1f}.",
        scales=tuple(sizes),
    )


@reranker(needs="collection")
def auto(ranking: Ranking) -> Ranking:
    """Blend neighbourhoods of every size, so that there is no k to choose.

    Each item's neighbourhood is doubled again and again, by comparing it with those of the others,
    until it fills the list. Items score by how many of these scales they share with the query.
    Lists whose neighbours are mutual only by chance are left as they are.
    """
    return across_scales(ranking)
