"""Re-ranking for queries that are not in the collection, with any collection re-ranker."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rerank.data.features import Features, as_features
from rerank.errors import RerankError
from rerank.formats import npz
from rerank.formats.overwrites import Input, check_overwrites
from rerank.formats.streams import PathLike, label, reading, writing
from rerank.frame.pipeline import (
    Chain,
    check_model,
    default_reranker,
    plan,
    refine,
    run_chain,
    title,
    trim,
)
from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import renumber
from rerank.kernels.types import PADDING, Array, Floats, Ints, Items
from rerank.neighbours.search import Distance, knn
from rerank.ranking import Ranking
from rerank.ranking.depths import MATRIX_DEPTH, Depth, checked_depth
from rerank.ranking.names import Names, NamesLike, name_of, positions, take
from rerank.registry import Step
from rerank.toolbox import Votes, combine, followed_by

VERSION = 1
NEIGHBOURS = 5
_FEW = 10_000


def _points(source: Ints, rank: Ints) -> Floats:
    """What a place is worth. Source i is the list of the query's i-th item, and 0 its own.

    The nearest item is the best stand-in for the query. The query's own list has not been
    re-ranked, so it counts only as much as the second nearest item's.
    """
    return np.asarray(1 / np.where(source == 0, 2, source) ** 2 / (rank + 10))


@dataclass(frozen=True, eq=False)
class GalleryIndex:
    """A gallery that is re-ranked once, and then serves any number of queries, each on its own.

    A query's new list combines, by rank, its own list with the re-ranked lists of its nearest
    gallery items. That costs the same however large the gallery is.
    """

    gallery: Ranking
    method: str
    _last_names: list[tuple[Names, Ints]] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def fit(cls, gallery: Ranking, method: Chain | None = None, **settings: Any) -> Self:
        """Re-rank a collection, as `refine` does."""
        method, depth = method or default_reranker(settings), settings.pop("depth", None)
        return cls.from_steps(gallery, plan(method, "reranker", **settings), title(method), depth)

    @classmethod
    def from_steps(
        cls, gallery: Ranking, steps: Sequence[Step], name: str, depth: Depth = None
    ) -> Self:
        """`fit`, for a chain that is planned already."""
        if not gallery.collection:
            raise RerankError(
                f"{gallery.origin.path or 'the gallery'} must be a collection, with a list for "
                "each gallery item. If these are feature vectors, use `refine_jointly`."
            )
        stated = gallery.with_query_first().replace(inferred=False)  # these are its own lists
        check_model(steps[0], [stated])
        refined = run_chain(steps, [trim(stated, depth)], depth)
        return cls(refined.replace(scores=None), name)

    def query(self, lists: Ranking, *, depth: Depth = None) -> Ranking:
        """Re-rank queries, given their initial lists over the gallery."""
        lists = trim(lists, depth)
        gallery, limit = self.gallery, checked_depth(depth, lists.depth)
        own = lists.replace(
            items=self._numbers(lists),
            scores=None,
            item_names=gallery.item_names,
            n_items=gallery.n_items,
            numbered=gallery.numbered,
            collection=False,
        )
        room = own.depth + NEIGHBOURS * gallery.depth
        items = np.full((len(own), min(room, limit or room, gallery.n_items)), PADDING, np.int32)
        scores = np.full(items.shape, -np.inf)

        def score(votes: Votes) -> Array:
            return votes.sum(votes.by_rank(_points))

        def answer(block: slice) -> int:
            asked = own.items[block]
            nearest = [
                np.where(i[:, None] == PADDING, PADDING, gallery.items[i])
                for i in asked.T[:NEIGHBOURS]
            ]
            best = combine([own.replace(items=rows) for rows in (asked, *nearest)], score).cut(
                items.shape[1]
            )
            items[block, : best.depth], scores[block, : best.depth] = best.items, best.scores
            return best.depth

        found = max(map_blocks(answer, (len(own), room), 1 << 17)) if own.depth else 0
        note = f"Independent mode: {self.method} re-ranked the gallery; each query stood alone."
        notes = (*lists.notes, *gallery.notes)
        result = own.replace(items=items, scores=scores, score_kind="other", notes=notes)
        return result.cut(found).noted(note)

    def query_one(self, ids: NamesLike, *, depth: Depth = None) -> list[Any]:
        """Re-rank one list of gallery items: names if the gallery has any, and else numbers."""
        if self.gallery.item_names is None:
            lists = Ranking(np.array([list(ids)]), collection=False)
            return [
                item for item in self.query(lists, depth=depth).items[0].tolist() if item != PADDING
            ]
        return list(self.query(Ranking.from_lists([ids]), depth=depth).to_lists()[0])

    @property
    def _names(self) -> Names:
        return take(self.gallery.item_names, np.arange(self.gallery.n_items))

    @cached_property
    def _number_of(self) -> dict[str, int]:
        """Arrow would hash the whole gallery for every query."""
        return {name: number for number, name in enumerate(self._names.to_pylist())}

    def _numbers_of(self, names: Names) -> Ints:
        if len(names) <= _FEW:
            return np.array([self._number_of.get(name, -1) for name in names.to_pylist()], int)
        for last, numbers in self._last_names[:]:  # the blocks of a large input share its names
            if last is names:
                return numbers
        numbers = positions(names, self._names)
        self._last_names[:] = [(names, numbers)]
        return numbers

    def _numbers(self, lists: Ranking) -> Items:
        """The lists in the gallery's numbering."""
        if lists.item_names is None and lists.items.max(initial=0) >= self.gallery.n_items:
            raise RerankError(
                f"item {lists.items.max()} is not among the gallery's {self.gallery.n_items}."
            )
        if lists.item_names is None or lists.item_names is self.gallery.item_names:
            return lists.items
        items = renumber(lists.items, self._numbers_of(lists.item_names))
        if (unknown := (items == PADDING) & (lists.items != PADDING)).any():
            name = name_of(lists.item_names, lists.items[unknown][0])
            raise RerankError(
                f"{name!r} is not in the gallery. Give `lists=` if it has only numbers."
            )
        return items

    def save(self, path: PathLike) -> None:
        if source := self.gallery.origin.path:
            check_overwrites([("the index", path)], [Input("the gallery's own file", source)])
        with writing(path) as stream:
            npz.save(
                stream,
                rerank_index_version=VERSION,
                method=self.method,
                **npz.to_arrays(self.gallery),
            )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with reading(path) as stream, npz.loading(label(path), stream) as saved:
            npz.check_version(saved, "rerank_index_version", VERSION)
            gallery = npz.ranking_of(saved)
            if not gallery.collection:
                raise ValueError("an index holds a collection")
            return cls(gallery, str(saved["method"]))


