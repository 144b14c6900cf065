"""A re-ranker for rerank: a function from a Ranking to a better one."""

from rerank import Count, Ranking, reranker


@reranker(needs="collection")
def my_method(ranking: Ranking, *, k: Count = 20) -> Ranking:
    """Move up the items that have the query among their own top k.

    Args:
        k: How high the query must stand.
    """
    # Arrays have a row for each query and a column for each rank, as ranking.items does.
    returned = ranking.reverse_ranks()
    # The highest key goes first, and ties keep their order.
    return ranking.reorder(returned < k)
