"""Re-rankers for tasks in which each item answers only one query."""

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from rerank import Count, Positive, Ranking, reranker
from rerank.toolbox import PADDING, Floats, finite_scores, map_blocks, temperature_unit


@reranker(needs="scores")
def sinkhorn(ranking: Ranking, *, temperature: Positive = 0.1, iterations: Count = 300) -> Ranking:
    """Share the items out softly: each query spends one unit, and an item takes at most its share.

    Sinkhorn's scaling (Cuturi, NIPS 2013). An item's share is 1, or queries / items if that is
    more; spare items are not forced on anyone. The scores are log-odds.

    Args:
        temperature: As a share of the mean gap between a query's best score and its 20th.
        iterations: How often the two sides are balanced.
    """
    scores = finite_scores(ranking)
    logits = (scores - scores[:, :1]) / (temperature * temperature_unit(ranking))
    rows, ranks = np.nonzero((ranking.items != PADDING) & (logits > -40))  # the rest weigh nothing
    odds = csr_array(
        (np.exp(logits[rows, ranks]), (rows, ranking.items[rows, ranks])),
        shape=(len(ranking), ranking.n_items),
    )
    share, factor = max(1, len(ranking) / ranking.n_items), np.ones(ranking.n_items)
    parts = map_blocks(odds.__getitem__, scores.shape, max(1 << 19, scores.size // 3))
    del odds

    def claims(number: slice) -> Floats:
        part = parts[number.start]
        return np.asarray(part.T @ (1 / (part @ factor).clip(1e-200)))

    for _ in range(iterations):
        demand = sum(map_blocks(claims, (len(parts), 1), cells=1), np.zeros(len(factor)))
        factor = share / demand.clip(share)
    return ranking.reorder(logits + np.log(factor)[ranking.items], as_scores=True)


@reranker(needs="scores", quadratic=True)
def assignment(ranking: Ranking) -> Ranking:
    """Put first each query's item in the one-to-one matching with the highest total score.

    The other items keep their order, and so does the list of a query that is left unmatched.
    """
    count, listed = len(ranking), ranking.items != PADDING
    scores = finite_scores(ranking)[listed]
    # SciPy's solver can loop for ever on fractions, so costs are whole numbers from 1.
    costs = 1 + np.round((scores.max() - scores) / (np.ptp(scores) or 1) * 2**24)
    shape = count, ranking.n_items
    graph = csr_array((costs, (np.nonzero(listed)[0], ranking.items[listed])), shape=shape)
    # Each query may also take a stand-in of its own, dearer than any rearrangement of the others.
    stand_ins = eye_array(count) * 2.0**25 * count
    _, matched = min_weight_full_bipartite_matching(hstack([graph, stand_ins], format="csr"))
    return ranking.reorder(ranking.items == matched[:, None])
