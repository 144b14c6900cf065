"""The one type that every format is read into, and every method takes and returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np

from rerank.errors import RerankError
from rerank.kernels.rows import descending, sort_rows, take_rows
from rerank.kernels.types import ABSENT, PADDING, Array, Floats, Ints, Items
from rerank.ranking import collection as collections
from rerank.ranking import interop, matrices, records, validation
from rerank.ranking.depths import checked_depth
from rerank.ranking.direction import MatrixKind
from rerank.ranking.names import Names, NamesLike, as_names, distinct, name_of
from rerank.ranking.options import Layout, Options, Order
from rerank.ranking.origin import Origin
from rerank.ranking.ragged import Ragged
from rerank.ranking.resolve import resolve
from rerank.ranking.said import Said, ScoreKind, from_hits

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from numpy.typing import ArrayLike


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Ranking:
    """One ranked list for each query. It never changes: methods return a new one.

    Attributes:
        items: Queries × depth item numbers, best first, padded at the end with -1.
        scores: None, or the items' scores, which never rise along a row. Padding has -inf.
        score_kind: What the scores were. Distances are stored negated.
        query_names: The id of each row, or None where rows are known by position alone.
        item_names: The id of each item number, or None where numbers are the ids.
        n_items: How many items there are to choose from.
        collection: Whether query i is item i.
        inferred: Whether that was only inferred from the lists. No query is then moved up.
        numbered: Whether the user chose the item numbers, so that they may be written.
        origin: The file that the lists came from.
        notes: What the methods that made it have to say.
        products: Their by-products, such as embeddings.
    """

    items: Items
    scores: Floats | None
    score_kind: ScoreKind
    query_names: Names | None
    item_names: Names | None
    n_items: int
    collection: bool
    inferred: bool
    numbered: bool
    origin: Origin
    notes: tuple[str, ...]
    products: Mapping[str, Any]

    def __init__(
        self,
        items: ArrayLike,
        scores: ArrayLike | None = None,
        *,
        score_kind: ScoreKind = "other",
        query_names: NamesLike | None = None,
        item_names: NamesLike | None = None,
        n_items: int | None = None,
        collection: bool | None = None,
        numbered: bool = True,
        origin: Origin | None = None,
        copy: bool = True,
    ) -> None:
        """Check the lists. `collection` is inferred from their content unless given.

        Without `copy` it takes the arrays over, and nothing may change them afterwards.
        """
        if score_kind not in get_args(ScoreKind):
            raise RerankError(f"score_kind is one of {get_args(ScoreKind)}, not {score_kind!r}.")
        # Names that rerank numbered itself are distinct already, and may be millions.
        names = None if item_names is None else (distinct if numbered else as_names)(item_names)
        queries = None if query_names is None else distinct(query_names)
        known = n_items if names is None else len(names)
        known = None if known is None else validation.count(known, "n_items")
        lists = validation.item_array(items, ABSENT if known is None else known, copy)
        if queries is not None and len(queries) != len(lists):
            raise RerankError(f"there are {len(lists)} lists but {len(queries)} query names.")
        n_items = int(lists.max(initial=PADDING)) + 1 if known is None else known
        fits = n_items <= len(lists) if known is None else n_items == len(lists)
        inferred = collection is None
        if inferred:
            same_ids = queries is None or (names is not None and queries.equals(names))
            collection = fits and same_ids and collections.evidence(lists) is not None
        if collection and not fits:
            raise RerankError(
                f"a collection has one list for each item, but there are {len(lists)} lists "
                f"and {n_items} items."
            )
        if collection:
            queries = names = queries if names is None else names
        self._set(
            items=lists,
            scores=None if scores is None else validation.score_array(scores, lists, copy),
            score_kind=score_kind,
            query_names=queries,
            item_names=names,
            n_items=len(lists) if collection else n_items,
            collection=bool(collection),
            inferred=bool(inferred and collection),
            numbered=bool(numbered or collection),
            origin=origin or Origin(),
            notes=(),
            products={},
        )
        self.check()

    def _set(self, **fields: Any) -> None:
        for key in ("items", "scores"):
            if fields.get(key) is not None:
                fields[key] = fields[key].view()
                fields[key].setflags(write=False)
        vars(self).update(fields)

    def replace(self, **changes: Any) -> Self:
        """A copy with other attributes, unchecked. Methods want `with_items` instead."""
        result = object.__new__(type(self))
        own = vars(self)
        vars(result).update({key: own[key] for key in self.__dataclass_fields__})
        if "items" in changes and self.origin.repeats:  # their places were in the old lists
            changes.setdefault("origin", replace(self.origin, repeats=None))
        result._set(**changes)
        return result

    def check(self) -> None:
        """Raise unless padding comes last, no list repeats an item, and no score rises."""
        validation.check_lists(self.items, self.scores, self.item_names)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def depth(self) -> int:
        """The length of the longest list."""
        return int(self.items.shape[1])

    @cached_property
    def lengths(self) -> Ints:
        """The length of each list."""
        lengths = np.full(len(self), self.depth)
        short = np.flatnonzero(self.items[:, -1:] == PADDING)
        lengths[short] = (self.items[short] != PADDING).sum(axis=1)
        lengths.flags.writeable = False
        return lengths

    @property
    def led(self) -> bool:
        """Whether this is a collection in which every query heads its own list."""
        return (
            self.collection
            and self.depth > 0
            and bool(collections.own_cells(self.items[:, :1]).all())
        )

    @cached_property
    def omits_query(self) -> bool:
        """Whether this is a collection whose lists all leave out their own query."""
        if not self.collection or self.depth == 0 or (self.items[:1] == 0).any():
            return False
        return not collections.own_cells(self.items).any()

    # What methods are made of

    def with_items(self, items: ArrayLike, scores: ArrayLike | None = None) -> Self:
        """Other lists for the same queries, from the same items."""
        lists = validation.item_array(items, self.n_items, copy=True)
        if len(lists) != len(self):
            raise RerankError(f"there are {len(self)} queries but {len(lists)} lists.")
        values = None if scores is None else validation.numbers(scores, "scores", np.float64)
        if values is not None and values.shape != lists.shape:
            raise RerankError(f"items have the shape {lists.shape} but scores {values.shape}.")
        return self.replace(items=lists, scores=values, score_kind="other")

    def reorder(self, key: ArrayLike, *, as_scores: bool = False) -> Self:
        """Sort each list stably, highest key first. The old scores go; the key may replace them.

        In a collection, queries that head their lists stay there.
        """
        scores = np.empty(self.items.shape) if as_scores else None
        return self._sorted(key, scores).replace(scores=scores)

    def carry(self, key: Array) -> tuple[Self, Array]:
        """Like `reorder`, but also returns the sorted key, for methods that go on changing it."""
        carried = np.empty(self.items.shape, np.float32 if key.itemsize <= 4 else np.float64)
        return self._sorted(key, carried), carried

    def unscored(self) -> tuple[Self, Array]:
        """The lists alone, and their scores apart, as float32 that may be changed."""
        if self.scores is None:
            raise ValueError("this Ranking has no scores")
        return self.replace(scores=None), self.scores.astype(np.float32)

    def _sorted(self, key: ArrayLike, out_keys: Array | None) -> Self:
        items = sort_rows(self.items, np.broadcast_to(key, self.items.shape), out_keys, self.led)
        return self.replace(items=items, scores=None, score_kind="other")

    def reverse_ranks(self, within: int | None = None) -> Items:
        """For each listed item, the query's rank in that item's own list, counted from 0.

        It is int32's maximum where the query is not there, or not `within` that many places.
        """
        from rerank.kernels.reverse import reverse_ranks

        if not self.collection:
            raise RerankError("reverse ranks need a collection, in which each item is a query.")
        return reverse_ranks(
            self.items, self.depth if within is None else validation.count(within, "within")
        )

    def cut(self, depth: int) -> Self:
        """The first `depth` items of each list."""
        if depth >= self.depth:
            return self
        validation.count(depth, "depth")
        scores = None if self.scores is None else self.scores[:, :depth]
        return self.replace(items=self.items[:, :depth], scores=scores, origin=self.origin)

    def compacted(self) -> Self:
        """The lists closed up, after items in their midst were replaced by padding."""
        order = descending(self.items != PADDING)
        items = take_rows(self.items, order)
        if self.scores is None:
            return self.replace(items=items)
        return self.replace(
            items=items, scores=np.where(items == PADDING, -np.inf, take_rows(self.scores, order))
        )

    def with_query_first(self, queries: Ints | None = None) -> Self:
        """The collection with each query at the head of its own list.

        For only some rows of a collection, `queries` has each one's item number.
        """
        queries = np.arange(len(self)) if queries is None else queries
        items, scores = collections.placed(self.items, self.scores, queries, 0)
        if items is self.items:
            return self
        if scores is not None and self.score_kind == "distance":
            added = ~collections.own_cells(self.items, queries).any(axis=1)
            scores[added, 0] = np.maximum(scores[added, 0], 0)  # nothing is nearer than itself
        return self.replace(items=items, scores=scores)

    def without_query(self, queries: Ints | None = None) -> Self:
        """The collection with each query dropped from its own list."""
        led = self.with_query_first(queries)
        scores = None if led.scores is None else led.scores[:, 1:]
        return led.replace(items=led.items[:, 1:], scores=scores)

    def noted(self, note: str | None = None, **products: Any) -> Self:
        """The same lists with a line for the user, or with by-products, attached."""
        notes = self.notes if note is None else (*self.notes, note)
        return self.replace(notes=notes, products={**self.products, **products})

    # To and from other types

    @staticmethod
    def from_indices(
        indices: ArrayLike,
        *,
        distances: ArrayLike | None = None,
        similarities: ArrayLike | None = None,
        query_names: NamesLike | None = None,
        item_names: NamesLike | None = None,
        collection: bool | None = None,
    ) -> Ranking:
        """From the arrays that faiss and scikit-learn return. -1 is padding.

        Ids that are too large to be item numbers become names.
        """
        if distances is not None and similarities is not None:
            raise RerankError("give distances or similarities, not both.")
        if distances is not None:
            similarities = -validation.numbers(distances, "distances", np.float64)
        ids, own_names = validation.whole_rows(indices), None
        if item_names is None:
            ids, own_names = validation.numbered(ids)
        return Ranking(
            ids,
            similarities,
            score_kind="similarity" if distances is None else "distance",
            query_names=_labels(indices, 0) if query_names is None else query_names,
            item_names=item_names if own_names is None else own_names,
            collection=collection if own_names is None else bool(collection),
            numbered=own_names is None,
        )

    @staticmethod
    def from_distances(matrix: ArrayLike, *, depth: int | None = None, **ids: Any) -> Ranking:
        """From a queries × items matrix, smallest first. `ids` are as in `from_indices`."""
        return _from_matrix(matrix, "distance", depth, **ids)

    @staticmethod
    def from_similarities(matrix: ArrayLike, *, depth: int | None = None, **ids: Any) -> Ranking:
        """From a queries × items matrix, largest first. `ids` are as in `from_indices`."""
        return _from_matrix(matrix, "similarity", depth, **ids)

    @staticmethod
    def from_lists(
        lists: Iterable[NamesLike] | Mapping[Any, NamesLike], *, layout: Layout | None = None
    ) -> Ranking:
        """From one list of ids for each query, or from `{query: ids}`. `layout` is as in `read`."""
        given: Any = lists
        by_id = isinstance(given, Mapping) or _labels(given, 0) is not None
        rows = given.items() if by_id else enumerate(given)
        return _resolved(from_hits(rows, by_id=by_id), Options(layout=layout))

    @staticmethod
    def from_dict(
        run: Mapping[Any, Mapping[Any, float]], *, layout: Layout | None = None
    ) -> Ranking:
        """From `{query: {document: score}}`. Ties go to the greater id, as in trec_eval."""
        if not isinstance(run, Mapping):
            raise RerankError("expected {query: {item: score}}. For lists of ids, use from_lists.")
        return Ranking.from_lists(run, layout=layout)

    @staticmethod
    def from_frame(
        frame: Any, *, layout: Layout | None = None, order: Order | None = None, **columns: str
    ) -> Ranking:
        """From a pandas, Polars or Arrow table. Customary column names, such as qid, are found.

        Others are named by their role: `query=`, `item=`, `score=`, `distance=` or `rank=`.
        """
        named = {role: name for role, name in columns.items() if name is not None}
        if named.get("score") == "rank":
            named["rank"] = named.pop("score")
        inputs = records.of_frame(frame, named, truth=False).inputs(Origin())
        if len(inputs) > 1:
            raise RerankError(
                f"the table holds {len(inputs)} rankings. Give one system's rows, or name one "
                "ranker's column as score= or rank=."
            )
        return _resolved(inputs[0], Options(layout=layout, order=order))

    def to_lists(self) -> list[list[str]]:
        """The ids in each list."""
        return interop.to_lists(self)

    def to_dict(self) -> dict[str, dict[str, float]]:
        """`{query: {document: score}}`, best first. Without scores, rank r scores 1/r."""
        return interop.to_dict(self)

    def to_frame(self) -> pd.DataFrame:
        """A pandas frame with the columns query, item, rank (from 1) and score."""
        return interop.to_table(self).to_pandas()

    def to_networkx(self) -> nx.DiGraph[int]:
        """A collection as a graph, from each query to the other items in its list. `cut` it first.

        Nodes are item numbers, with a `name`. Edges have a `rank`, a `score`, and the `weight`
        1 / (1 + rank), which is positive whatever the scores are.
        """
        return interop.to_networkx(self)

    def to_distances(self) -> Floats:
        """The queries × items matrix. Unlisted items are farther than any listed one."""
        return matrices.MatrixRows(self, "distance").whole()

    def to_similarities(self) -> Floats:
        """The queries × items matrix. Unlisted items are less similar than any listed one."""
        return matrices.MatrixRows(self, "similarity").whole()

    def __repr__(self) -> str:
        kind = "a collection" if self.collection else f"queries against {self.n_items:,} items"
        scored = "" if self.scores is None else ", scored"
        lines = [f"Ranking: {len(self):,} lists of depth {self.depth:,}, {kind}{scored}"]
        for row in range(min(len(self), 5)):
            shown = [name_of(self.item_names, i) for i in self.items[row, :6] if i != PADDING]
            more = ["…"] if self.lengths[row] > 6 else []
            lines.append(f"  {name_of(self.query_names, row)}: {' '.join(shown + more)}")
        return "\n".join(lines + ["  …"] * (len(self) > 5))


def outlined(said: Said, options: Options) -> tuple[Ranking, Ragged]:
    """What a source means: a Ranking of depth 0, and its lists."""
    lists, attributes = resolve(said, options)
    outline = object.__new__(Ranking)
    no_lists = np.empty((len(lists), 0), np.int32)
    outline._set(items=no_lists, scores=None, products={}, **attributes)
    outline._set(notes=outline.origin.notes)
    return outline, lists


def _resolved(said: Said, options: Options) -> Ranking:
    outline, lists = outlined(said, options)
    items, scores = lists.padded()
    return outline.replace(items=items, scores=scores)


def _labels(table: Any, axis: int) -> Any:
    """The ids along an axis of a pandas object, unless they only count its rows or columns."""
    ids = table.axes[axis] if hasattr(table, "axes") else None
    return None if ids is None or list(ids) == list(range(len(ids))) else ids


def _from_matrix(
    matrix: ArrayLike,
    kind: MatrixKind,
    depth: int | None,
    query_names: NamesLike | None = None,
    item_names: NamesLike | None = None,
    collection: bool | None = None,
) -> Ranking:
    query_names = _labels(matrix, 0) if query_names is None else query_names
    item_names = _labels(matrix, 1) if item_names is None else item_names
    queries, names = (None if ids is None else distinct(ids) for ids in (query_names, item_names))
    layout: Layout | None = (
        None if collection is None else "collection" if collection else "gallery"
    )
    depth = checked_depth(depth, None)
    said = Said(rows=matrices.from_array(matrix, depth))
    return _resolved(said, Options(kind, names, queries, layout, depth))
