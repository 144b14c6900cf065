"""Fusion with nothing to tune: the inputs are weighed by what they say of each other."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import fuser
from rerank.toolbox import PADDING, Array, Floats, Votes, combine, followed_by, pooled
from rerank.toolbox.estimates import (
    agreement,
    confirmation,
    has_structure,
    overlaps,
    qualities,
    reciprocity,
    shared_ranks,
    support,
    tightness,
)

COPY = 0.95  # the overlap from which an input is a copy of another
NOISE = 0.1  # added to shares, so that a ratio of two small ones decides nothing
DOUBT = 0.6  # the gap in evidence at which the weaker of two inputs falls to 1 / e
CLEARLY = 1.1  # how many times tighter an input must be to oust one that is unrelated to it
MUTE = 0.05  # the weight below which an input is left out
SHALLOW, GROWN = 20, 100  # lists below the first depth are grown to the second
VOUCH = 0.15  # how much an input's own links count, beside those of the merged lists


def _distinct(rankings: Sequence[Ranking]) -> list[int]:
    """The inputs that are neither random nor copies."""
    # The deepest copy is to stay, and the order in which inputs were given is to break no tie.
    merits = [(ranking.lengths.sum(), reciprocity(ranking, 10)) for ranking in rankings]
    everyone = sorted(range(len(rankings)), key=merits.__getitem__, reverse=True)
    structured = [i for i in everyone if has_structure(rankings[i])] or everyone
    shared = overlaps(rankings)
    distinct: list[int] = []
    for i in structured:
        if all(shared[i, j] < COPY for j in distinct):
            distinct.append(i)
    return distinct


def _merged(rankings: Sequence[Ranking], weights: Floats) -> Ranking:
    """The lists by the weighted product of their ranks, in which any input can veto an item."""
    depth = max(ranking.depth for ranking in rankings)
    ranks = [shared_ranks(ranking) for ranking in rankings]

    def product_of_ranks(votes: Votes) -> Array:
        points = np.log((2 * depth + 4) / (votes.pick(ranks) + 4))
        return votes.sum(votes.weights(weights.tolist()) * points)

    return combine(rankings, product_of_ranks, depth).with_query_first()


def _grown(ranking: Ranking) -> Ranking:
    """The lists re-ranked. Shallow ones also grow, since they would share too little to compare."""
    from rerank.rerankers.auto import across_scales

    if ranking.depth < SHALLOW:
        room = max(0, min(GROWN, len(ranking)) - ranking.depth)
        padded = np.pad(ranking.items, ((0, 0), (0, room)), constant_values=PADDING)
        ranking = ranking.with_items(padded)
    return across_scales(ranking).replace(scores=None)


def _reranked(merged: Ranking, rankings: Sequence[Ranking], weights: Floats) -> Ranking:
    """`auto` with the inputs' own links added, so that any input can vouch for an item."""
    from rerank.rerankers.auto import across_scales

    vouchers = [(VOUCH * float(w) ** 2, r) for w, r in zip(weights, rankings, strict=True)]
    return across_scales(merged, vouchers)


def _evidence(rankings: Sequence[Ranking], shares: Floats) -> Floats:
    """How good each input seems, in logarithms."""
    depth = min(ranking.depth for ranking in rankings)
    if depth < SHALLOW:
        # All grow from one depth, to be fair, and any grown lists are tight. They may share few
        # items, so the merged lists keep their ties, or the first input would win every one.
        grown = [_grown(ranking.cut(depth)) for ranking in rankings]
        trial = _reranked(_merged(grown, shares.round(2)), grown, shares)
        return 2 * np.log(NOISE + support(grown, trial))
    quality = qualities(NOISE + tightness(rankings), confirmation(rankings))
    trial = _reranked(_merged(rankings, shares).replace(scores=None), rankings, shares)
    return np.asarray(np.log((NOISE + support(rankings, trial)) * quality**0.5))


