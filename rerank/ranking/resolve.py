"""From what a source says to what it means. Files and Python's values all pass through here."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from rerank.errors import FileError, RerankError
from rerank.kernels.rows import renumber
from rerank.kernels.types import Ints
from rerank.ranking import collection, entries, matrices, ordering
from rerank.ranking.names import Names, as_names, distinct, name_of, positions, take
from rerank.ranking.options import Options
from rerank.ranking.origin import Fact, Topic
from rerank.ranking.ragged import Ragged
from rerank.ranking.said import Matrix, Said, ScoreKind


@dataclass
class _Meaning:
    """What is known so far. The attributes are those of `Ranking` and `Origin`."""

    lists: Ragged
    item_names: Names | None
    query_names: Names | None
    score_kind: ScoreKind
    format: str | None
    n_items: int = 0
    numbered: bool = True
    collection: bool = False
    inferred: bool = False
    labelled: bool = False
    first_entries: bool = False
    query_lists: bool = False
    facts: list[Fact] = field(default_factory=list)

    def know(self, topic: Topic, text: str, *, stated: bool, told: bool = False) -> None:
        self.facts.append(Fact(topic, text, stated, told))

    def renumber(self, numbers: Ints, names: Names) -> None:
        items = renumber(self.lists.items[:, None], numbers)[:, 0]
        self.lists, self.item_names = replace(self.lists, items=items), names
        self.n_items = len(names)

    def reorder(self, rows: Ints) -> None:
        if (np.diff(rows) < 0).any():
            self.lists = self.lists.select(rows)


def resolve(said: Said, options: Options) -> tuple[Ragged, dict[str, Any]]:
    """The lists, best first, and the other attributes of their Ranking.

    It settles, in turn: which way the scores point, what the entries stand for, whose list each
    row is, and whether the queries are the items. Each is recorded as stated or inferred.
    """
    meaning = _values(said, options)
    _items(meaning, said, options)
    _queries(meaning, said, options)
    _collection(meaning, said, options)
    if said.gap is not None and meaning.query_names is None and not _leads(meaning):
        cause = (
            "this blank line may be an empty list or mere spacing, which would shift the queries "
            "after it. Remove it, or use a format with query ids."
        )
        raise FileError(said.origin.path or "", said.gap, cause)

    found = dict(vars(meaning))
    known = {key: found.pop(key) for key in ("format", "labelled", "first_entries", "query_lists")}
    origin = replace(said.origin, facts=(*said.origin.facts, *found.pop("facts")), **known)
    return found.pop("lists"), found | {"origin": origin}


def _leads(meaning: _Meaning) -> bool:
    return meaning.collection and meaning.lists.holds_own_rows()


def _values(said: Said, options: Options) -> _Meaning:
    """The lists, checked and in order."""
    if isinstance(said.rows, Matrix):
        lists, labels, kind, facts = matrices.ranked(said.rows, said.words is not None, options)
        width = said.rows.head.shape[1]
        return _Meaning(lists, said.words, labels, kind, kind, width, facts=facts)
    format, lists, words = said.origin.format, said.rows, said.words
    if len(lists) == 0:
        raise RerankError("there are no queries.")
    if said.plain:
        format, lists, words = entries.interpreted(said, options)
    ordering.check(said, lists, words)
    lists, score_kind, fact = ordering.best_first(said, lists, options.order)
    n_items = int(lists.items.max(initial=-1)) + 1 if words is None else len(words)
    meaning = _Meaning(lists, words, said.labels, score_kind, format, facts=[fact])
    meaning.n_items = said.stored.get("n_items", n_items)
    meaning.numbered = said.stored.get("numbered", words is None)
    return meaning


def _items(meaning: _Meaning, said: Said, options: Options) -> None:
    """Name the items, or number them, as the lists file does."""
    names, listed = meaning.item_names, options.lists
    is_matrix = isinstance(said.rows, Matrix)
    meaning.labelled = names is None and meaning.query_names is not None and not said.stored
    if names is None:
        first = int(meaning.format == "numeric1")
        what = "a matrix's columns" if is_matrix else f"numbers from {first}"
    else:
        what = "names"
    stated = not said.plain or options.format is not None
    meaning.know(
        "items", f"{what}{', as in the lists file' * (listed is not None)}.", stated=stated
    )
    if listed is None:
        return
    if names is None:
        if len(listed) < meaning.n_items or (is_matrix and len(listed) > meaning.n_items):
            found = f"{meaning.n_items} {'columns' if is_matrix else 'items'}"
            raise RerankError(f"it has {found} but there are {len(listed)} names.")
        meaning.item_names, meaning.n_items = listed, len(listed)
    elif not names.equals(listed):
        numbers = positions(names, listed)
        if numbers.min(initial=0) < 0:
            unsorted = meaning.lists if said.sorted else cast(Ragged, said.rows)
            raise said.fault(
                (unsorted.items == numbers.argmin()).argmax(),
                f"{name_of(names, numbers.argmin())!r} is not in the lists file. Correct the name, "
                "or remove the title or header.",
            )
        meaning.renumber(numbers, listed)
    meaning.numbered = True


def _queries(meaning: _Meaning, said: Said, options: Options) -> None:
    """Say whose list each row is: by its label, the user's names, its first entry or its place."""
    lists, given = meaning.lists, options.query_lists
    labels = None if meaning.query_names is None else distinct(meaning.query_names)
    by_place = said.plain or isinstance(said.rows, Matrix)
    if labels is not None and by_place and labels.equals(as_names(np.arange(len(labels)))):
        labels, meaning.labelled = None, False  # pandas' index only counts the rows
    if labels is not None and given is not None and by_place and positions(labels, given).max() < 0:
        text = (
            f"`query_lists=` names the rows, and not their labels, such as {name_of(labels, 0)!r}."
        )
        meaning.know("queries", text, stated=True, told=True)
        labels = None
    meaning.query_names = labels

    covered = entries.firsts_cover(lists, len(lists)) and meaning.n_items <= len(lists)
    named = meaning.format in (None, "named", "json") and said.sorted and not said.stored
    named = named and (said.plain or said.words is not None)
    if options.layout == "unordered" and (by_place or labels is None):
        if not covered:
            raise RerankError('`layout="unordered"` needs each item to head exactly one line.')
        _by_first_entries(meaning, stated=True)
    elif labels is not None:
        meaning.know("queries", "each list has its query's id.", stated=True)
    elif given is not None:
        if len(given) != len(lists):
            raise RerankError(f"it has {len(lists)} lists for {len(given)} queries.")
        meaning.query_names, meaning.labelled, meaning.query_lists = given, False, True
        meaning.know("queries", "the names given, in the order of the rows.", stated=True)
    elif named and covered and options.layout is None:
        _by_first_entries(meaning, stated=False)
    else:
        meaning.know("queries", "known only by the order of the rows.", stated=True)

    if said.plain and options.layout is None and given is None:
        if not meaning.numbered and labels is None:
            entries.check_no_stray_line(lists, meaning.n_items)
        elif meaning.numbered and not _names_the_items(meaning):
            entries.check_in_order(lists, meaning.n_items, meaning.format)


