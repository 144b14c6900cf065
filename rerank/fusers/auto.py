"""Fusion with nothing to tune: the inputs are weighed by what they say of each other."""

from collections.abc import Sequence

import numpy as np

from rerank import Ranking, fuser
from rerank.toolbox import Array, Floats, Votes, combine
from rerank.toolbox.estimates import agreement, confirmation, overlaps, qualities, tightness

COPY = 0.95
UNRELATED = 0.05


def _weights(rankings: Sequence[Ranking]) -> Floats:
    """The best collection has 1, and the others less, the worse and the more like it they are."""
    tight, shared, confirmed = tightness(rankings), overlaps(rankings), confirmation(rankings)
    # Copies, and inputs that no other bears out, go first, so that they sway no estimate.
    kept: list[int] = []
    for i in np.argsort(-tight, kind="stable"):
        kept += [i] * all(shared[i, j] < COPY for j in kept)
    kept = [i for i in kept if any(confirmed[i, j] > UNRELATED for j in kept if j != i)] or kept[:1]

    quality = qualities(tight[kept], confirmed[np.ix_(kept, kept)]).clip(1e-9)
    best, *others = ranked = np.array(kept)[np.argsort(-quality, kind="stable")]
    weights = np.zeros(len(rankings))
    weights[kept] = 0.6 * (quality / quality.max()) ** 3
    weights[best] = 1
    for place, i in enumerate(others, 1):
        weights[i] *= np.prod(1 - shared[i, ranked[:place]] ** 2)
    return weights


def _collections(rankings: Sequence[Ranking], weights: Floats) -> Ranking:
    from rerank.rerankers.auto import across_scales

    used, weights = [r for r, w in zip(rankings, weights, strict=True) if w], weights[weights > 0]
    if len(used) == 1:
        return across_scales(used[0])
    depth = max(ranking.depth for ranking in used)

    def product_of_ranks(votes: Votes) -> Array:
        return votes.sum(
            votes.by_rank(lambda i, r: weights[i] * np.log((2 * depth + 10) / (r + 10)))
        )

    # The product lets any input veto an item; their own links let any input vouch for one.
    fused = combine(used, product_of_ranks, depth).replace(scores=None)
    return across_scales(fused.with_query_first(), list(zip(weights**2 / 4, used, strict=True)))


def _runs(rankings: Sequence[Ranking], weights: Floats) -> Ranking:
    def weighted_rrf(votes: Votes) -> Array:
        points = votes.by_rank(lambda _, rank: 1 / (61 + rank))
        return votes.sum(points * votes.by_input(weights[votes.rows]))

    return combine(rankings, weighted_rrf)


@fuser
def auto(rankings: Sequence[Ranking]) -> Ranking:
    """Weigh the inputs by their estimated quality, so that a weak or repeated one does no harm.

    Collections are merged and then re-ranked, as by the re-ranker `auto`. Runs are fused by RRF, in
    which each list counts by how well it agrees with the other inputs' lists for that query.
    """
    if rankings[0].collection:
        weights = _weights(rankings)
        result = _collections(rankings, weights)
    else:
        agreed, shares = agreement(rankings)
        by_query = shares * (agreed + 0.02) ** 2
        by_query /= by_query.max(axis=1, keepdims=True)
        result, weights = _runs(rankings, by_query), by_query.mean(axis=0)
    names = [r.origin.file_name or f"input {i}" for i, r in enumerate(rankings, 1)]
    listed = ", ".join(f"{name} {weight:.2f}" for name, weight in zip(names, weights, strict=True))
    return result.noted(f"auto weighed the inputs: {listed}.", weights=tuple(weights.tolist()))