def _by_consensus(rankings: Sequence[Ranking]) -> Floats:
    """Equal weights, unless an input trails far behind, in its quality and in a trial consensus.

    Muting a good input costs far more than keeping a weak one, so a small gap moves nothing. And
    the more inputs there are, the less harm a weak one does.
    """
    shares = 1 / (overlaps(rankings) ** 4).sum(axis=1)  # inputs that are much alike split a vote
    evidence = _evidence(rankings, shares)
    doubts = ((evidence.max() - evidence) / DOUBT) ** 3 / (len(rankings) - 1) ** 0.5
    weights = shares * np.exp(-doubts)
    return np.asarray(weights / weights.max())


def _weights(rankings: Sequence[Ranking]) -> Floats:
    """Inputs that confirm each other are weighed by their consensus. Others have none to go by."""
    if len(rankings) == 1 or not has_structure(rankings[0]):
        return np.ones(len(rankings))
    confirmed = confirmation(rankings)
    np.fill_diagonal(confirmed, 0)
    related = np.maximum(confirmed, confirmed.T).max(axis=1) > len(rankings[0]) ** -0.5

    if not related.all():
        # Noise of few dimensions is tight as it is, but only real groups close up when re-ranked.
        tight = tightness([_grown(ranking) for ranking in rankings], widest=100)
        leading = tight * CLEARLY >= tight.max()
        if not (leading & related).any():
            return np.asarray(leading, np.float64)
    weights = np.zeros(len(rankings))
    weights[related] = _by_consensus(list(compress(rankings, related)))
    return weights


def _fused(rankings: Sequence[Ranking], weights: Floats) -> Ranking:
    from rerank.rerankers.auto import across_scales

    if len(rankings) == 1:
        return across_scales(rankings[0])
    # Each input votes twice: as it is, and re-ranked, which clears much of its noise.
    merged = _merged([*rankings, *map(_grown, rankings)], np.tile(weights, 2)).replace(scores=None)
    return _reranked(merged, rankings, weights).cut(max(ranking.depth for ranking in rankings))


def _collections(rankings: Sequence[Ranking]) -> tuple[Ranking, Floats]:
    weights, useful = np.zeros(len(rankings)), _distinct(rankings)
    weights[useful] = _weights([rankings[i] for i in useful])
    weights[weights < MUTE] = 0
    used = [i for i in useful if weights[i]]
    result = _fused([rankings[i] for i in used], weights[used])
    # An input that was left out may have been the deepest.
    if any((result.lengths < ranking.lengths).any() for ranking in rankings):
        result = followed_by(result, pooled(rankings).cut(max(r.depth for r in rankings)))
    return result, weights


def _runs(rankings: Sequence[Ranking], weights: Floats) -> Ranking:
    def weighted_rrf(votes: Votes) -> Array:
        points = votes.by_rank(lambda _, rank: 1 / (61 + rank))
        return votes.sum(points * votes.by_input(weights[votes.rows]))

    return combine(rankings, weighted_rrf)


@fuser
def auto(rankings: Sequence[Ranking]) -> Ranking:
    """Weigh the inputs by their estimated quality, so that a weak or repeated one does no harm.

    Collections are merged and then re-ranked, as by the re-ranker `auto`. They count equally,
    unless their consensus speaks clearly against one. Runs are fused by RRF, in which each list
    counts by how well it agrees with the other inputs' lists for that query.
    """
    if rankings[0].collection:
        result, weights = _collections(rankings)
    else:
        agreed, shares = agreement(rankings)
        by_query = shares * (agreed + 0.02) ** 2
        by_query /= by_query.max(axis=1, keepdims=True)
        result, weights = _runs(rankings, by_query), by_query.mean(axis=0)
    names = [r.origin.file_name or f"input {i}" for i, r in enumerate(rankings, 1)]
    listed = ", ".join(f"{name} {weight:.2f}" for name, weight in zip(names, weights, strict=True))
    return result.noted(f"auto weighed the inputs: {listed}.", weights=tuple(weights.tolist()))
