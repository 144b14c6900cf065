"""Fusing the lists of one query, as a search service does for every request."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from rerank.errors import RerankError
from rerank.frame.pipeline import Chain, check_model, default_fuser, plan, run_chain
from rerank.kernels.types import PADDING
from rerank.ranking import Ranking, validation
from rerank.ranking.depths import Depth, checked_depth
from rerank.ranking.names import spelled
from rerank.ranking.said import ids_and_scores


@cache
def _blank() -> Ranking:
    return Ranking([[0]], collection=False)


def fuse_one(
    lists: Sequence[Sequence[Any] | Mapping[Any, float]],
    method: Chain | None = None,
    *,
    depth: Depth = "all",
    **settings: Any,
) -> list[Any]:
    """Fuse one query's results as `fuse` does, and return the same id objects, best first.

    Args:
        lists: For each input, its ids best first, `(id, score)` pairs, or `{id: score}`. Higher
            scores are better. An id that is repeated counts once, at its best place.
        method: As for `fuse`.
        depth: How many ids to return. By default, all.
        settings: Parameters of the fuser.
    """
    steps = plan(method or default_fuser(settings), "fuser", **settings)
    if len(lists) == 0:
        return []
    known: dict[Hashable, Any] = {}
    hits = [_best_first(given, known) for given in lists]
    numbers, ids = dict(zip(known, range(len(known)), strict=True)), list(known.values())
    inputs = [
        _blank().replace(
            items=np.fromiter(map(numbers.__getitem__, keys), np.int32, len(keys))[None],
            scores=scores,
            n_items=len(ids),
        )
        for keys, scores in hits
    ]
    check_model(steps[0], inputs)
    fused = run_chain(steps, inputs, "all").items[0, : checked_depth(depth, None)]
    return [ids[number] for number in fused[fused != PADDING].tolist()]


def _key(hit: Any) -> Hashable:
    """42 and "42" are one id. Other objects stand for themselves."""
    plain = isinstance(hit, int | float | bytes | np.generic | None) or not isinstance(
        hit, Hashable
    )
    return spelled(hit) if plain else hit


def _best_first(given: Any, known: dict[Hashable, Any]) -> tuple[list[Hashable], Any]:
    """One input's distinct keys and their scores. `known` gets the first id of each key."""
    ids, values = ids_and_scores(given)
    keys = [hit if type(hit) is str else _key(hit) for hit in ids]
    for key, hit in zip(keys, ids, strict=True):
        known.setdefault(key, hit)
    if values is None:
        return list(dict.fromkeys(keys)), None
    scores = validation.score_list(values)
    if np.isnan(scores).any():
        raise RerankError("a score is NaN. Give it a number.")
    pairs = list(zip(keys, scores.tolist(), strict=True))
    if hasattr(given, "keys"):  # its order says nothing, so ties go to the greater id
        pairs.sort(key=lambda pair: str(pair[0]), reverse=True)
    elif (scores[1:] > scores[:-1]).sum() > 9 * (scores[1:] < scores[:-1]).sum():
        raise RerankError("an input's scores rise, as distances would. Negate them, or give ids.")
    best: dict[Hashable, float] = {}
    for key, score in sorted(pairs, key=lambda pair: -pair[1]):
        best.setdefault(key, score)
    return list(best), np.array([list(best.values())])
