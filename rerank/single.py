"""Fusing the lists of one query, as a search service does for every request."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

from rerank.errors import RerankError
from rerank.pipeline import DEFAULT_FUSER, Chain, Depth, checked_depth, plan, run_aligned
from rerank.ranking import Ranking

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
    numbers: dict[Id, int] = {}
    rows = []
    for given in lists:
        ids = (
            sorted(given, key=given.__getitem__, reverse=True)
            if isinstance(given, Mapping)
            else given
        )
        if isinstance(ids, str) or len(set(ids)) < len(ids):
            raise RerankError(
                "each input must be a list of distinct ids, or a dict of their scores."
            )
        scores = (
            np.array([[given[one] for one in ids]], float) if isinstance(given, Mapping) else None
        )
        if scores is not None and np.isnan(scores).any():
            raise RerankError("a score is NaN. Give it a number.")
        rows.append(
            (np.array([[numbers.setdefault(one, len(numbers)) for one in ids]], np.int32), scores)
        )
    if not numbers:
        return []
    inputs = [
        _blank().replace(items=items, scores=scores, n_items=len(numbers)) for items, scores in rows
    ]
    fused, known = run_aligned(steps, inputs), list(numbers)
    return [
        known[item] for item in fused.items[0, : checked_depth(depth, None)].tolist() if item >= 0
    ]
