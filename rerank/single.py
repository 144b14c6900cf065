"""Fusing the lists of one query, as a search service does for every request."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from rerank.errors import RerankError
from rerank.kernels.types import PADDING
from rerank.pipeline import DEFAULT_FUSER, Chain, plan, run_aligned
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth, checked_depth

Id = TypeVar("Id", bound=Hashable)


@cache
def _blank() -> Ranking:
    return Ranking([[0]], collection=False)


def fuse_one(
    lists: Sequence[Sequence[Id] | Mapping[Id, float]],
    method: Chain = DEFAULT_FUSER,
    *,
    depth: Depth = "all",
    **settings: Any,
) -> list[Id]:
    """Fuse one query's results, and return the same id objects, best first.

    Args:
        lists: For each input, its ids best first, or `{id: score}` with higher scores better.
        method: As for `fuse`.
        depth: How many ids to return. By default, all.
        settings: Parameters of the fuser.
    """
    steps = plan(method, "fuser", **settings)
    known = list(dict.fromkeys(chain.from_iterable(lists)))
    numbers = dict(zip(known, range(len(known)), strict=True))
    inputs = [_ranking(given, numbers) for given in lists]
    if not known:
        return []
    fused = run_aligned(steps, inputs).items[0, : checked_depth(depth, None)]
    return list(map(known.__getitem__, fused[fused != PADDING].tolist()))


def _ranking(given: Sequence[Id] | Mapping[Id, float], numbers: dict[Id, int]) -> Ranking:
    ids, scores = given, None
    if isinstance(given, Mapping):
        ids = sorted(given, key=given.__getitem__, reverse=True)
        scores = np.array([[given[one] for one in ids]], float)
        if np.isnan(scores).any():
            raise RerankError("a score is NaN. Give it a number.")
    elif isinstance(given, str) or len(set(given)) < len(given):
        raise RerankError("each input must be a list of distinct ids, or a dict of their scores.")
    items = np.fromiter(map(numbers.__getitem__, ids), np.int32, len(ids))
    return _blank().replace(items=items[None], scores=scores, n_items=len(numbers))