def is_index(path: PathLike) -> bool:
    """Whether `GalleryIndex.save` wrote this file, which then starts with its version's entry."""
    if not Path(path).is_file():  # a look into a pipe would use it up
        return False
    with reading(path) as stream:
        head = stream.read(64)
    return head.startswith(b"PK") and b"rerank_index_version" in head


def refine_jointly(
    queries: Features | ArrayLike,
    gallery: Features | ArrayLike,
    method: Chain | None = None,
    *,
    distance: Distance = "cosine",
    depth: Depth = None,
    **settings: Any,
) -> Ranking:
    """Re-rank queries and gallery as one collection, then drop the queries from the results.

    That is how re-identification papers do it. A query's result depends on the other queries.

    Args:
        queries: The queries' vectors.
        gallery: The gallery's vectors.
        method: A re-ranker, or a list to run in order.
        distance: As in `knn`.
        depth: How many gallery items to keep for each query, or "all". By default at most 1,000.
        settings: Parameters of the re-ranker.
    """
    method = method or default_reranker(settings)
    asking, known = as_features(queries), as_features(gallery)
    plain = knn(known, asking, distance=distance, depth=depth)
    vectors = np.vstack([known.vectors, asking.vectors])
    deep: Depth = "all" if depth == "all" else max(plain.depth, MATRIX_DEPTH)
    if any("features" in step.method.parameters for step in plan(method, "reranker", **settings)):
        settings["features"] = vectors
    refined = refine(knn(vectors, distance=distance, depth=deep), method, depth="all", **settings)

    rows = np.s_[len(known) :]
    items = np.where(refined.items[rows] < len(known), refined.items[rows], PADDING)
    result = plain.with_items(
        items, None if refined.scores is None else refined.scores[rows]
    ).compacted()
    if result.lengths.min() < plain.depth:  # the other queries took some of the places
        result = followed_by(result, plain)
    note = f"Joint mode: {title(method)} re-ranked queries and gallery as one collection."
    return result.cut(plain.depth).replace(notes=refined.notes).noted(note)
