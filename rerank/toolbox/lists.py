"""Putting lists together."""

from collections.abc import Callable, Sequence

import numpy as np

from rerank.kernels.ballots import Ballots
from rerank.kernels.types import PADDING, Array
from rerank.kernels.votes import Votes, merge
from rerank.ranking import Ranking
from rerank.toolbox.scores import starting_distances


def combine(
    rankings: Sequence[Ranking], score: Callable[[Votes], Array], depth: int | None = None
) -> Ranking:
    """The union of aligned lists, ordered by `score(votes)`, read at each item's first vote.

    Ties go to the better best rank, then to the earlier input. A `depth` cuts the union.
    """
    items, scores = merge([ranking.items for ranking in rankings], score, depth)
    return rankings[0].replace(items=items, scores=scores, score_kind="other")


def by_ballots(rankings: Sequence[Ranking], score: Callable[[Ballots], Array]) -> Ranking:
    """The union of aligned lists, ordered by the table of candidates that `score` returns."""

    def by_vote(votes: Votes) -> Array:
        ballots = Ballots(votes)
        return ballots.by_vote(score(ballots))

    return combine(rankings, by_vote)


def pooled(rankings: Sequence[Ranking]) -> Ranking:
    """The union of aligned lists in the order of ties, ready to be reordered."""
    return combine(rankings, lambda votes: np.zeros(votes.items.shape)).replace(scores=None)


def in_turn(rankings: Sequence[Ranking]) -> Ranking:
    """The union of aligned lists: the first one's items, then the next one's, and so on."""
    depth = max(ranking.depth for ranking in rankings)
    return combine(
        rankings,
        lambda votes: votes.reduce(np.maximum, votes.by_rank(lambda i, r: -(i * depth + r))),
    ).replace(scores=None)


def followed_by(head: Ranking, rest: Ranking) -> Ranking:
    """The lists of `head`, filled up to the depth of `rest` with its other items, in its order."""
    return in_turn([head, rest]).cut(max(head.depth, rest.depth))


def filled(ranking: Ranking, others: Sequence[Ranking]) -> Ranking:
    """The lists at their own depth, with the short ones filled up from the union of `others`."""
    if (ranking.lengths == ranking.depth).all():
        return ranking
    return followed_by(ranking, pooled(others).cut(ranking.depth))


def by_mean_rank(rankings: Sequence[Ranking], distances: bool) -> tuple[Ranking, Array]:
    """The union, ordered by the geometric mean of 1 + `starting_distances`, and that mean less 1.

    An item that a list lacks counts as a little beyond the input's farthest.
    """
    logs = [np.log1p(starting_distances(ranking, distances), dtype=float) for ranking in rankings]
    depth = max(ranking.depth for ranking in rankings)
    beyond = [np.log1p(np.expm1(log.max()) * depth / max(1, depth - 1)) for log in logs]
    leads = [far - log for far, log in zip(beyond, logs, strict=True)]
    fused = combine(rankings, lambda votes: votes.sum(votes.pick(leads)), depth)
    assert fused.scores is not None
    mean = (sum(beyond) - np.where(fused.items == PADDING, 0, fused.scores)) / len(rankings)
    return fused, np.expm1(mean).astype(np.float32)
