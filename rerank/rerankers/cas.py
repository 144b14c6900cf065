"""Cluster-aware similarity diffusion."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count, Positive, Share
from rerank.rerankers.k_reciprocal import expanded_neighbours
from rerank.toolbox import PADDING, Array, relative_distances
from rerank.toolbox.graphs import (
    Graph,
    best_edges,
    extend,
    identity,
    localised,
    mutual_graph,
    neighbour_graph,
    normalise_rows,
    normalise_symmetric,
    product,
    sample,
    sampled_product,
    split_product,
    strongest,
    tamed,
    top_product,
)

_STEPS = 10
_WIDEST = 200


def _diffused(ranking: Ranking, near: Graph, confident: Graph, mu: float) -> Graph:
    """F ← α (SF + FS) / 2 + (1 − α) I, with confident neighbours' edges doubled."""
    doubled = near + near.multiply(confident)
    affinity = strongest((doubled + doubled.T) / 2, _WIDEST)
    step, alpha = normalise_symmetric(affinity), 1 / (1 + mu)
    for _ in range(_STEPS):
        walked = top_product(alpha / 2 * step, affinity, _WIDEST)
        affinity = strongest(walked + walked.T + (1 - alpha) * identity(ranking), _WIDEST)
    return affinity


def _smoothed(cluster: Ranking, affinity: Array, near: Graph, confident: Graph) -> Array:
    """Move affinity toward the cluster's members that the confident neighbours agree on."""
    walk, mean = normalise_rows(near), normalise_rows(confident)
    two_steps = product(walk, walk)
    trust = (mean @ two_steps.diagonal())[:, None]
    support = np.minimum(sampled_product(mean, two_steps.T, cluster.items), trust)
    support = np.where(sample(confident, cluster.items) > 0, trust, support)
    lost = (affinity * (trust - support)).sum(axis=1, keepdims=True) / cluster.lengths[:, None]
    applies = (np.diff(confident.indptr)[:, None] > 1) & (trust > 0)
    return np.where(applies, (affinity * support + lost) * (cluster.items != PADDING), affinity)


@reranker(needs="collection")
@localised
def cas(
    ranking: Ranking,
    *,
    k1: Count = 5,
    k2: Count = 20,
    k3: Count = 25,
    k4: Count = 6,
    k5: Count = 25,
    kappa: Positive = 2,
    sigma: Positive = 0.3,
    mu: Positive = 0.23,
    lambda_: Share = 0.3,
) -> Ranking:
    """Diffuse within each item's local cluster, and compare the results as distributions.

    Luo, Yao and Xu, ICML 2024, with the Jensen-Shannon divergence as the new distance. The authors'
    last step, shortest paths between all items, is left out: it is cubic, and gained nothing here.

    Args:
        k1: The size of the neighbourhoods that must be mutual to be confident.
        k2: The size of those that make a cluster.
        k3: The size of those that smooth the result.
        k4: How many nearest items' results are averaged into each item's.
        k5: How many entries of each row are propagated.
        kappa: The extra weight of confident neighbours in that average.
        sigma: The width of the Gaussian that turns distances into weights.
        mu: How strongly each item is held to itself.
        lambda_: The share of the original distance in the final one.
    """
    distance = relative_distances(ranking) ** 2 / 2  # a list's end is far from the farthest item
    weights = np.exp(-distance[:, : max(k1, k3)] / sigma**2)
    weights[:, 0] = 0
    confident, members = mutual_graph(ranking.cut(k1), 1), expanded_neighbours(ranking, k2)
    cluster = ranking.with_items(
        best_edges(members, int(np.diff(members.indptr).max()), ranking)[0]
    )
    affinity = sample(
        _diffused(ranking, neighbour_graph(ranking, weights[:, :k1]), confident, mu), cluster.items
    )
    affinity = _smoothed(cluster, affinity, neighbour_graph(ranking, weights[:, :k3]), confident)

    averaging = normalise_rows(neighbour_graph(ranking.cut(k4))) + kappa * normalise_rows(confident)
    shares = normalise_rows(product(averaging, normalise_rows(neighbour_graph(cluster, affinity))))
    for keep in (k5, _WIDEST):
        shares = normalise_rows(top_product(shares, shares, keep))
    shared, others = split_product(shares, tamed(shares.T, ranking), ranking.items, "mixing")
    weight = (1 - lambda_) / np.log(4)
    return extend(ranking, weight * shared + lambda_ * (0.5 - distance), others * weight)
