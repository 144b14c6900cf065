"""The parts that methods are made of, for built-in ones and plugins alike.

These need NumPy alone. The sparse ones, which load Numba and SciPy, are in `toolbox.graphs`.
"""

from collections.abc import Callable, Sequence

from rerank.dataset import Model
from rerank.evaluation.judged import ratio
from rerank.kernels.blocks import map_blocks, threads
from rerank.kernels.types import ABSENT, PADDING, Array, Floats, Items
from rerank.kernels.votes import Votes, merge
from rerank.ranking import Ranking
from rerank.toolbox.scores import (
    best_per_item,
    finite_scores,
    relative_distances,
    temperature_unit,
    unit,
)

__all__ = [
    "ABSENT",
    "PADDING",
    "Array",
    "Floats",
    "Items",
    "Model",
    "Votes",
    "best_per_item",
    "combine",
    "finite_scores",
    "map_blocks",
    "ratio",
    "relative_distances",
    "temperature_unit",
    "threads",
    "unit",
]


def combine(rankings: Sequence[Ranking], score: Callable[[Votes], Array]) -> Ranking:
    """The union of aligned lists, ordered by `score(votes)`, read at each item's first vote.

    Ties go to the better best rank, then to the earlier input.
    """
    items, scores = merge([ranking.items for ranking in rankings], score)
    return rankings[0].replace(items=items, scores=scores, score_kind="other")
