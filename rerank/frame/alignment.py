"""Lining Rankings up, so that a row is the same query and a number the same item in each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rerank import limits
from rerank.data.features import Features
from rerank.errors import RerankError
from rerank.kernels.rows import renumber
from rerank.kernels.types import PADDING, Array, Items
from rerank.ranking import Ranking
from rerank.ranking.names import Names, as_names, in_counting_order, name_of, positions, unite


def align(rankings: Sequence[Ranking]) -> list[Ranking]:
    """The same lists over the union of their queries and of their items.

    Queries line up by id where they have ids, and otherwise by row. `fuse` does this itself;
    doing it first saves matching the ids again for each of several fusions.
    """
    labels = [r.origin.path or f"input {number}" for number, r in enumerate(rankings, 1)]
    rankings = _by_number(rankings)
    # Whose order counts: a collection's, then a lists file's, then the first input's.
    order = sorted(
        range(len(rankings)), key=lambda i: (not rankings[i].collection, not rankings[i].numbered)
    )
    base = rankings[order[0]]
    item_names, numbers = _unite({i: rankings[i].item_names for i in order})
    query_names, rows = _unite({i: rankings[i].query_names for i in order})
    n_items = max(r.n_items for r in rankings) if item_names is None else len(item_names)
    n_queries = len(base) if query_names is None else len(query_names)

    for ranking, label in zip(rankings, labels, strict=True):
        if item_names is not None and ranking.item_names is None:
            _check_numbers_are_names(ranking, label, item_names)
        if ranking.query_names is None:
            _check_rows(ranking, label, n_queries, None if base.collection else query_names)
        elif ranking.collection and base.item_names is not None and len(ranking) < n_queries:
            _check_same_collection(ranking, label, rankings, labels)

    depth = sum(ranking.depth for ranking in rankings)
    limits.check_memory(
        16 * n_queries * depth,
        f"combining up to {depth:,} items for each of {n_queries:,} queries",
        "Cut the inputs first, or work on fewer queries.",
    )
    _check_queries_meet(rows, labels, rankings)
    notes = _notes_on_items(numbers, labels, rankings)
    # What is stated of one input holds for all. What is inferred must be so of each.
    stated = any(ranking.collection and not ranking.inferred for ranking in rankings)
    collection = stated or all(ranking.collection for ranking in rankings)
    collection = collection and n_queries == n_items == len(base)
    return [
        ranking.replace(
            items=_place(_renumber(ranking.items, numbers.get(i)), rows.get(i), n_queries, PADDING),
            scores=(
                None
                if ranking.scores is None
                else _place(ranking.scores, rows.get(i), n_queries, -np.inf)
            ),
            query_names=item_names if collection else query_names,
            item_names=item_names,
            n_items=n_items,
            collection=collection,
            inferred=collection and not stated,
            notes=(*ranking.notes, *notes),
            numbered=base.numbered and (item_names is None or n_items == base.n_items),
        )
        for i, ranking in enumerate(rankings)
    ]


def _by_number(rankings: Sequence[Ranking]) -> Sequence[Ranking]:
    """A collection's row labels name its items, unless other inputs know those only by number."""
    if all(ranking.item_names is not None for ranking in rankings):
        return rankings
    labelled = any(r.query_names is not None and not r.collection for r in rankings)
    return [without_labels(ranking, queries_too=not labelled) for ranking in rankings]


def without_labels(ranking: Ranking, *, queries_too: bool) -> Ranking:
    """A collection that was named by its row labels, with the numbers of its file again."""
    if not (ranking.collection and ranking.origin.labelled):
        return ranking
    if queries_too:
        return ranking.replace(item_names=None, query_names=None)
    return ranking.replace(item_names=None, collection=False)


def _loner(numbers: dict[int, Items]) -> tuple[int, int] | None:
    """An input that has ids but shares none with the others, and one of those others."""
    filled = {i: own for i, own in numbers.items() if len(own)}
    if len(filled) < 2:
        return None
    uses = np.bincount(np.concatenate(list(filled.values())))
    lonely = [i for i, own in sorted(filled.items()) if uses[own].max() == 1]
    return (lonely[-1], next(i for i in filled if i != lonely[-1])) if lonely else None


def _check_queries_meet(
    rows: dict[int, Items], labels: Sequence[str], rankings: Sequence[Ranking]
) -> None:
    if pair := _loner(rows):
        one, other = (f"{labels[i]} has {name_of(rankings[i].query_names, 0)!r}" for i in pair)
        raise RerankError(
            f"{labels[pair[0]]} shares no query with the other inputs: {one}, and {other}. "
            "Spell the ids alike."
        )


