"""Judging by class, with UDLF's conventions: every item of the query's class is relevant."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rerank.errors import RerankError
from rerank.evaluation.judged import UNJUDGED, Judge, Judged, Rules
from rerank.kernels.rows import descending, take_rows
from rerank.kernels.types import PADDING, Bools, Ints
from rerank.ranking import Ranking
from rerank.ranking.names import Names, positions, take, unite

if TYPE_CHECKING:
    from rerank.evaluation.classes import Classes


@dataclass(frozen=True, kw_only=True)
class ClassJudge(Judge):
    """A Judge that may pass over results: `ignored` marks their places in a block's lists."""

    ignored: Callable[[slice | Ints], Bools]


def judge_by_class(ranking: Ranking, classes: Classes, rules: Rules) -> ClassJudge:
    if rules.relevance_level != 1:
        raise RerankError("--relevance-level goes with --qrels.")
    items = _item_names(ranking, classes)
    queries = _query_names(ranking, items, rules)
    # Queries with classes of their own are not gallery items, whatever their names.
    same = queries is items and not rules.query_classes
    own: Ints
    if rules.query_classes:
        own = np.full(len(queries), PADDING)
    else:
        own = np.arange(len(queries)) if same else positions(queries, items)
    gallery = items
    if not ranking.numbered:  # a run names only what it found, and unfound queries are no items
        everyone = classes.split_for(items).names
        asking = positions(everyone, queries) >= 0 if not rules.query_classes else False
        gallery = unite(
            [items, take(everyone, np.flatnonzero(~np.broadcast_to(asking, len(everyone))))]
        )[0]

    of_items = classes.of(gallery)
    of_queries = of_items[: len(items)] if same else (rules.query_classes or classes).of(queries)
    labels, (item_class, query_class) = unite([of_items, of_queries])
    relevant = np.bincount(item_class, minlength=len(labels))[query_class]
    irrelevant = len(gallery) - relevant
    exclude_self = rules.exclude_self or ranking.omits_query
    rows, notes, shots = np.arange(len(queries)), [], None
    if rules.cameras is not None:
        cameras = rules.cameras.of(gallery), (rules.query_cameras or rules.cameras).of(queries)
        item_camera, query_camera = unite(cameras)[1]
        # A shot is one class seen by one camera.
        shots = (
            item_camera * np.int64(len(labels)) + item_class,
            query_camera * np.int64(len(labels)) + query_class,
        )
        relevant -= _count(*shots)
    elif exclude_self:
        relevant -= own >= 0
    if (shots is not None or rules.query_classes) and not relevant.all():
        rows = np.flatnonzero(relevant)
        notes.append(
            f"queries without a match in the gallery, left out: {len(queries) - len(rows)}"
        )
        if len(rows) == 0:
            raise RerankError("no query has a match in the gallery. Check the classes and cameras.")

    def ignored(block: slice | Ints) -> Bools:
        asked = rows[block]
        lists = ranking.items[asked]
        dropped: Bools = lists == PADDING
        if shots is not None:
            dropped |= shots[0].take(lists, mode="wrap") == shots[1][asked, None]
        elif exclude_self:
            dropped |= lists == own[asked, None]
        return dropped

    def judged(block: slice | Ints) -> Judged:
        asked = rows[block]
        lists, dropped = ranking.items[asked], ignored(block)
        grades = (item_class.take(lists, mode="wrap") == query_class[asked, None]).view(np.int8)
        grades[dropped] = UNJUDGED
        if shots is not None or exclude_self:
            grades = take_rows(grades, descending(~dropped))
        lengths = lists.shape[1] - np.count_nonzero(dropped, axis=1)
        return Judged(grades, lengths, relevant[asked], irrelevant[asked], capped=True)

    rule = "the query is left out" if exclude_self else "the query counts as a hit"
    if shots is not None or own.max() < 0:
        rule = "queries against a gallery" + ", ignoring same-camera matches" * (shots is not None)
    convention = f"classes, as in UDLF: {rule}; map@k divides by min(k, class size)"
    kept, their_classes = take(queries, rows), take(labels, query_class[rows])
    return ClassJudge(judged, kept, rows, convention, their_classes, tuple(notes), ignored=ignored)


def _count(among: Ints, wanted: Ints) -> Ints:
    """How often each wanted value occurs."""
    ordered = np.sort(among)
    return np.searchsorted(ordered, wanted, side="right") - np.searchsorted(ordered, wanted)


def _item_names(ranking: Ranking, classes: Classes) -> Names:
    if ranking.item_names is not None:
        return ranking.item_names
    numbers = classes.numbers("--lists")
    if ranking.n_items > len(numbers):
        raise RerankError(f"item {ranking.n_items - 1} has no class in {classes.path}. Add it.")
    return numbers[: ranking.n_items] if ranking.collection else numbers


def _query_names(ranking: Ranking, items: Names, rules: Rules) -> Names:
    if ranking.query_names is not None:
        return ranking.query_names
    if rules.query_classes is None and not ranking.numbered:
        raise RerankError("the lines do not say which query they belong to. Give --lists FILE.")
    names = items if rules.query_classes is None else rules.query_classes.numbers("--query-lists")
    if len(names) != len(ranking):
        raise RerankError(
            f"there are {len(ranking)} lists, where {len(names)} were expected, so their queries "
            "are unknown. Name them with --query-lists FILE, or give --query-classes FILE."
        )
    return names
