"""Re-rankers for tasks in which each item answers only one query."""

import numpy as np

from rerank.ranking import Ranking
from rerank.registry import reranker
from rerank.registry.parameters import Count, Positive
from rerank.toolbox import finite_scores, temperature_unit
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
    scores = finite_scores(ranking)
    logits = (scores - scores[:, :1]) / (temperature * temperature_unit(ranking))
    odds = np.exp(logits, dtype=np.float32) * (logits > -40)  # the rest weigh nothing
    share = max(1, len(ranking) / ranking.n_items)
    factors = balance(neighbour_graph(ranking, odds), share, iterations)
    return ranking.reorder(logits + np.log(factors)[ranking.items], as_scores=True)


@reranker(needs="scores")
def assignment(ranking: Ranking) -> Ranking:
    """Put first each query's item in the one-to-one matching with the highest total score.

    The other items keep their order, and so does the list of a query that is left unmatched.
    Scores count to seven digits of their range.
    """
    scores, lead = finite_scores(ranking), 2 * np.arange(ranking.depth)
    best, spread = scores[:, 0].max(), np.ptp(scores[:, [0, -1]]) or 1
    # Costs are whole numbers that rise by at least 2, so that the earlier of tied items wins.
    whole = np.rint((best - scores) / spread * 2**23 + (1 - lead))
    costs = np.maximum.accumulate(whole, axis=1) + lead
    matched = cheapest_matching(neighbour_graph(ranking, costs))
    return ranking.reorder(ranking.items == matched[:, None])
