"""The parts that methods are made of, for built-in ones and plugins alike.

These need NumPy alone. The sparse ones, which load Numba and SciPy, are in `toolbox.graphs`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rerank.evaluation.judged import ratio
from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import ABSENT, PADDING, Array, Floats, Items
from rerank.kernels.votes import Votes, merge
from rerank.ranking import Ranking

__all__ = [
    "ABSENT",
    "PADDING",
    "Array",
    "Floats",
    "Items",
    "Votes",
    "combine",
    "map_blocks",
    "ratio",
    "relative_distances",
]


def combine(rankings: Sequence[Ranking], score: Callable[[Votes], Array]) -> Ranking:
    """The union of aligned lists, ordered by `score(votes)`, which gives each candidate a value.

    Ties go to the better best rank, then to the earlier input.
    """
    items, scores = merge([ranking.items for ranking in rankings], score)
    return rankings[0].replace(items=items, scores=scores, score_kind="other")


def relative_distances(ranking: Ranking) -> Array:
    """Each listed item's distance, as a share of the largest in its list. Padding has 1.

    Similarities count as squared distances from the list's best, as cosines are. Ranks stand in
    where there are no finite scores.
    """
    result = np.empty(ranking.items.shape, np.float32)
    scores, ranks = ranking.scores, np.log1p(np.arange(ranking.depth))
    if scores is not None and not (np.isfinite(scores) | (ranking.items == PADDING)).all():
        scores = None

    def fill(block: slice) -> None:
        listed = ranking.items[block] != PADDING
        if scores is None:
            distances = np.broadcast_to(np.sqrt(ranks), listed.shape)
        else:
            values = np.where(listed, scores[block], 0)
            if ranking.score_kind == "distance":
                distances = np.maximum(values[:, :1], 0) - values
            else:
                distances = np.sqrt(np.abs(values[:, :1] - values))
        farthest = distances.max(axis=1, keepdims=True, where=listed, initial=0)
        result[block] = np.where(listed, distances / np.where(farthest > 0, farthest, 1), 1)

    map_blocks(fill, ranking.items.shape)
    return result
