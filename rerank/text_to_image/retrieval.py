"""Running a ranker on a data set: for all its queries, or for one text."""

from typing import Any

from rerank.datasets.dataset import Dataset
from rerank.errors import RerankError
from rerank.frame.pipeline import Chain, plan, run_chain
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth, checked_depth, matrix_depth

DEFAULT_RANKER = "joint"
ONE_TO_ONE = "sinkhorn"
SUBMISSION_DEPTH = 20


def rank(
    dataset: Dataset,
    method: Chain = DEFAULT_RANKER,
    *,
    one_to_one: bool = False,
    depth: Depth = None,
    **settings: Any,
) -> Ranking:
    """Rank a data set's gallery for each of its queries.

    Args:
        dataset: From `read_dataset`, or made by hand.
        method: A ranker, or a list: a ranker, then re-rankers.
        one_to_one: Use the knowledge that each image answers only one query.
        depth: How many images to keep for each query, or "all". By default 20.
        settings: Parameters of the ranker.
    """
    first, *rest = plan(method, "ranker", **settings)
    ranking = first(dataset.asking(depth=matrix_depth(depth)))
    if not isinstance(ranking, Ranking):
        raise RerankError(f"{first.method.name} must return a Ranking.")
    steps = rest + (plan(ONE_TO_ONE, "reranker") if one_to_one else [])
    ranking = run_chain(steps, [ranking], "all") if steps else ranking
    return ranking.cut(checked_depth(depth, SUBMISSION_DEPTH) or ranking.depth)


def search(
    dataset: Dataset,
    text: str,
    method: Chain = DEFAULT_RANKER,
    *,
    depth: Depth = 10,
    **settings: Any,
) -> Ranking:
    """Rank the gallery for one text. Open the data set with `cache=True` to fit only once."""
    if not text.strip():
        raise RerankError("give some words to search for.")
    return rank(dataset.asking({"query": text}), method, depth=depth, **settings)
