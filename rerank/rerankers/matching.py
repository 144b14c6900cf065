"""Re-rankers for tasks in which each item answers only one query."""

import numpy as np

from rerank import Count, Positive, Ranking, reranker
from rerank.toolbox import Array, Floats, Items, by_rows, finite_scores, temperature_unit
from rerank.toolbox.graphs import balance, cheapest_matching, neighbour_graph


@reranker(needs="scores")
def sinkhorn(ranking: Ranking, *, temperature: Positive = 0.1, iterations: Count = 300) -> Ranking:
    """Share the items out softly: each query spends one unit, and an item takes at most its share.

    Sinkhorn's scaling (Cuturi, NIPS 2013). An item's share is 1, or queries / items if that is
    more; spare items are not forced on anyone. The scores are log-odds.

    Args:
        temperature: As a share of the mean gap between a query's best score and its 20th.
        iterations: How often the two sides are balanced.
    """
    scores, scale = finite_scores(ranking), temperature * temperature_unit(ranking)

    def odds(scores: Floats) -> Array:
        logits = (scores - scores[:, :1]) / scale
        return np.exp(logits, dtype=np.float32) * (logits > -40)  # the rest weigh nothing

    def balanced(scores: Floats, items: Items) -> Floats:
        return (scores - scores[:, :1]) / scale + logs.take(items)

    graph = neighbour_graph(ranking, by_rows(odds, scores))
    logs = np.log(balance(graph, max(1, len(ranking) / ranking.n_items), iterations))
    del graph
    return ranking.reorder(by_rows(balanced, scores, ranking.items), as_scores=True)


@reranker(needs="scores", quadratic=True)
def assignment(ranking: Ranking) -> Ranking:
    """Put first each query's item in the one-to-one matching with the highest total score.

    The other items keep their order, and so does the list of a query that is left unmatched. The
    time is near linear while few queries compete for the same items, and quadratic if all do.
    """
    scores = finite_scores(ranking)
    best, spread = scores[:, 0].max(), np.ptp(scores[:, [0, -1]]) or 1
    # Costs are whole numbers, so that the solver's comparisons are exact.
    costs = by_rows(lambda own: ((best - own) / spread * 2**24).round().astype(np.int32), scores)
    ranks = cheapest_matching(ranking.items, costs, ranking.n_items)
    return ranking.reorder(np.arange(ranking.depth) == ranks[:, None])