def _by_first_entries(meaning: _Meaning, *, stated: bool) -> None:
    names, firsts = meaning.item_names, meaning.lists.firsts
    if names is None:
        meaning.reorder(np.argsort(firsts))
    meaning.query_names = None if names is None else take(names, firsts)
    meaning.first_entries, meaning.labelled = not stated, False
    text = "a list's first entry is its query, as each item heads exactly one list."
    meaning.know("queries", text, stated=stated)


def _names_the_items(meaning: _Meaning) -> bool:
    """Whether there is a query for each item, under the item's own id."""
    queries, count = meaning.query_names, len(meaning.lists)
    if queries is None or meaning.n_items > count:
        return False
    names = take(meaning.item_names, np.arange(count if meaning.item_names is None else 0))
    names = names if meaning.item_names is None else meaning.item_names
    complete = len(names) == count or not meaning.numbered
    return complete and positions(names, queries).min(initial=0) >= 0


def _collection(meaning: _Meaning, said: Said, options: Options) -> None:
    """Say whether the queries are the items. If so, put query i in row i, and call it item i."""
    stated = said.stored.get("collection") if options.collection is None else options.collection
    candidate = None if stated is False else _as_collection(meaning, said)
    if stated and candidate is None:
        raise RerankError(
            f"a collection has a list for each item, but its {len(meaning.lists)} lists do not say "
            f"which of {meaning.n_items} items each belongs to. Name them with `lists=`."
        )
    why = None
    if candidate is not None and not stated:
        why = collection.evidence(candidate.lists.heads())
        # Where the queries have other ids than the items, only their own items first show it.
        if candidate.labelled and why and not candidate.lists.holds_own_rows():
            why = None
    if candidate is None or not (stated or why):
        meaning.know("collection", "no: the queries are not the items.", stated=stated is False)
        return

    if candidate.labelled and options.lists is not None:
        text = f"its row labels, such as {name_of(meaning.query_names, 0)!r}, are not in the lists"
        text += ' file, which names its rows instead. `layout="gallery"` keeps them.'
        meaning.know("queries", text, stated=False, told=True)
        candidate.labelled = False
    vars(meaning).update(vars(candidate), collection=True, numbered=True)
    meaning.query_names, meaning.n_items = meaning.item_names, len(meaning.lists)
    meaning.inferred = not stated or (options.layout is None and said.stored.get("inferred", False))
    text = f"yes, as {why}." if why else "yes: query i is item i."
    meaning.know("collection", text, stated=not meaning.inferred)


def _as_collection(meaning: _Meaning, said: Said) -> _Meaning | None:
    """The same lists with query i in row i and as item i, or None if that cannot be."""
    result, queries, names = replace(meaning), meaning.query_names, meaning.item_names
    count = len(meaning.lists)
    if queries is not None and _names_the_items(meaning):
        if not meaning.numbered:
            assert names is not None
            result.renumber(positions(names, queries), queries)
            return result
        rows = positions(take(names, np.arange(count)), queries)
        if isinstance(said.rows, Matrix) and said.words is None and (np.diff(rows) < 0).any():
            if names is None:
                return None
            raise RerankError("its row labels are in another order than the lists file. Use one.")
        result.reorder(rows)
        result.labelled = False
        return result
    fits = meaning.n_items == count or (names is None and meaning.n_items < count)
    if isinstance(said.rows, Matrix):
        fits = meaning.n_items == count
    if not (fits and meaning.numbered):
        return None
    if queries is None:
        return result
    if names is None:  # the rows' labels name the items too
        result.item_names, result.labelled = queries, True
        return result
    return result if meaning.labelled and positions(queries, names).max() < 0 else None