def _notes_on_items(
    numbers: dict[int, Items], labels: Sequence[str], rankings: Sequence[Ranking]
) -> list[str]:
    """Separate indexes share no item. Mostly, though, the ids are spelled differently."""
    if not (pair := _loner(numbers)):
        return []
    one, other = (f"{labels[i]} has {name_of(rankings[i].item_names, 0)!r}" for i in pair)
    return [f"{labels[pair[0]]} shares no item with the other inputs: {one}, and {other}."]


def line_up(data: Any, ranking: Ranking) -> Any:
    """A method's setting, with its items numbered as in `ranking` if it is lists or features."""
    if isinstance(data, Features):
        return _features_of(data, ranking)
    return over_items(data, ranking) if isinstance(data, Ranking) else data


def over_items(lists: Ranking, target: Ranking) -> Ranking:
    """The lists with their items numbered as in `target`, and without the ones that it lacks."""
    if (lists.item_names is None) != (target.item_names is None):
        plain, named = (lists, target) if lists.item_names is None else (target, lists)
        _check_numbers_are_names(plain, plain.origin.path or "one input", named.item_names)
    if lists.item_names is None or target.item_names is None:
        _check_same_count(lists, target)
    items = lists.items
    if lists.item_names is not None and target.item_names is not None:
        items = renumber(items, positions(lists.item_names, target.item_names))
    items = np.where(items < target.n_items, items, PADDING)
    if lists.depth and items.max() < 0:
        raise RerankError(
            f"{lists.origin.path or 'one input'} has no item in common with the other."
        )
    return lists.replace(
        items=items, item_names=target.item_names, n_items=target.n_items, collection=False
    ).compacted()


def _check_same_count(lists: Ranking, target: Ranking) -> None:
    """Items without names must be as many. Lists may miss the last few, but a matrix cannot."""
    fewer, more = sorted((lists, target), key=lambda ranking: ranking.n_items)
    transposed = len(lists) == target.n_items and fewer.n_items < 0.95 * more.n_items
    if fewer.n_items < more.n_items and (fewer.origin.is_matrix or transposed):
        raise RerankError(
            f"{lists.origin.path or 'the bank'} ranks {lists.n_items:,} items for {len(lists):,} "
            f"queries, but the input has {target.n_items:,} items. Give it a row for each of its "
            "own queries, over the input's items."
        )


def _features_of(features: Features, ranking: Ranking) -> Features:
    if features.names is not None and ranking.item_names is not None:
        return features.named(ranking.item_names)
    if len(features) != ranking.n_items or not ranking.numbered:
        raise RerankError(
            f"there are {len(features)} feature vectors for {ranking.n_items} items. Give one for "
            "each item, in the order of `lists=`."
        )
    return features


def _unite(names: dict[int, Names | None]) -> tuple[Names | None, dict[int, Items]]:
    """The union of the names that exist, and new numbers for the inputs that need them."""
    parts = {i: part for i, part in names.items() if part is not None}
    first = next(iter(parts.values()), None)
    if all(part is first or part.equals(first) for part in parts.values()):
        return first, {}
    union, numbers = unite(list(parts.values()))
    return union, dict(zip(parts, numbers, strict=True))


def _renumber(items: Items, numbers: Items | None) -> Items:
    return items if numbers is None else renumber(items, numbers)


def _place(values: Array, rows: Items | None, n_rows: int, fill: float) -> Array:
    if rows is None or np.array_equal(rows, np.arange(n_rows)):
        return values
    placed = np.full((n_rows, values.shape[1]), fill, values.dtype)
    placed[rows] = values
    return placed


def _check_numbers_are_names(ranking: Ranking, label: str, names: Names) -> None:
    if ranking.n_items > len(names) or not names.equals(as_names(np.arange(len(names)))):
        raise RerankError(
            f"{label} has item numbers, but another input has names. Give `lists=` to say "
            'which name each number stands for, or `format="named"` if the numbers are names.'
        )


def _check_rows(ranking: Ranking, label: str, n_queries: int, ids: Names | None) -> None:
    if len(ranking) != n_queries:
        raise RerankError(
            f"{label} has {len(ranking)} lists, but another input has {n_queries}. Lists without "
            "query ids line up by row, so each input needs a line for every query."
        )
    if ids is not None and not in_counting_order(ids):
        raise RerankError(
            f"{label} has no query ids, and the other inputs' queries are in no evident order. "
            "Give `query_lists=` to name the query of each line."
        )


def _check_same_collection(
    ranking: Ranking, label: str, others: Sequence[Ranking], labels: Sequence[str]
) -> None:
    for other, other_label in zip(others, labels, strict=True):
        if other.collection and other.item_names is not None:
            found = positions(other.item_names, ranking.item_names)
            if found.min() < 0:
                raise RerankError(
                    f"{other_label} has a list for {name_of(other.item_names, found.argmin())!r}, "
                    f"which {label} lacks. Both must rank the same collection."
                )
