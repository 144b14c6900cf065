"""Judging by class, with UDLF's conventions: every item of the query's class is relevant."""

from dataclasses import replace

import numpy as np

from rerank.data.judged import Judged
from rerank.errors import RerankError
from rerank.evaluation.judge import UNJUDGED, Judge, Rules
from rerank.evaluation.labels import Labels
from rerank.evaluation.places import closed_up, counted_places
from rerank.evaluation.sharing import Sharing, count_sharing
from rerank.frame.alignment import without_labels
from rerank.kernels.types import PADDING, Bools, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import Names, matches, positions, take, unite

_JUNK = r"^-0*1(\.0*)?([eE][+-]?0+)?$"  # Market-1501's identity -1, however it was printed


def judge_by_class(ranking: Ranking, classes: Labels, rules: Rules) -> Judge:
    if rules.relevance_level not in (None, 1):
        raise RerankError("`relevance_level=` goes with qrels, not with classes.")
    if ranking.origin.labelled and positions(ranking.query_names, classes.names).max() < 0:
        ranking = without_labels(ranking, queries_too=True)  # the classes know them by number
    gallery, queries, own = _sides(ranking, classes, rules)
    query_classes = rules.query_classes or classes
    of_items = classes.sets_of(gallery)
    of_queries = (
        of_items
        if queries is gallery and query_classes is classes
        else query_classes.sets_of(queries)
    )
    labels, (item_codes, query_codes) = unite([of_items.labels, of_queries.labels])
    of_items = replace(of_items, labels=labels, codes=item_codes[of_items.codes])
    of_queries = replace(of_queries, labels=labels, codes=query_codes[of_queries.codes])

    by_camera = rules.cameras is not None
    exclude_self = rules.exclude_self
    junk = np.zeros(len(gallery), bool)
    if by_camera:
        junk[of_items.owners[matches(labels, _JUNK)[of_items.codes]]] = True
    sound = of_items.take(np.flatnonzero(~junk)) if junk.any() else of_items
    relevant = count_sharing(sound, of_queries)
    irrelevant = len(sound) - relevant
    if rules.cameras is not None:
        cameras = rules.cameras.of(gallery), (rules.query_cameras or rules.cameras).of(queries)
        item_camera, query_camera = unite(cameras)[1]
        relevant -= count_sharing(sound, of_queries, groups=(item_camera[~junk], query_camera))
    elif exclude_self:
        relevant -= (own >= 0) & (of_queries.sizes > 0)
    rows = np.flatnonzero(relevant)
    if len(rows) == 0:
        raise RerankError("no query has a possible match. Check the classes, and any cameras.")
    sharing = Sharing(of_items, of_queries)

    def ignored(block: Ints, lists: Items) -> Bools:
        asked = rows[block]
        dropped = np.zeros(lists.shape, bool)
        if by_camera:
            same_camera = item_camera.take(lists, mode="wrap") == query_camera[asked, None]
            dropped = (same_camera & sharing.hits(asked, lists)) | junk.take(lists, mode="wrap")
        elif exclude_self:
            dropped = lists == own[asked, None]
        return np.asarray(dropped & (lists != PADDING))

    def judged(block: Ints, lists: Items) -> Judged:
        asked, dropped = rows[block], ignored(block, lists)
        grades = sharing.hits(asked, lists).view(np.int8)
        grades[lists == PADDING] = UNJUDGED
        grades, lengths = closed_up(grades, dropped, UNJUDGED), counted_places(lists, dropped)
        return Judged(grades, lengths, relevant[asked], irrelevant[asked], capped=True)

    counts = {
        "queries without a match in the gallery, left out": len(queries) - len(rows),
        "junk items, of class -1, ignored": np.count_nonzero(junk),
    }
    notes = tuple(f"{what}: {count}" for what, count in counts.items() if count)
    rule = "the query is left out" if exclude_self else "the query counts as a hit"
    if by_camera or rules.query_classes or (own.max() < 0 and not exclude_self):
        rule = "queries against a gallery" + ", ignoring same-camera matches" * by_camera
    convention = f"classes, as in UDLF: {rule}; map@k divides by min(k, class size)"
    several = classes.split_for(gallery).several or query_classes.split_for(queries).several
    if several:
        convention = f"labels, where sharing one is a hit: {rule}; map@k divides by min(k, matches)"
    kept = of_queries.take(rows)
    return Judge(
        judged,
        ignored,
        take(queries, rows),
        rows,
        convention,
        kept.joined(),
        notes,
        label_sets=kept if several else None,
    )


def _sides(ranking: Ranking, classes: Labels, rules: Rules) -> tuple[Names, Names, Ints]:
    """The gallery, which starts with the ranking's items; the queries; and each one's own item."""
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
    return gallery, queries, own


def _item_names(ranking: Ranking, classes: Labels) -> Names:
    if ranking.item_names is not None:
        return ranking.item_names
    numbers = classes.numbers("lists")
    if ranking.n_items > len(numbers):
        raise RerankError(f"item {ranking.n_items - 1} has no class in {classes.path}. Add it.")
    return numbers[: ranking.n_items] if ranking.collection else numbers


def _query_names(ranking: Ranking, items: Names, rules: Rules) -> Names:
    if ranking.query_names is not None:
        return ranking.query_names
    if rules.query_classes is None and not ranking.numbered:
        raise RerankError("the lines do not say which query they belong to. Give `lists=`.")
    names = items if rules.query_classes is None else rules.query_classes.numbers("query_lists")
    if len(names) != len(ranking):
        raise RerankError(
            f"there are {len(ranking)} lists, where {len(names)} were expected, so their queries "
            "are unknown. Name them with `query_lists=`, or give `query_classes=`."
        )
    return names
