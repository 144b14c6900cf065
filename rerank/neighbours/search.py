"""Ranked lists of the nearest feature vectors."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from rerank.data.features import Features, as_features
from rerank.errors import RerankError, require, suggest
from rerank.kernels.types import Floats, Items
from rerank.limits import check_lists, check_memory
from rerank.ranking import Ranking
from rerank.ranking.depths import MATRIX_DEPTH, Depth, checked_depth
from rerank.ranking.paged import split

Distance = Literal["cosine", "euclidean"]

_BYTES_A_NEIGHBOUR = 29  # two candidates, an item and its score


def knn(
    features: Features | ArrayLike,
    queries: Features | ArrayLike | None = None,
    *,
    distance: Distance = "cosine",
    depth: Depth = None,
    approximate: bool = False,
) -> Ranking:
    """Rank items by their distance.

    Args:
        features: A vector for each item.
        queries: The queries' vectors. Without them each item is a query: a collection.
        distance: "cosine" (1 − the cosine) or "euclidean".
        depth: How many neighbours to keep, or "all". By default at most 1,000.
        approximate: Whether to miss a few neighbours for speed. The share that was found, on a
            sample, is in the result's notes and in `products["recall"]`.
    """
    if approximate:
        require("faiss", extra="approximate")
    sets = [as_features(given) for given in (features, queries) if given is not None]
    neighbours = Neighbours(sets, distance, depth)
    return neighbours.approximately() if approximate else neighbours.exactly()


class Neighbours:
    """The neighbours in a gallery of its own items or, given a second set, of those queries."""

    def __init__(
        self, sets: Sequence[Features], distance: Distance, depth: Depth, *, streamed: bool = False
    ) -> None:
        from rerank.kernels.nearest import Search

        if distance not in get_args(Distance):
            raise RerankError(f"no distance {distance!r}. {suggest(distance, get_args(Distance))}")
        gallery, asking = sets[0], sets[-1]
        if (width := asking.vectors.shape[1]) != gallery.vectors.shape[1]:
            widths = f"{width} values each, and the items {gallery.vectors.shape[1]}"
            raise RerankError(f"the queries have {widths}. Use the same features for both.")
        vectors = [one.vectors for one in sets]
        if distance == "cosine" and not all(v.any(axis=1).all() for v in vectors):
            # A zero vector has no direction. An axis of its own puts it at right angles to others.
            vectors = [np.column_stack([v, ~v.any(axis=1)]) for v in vectors]

        self._distance, self._all = distance, slice(0, len(asking))
        self._search = Search(
            vectors[0],
            vectors[1] if len(sets) > 1 else None,
            checked_depth(depth, MATRIX_DEPTH) or len(gallery),
            normalise=distance == "cosine",
            streamed=streamed,
        )
        self.outline = Ranking(
            np.empty((len(asking), 0), np.int32),
            score_kind="distance",
            query_names=asking.names,
            item_names=gallery.names,
            n_items=len(gallery),
            collection=len(sets) == 1,
        )

    def blocks(self) -> list[slice]:
        return self._search.blocks(split(len(self.outline), self._search.depth)[0].stop)

    def rows(self, block: slice) -> Ranking:
        """The exact lists of one of `blocks`, under the names of all rows."""
        count, depth = block.stop - block.start, self._search.depth
        check_memory(
            _BYTES_A_NEIGHBOUR * count * depth,
            f"finding {depth:,} neighbours for each of {count:,} queries",
            "Give a smaller `depth=`, or use `Cluster`.",
        )
        return self._lists(block, *self._search.rows(block))

    def exactly(self) -> Ranking:
        return self.rows(self._all)

    def approximately(self) -> Ranking:
        from rerank.kernels.approximate import SAMPLE, approximate

        check_lists(self._all.stop, self._search.depth, _BYTES_A_NEIGHBOUR)
        if (found := approximate(self._search)) is None:
            note = "The search was exact: on these vectors, an approximate one would be no faster."
            return self.exactly().noted(note, recall=1.0)
        note = (
            f"Approximate search found {found.recall:.1%} of the {self._search.depth:,} nearest "
            f"items, on a sample of {SAMPLE:,} queries."
        )
        lists = self._lists(self._all, found.items, found.squares)
        return lists.noted(note, recall=found.recall)

    def _lists(self, block: slice, items: Items, squares: Floats) -> Ranking:
        scores = squares if self._distance == "cosine" else np.sqrt(squares, out=squares)
        scores /= -2 if self._distance == "cosine" else -1
        lists = self.outline.replace(items=items, scores=scores)
        if not lists.collection:
            return lists
        return lists.with_query_first(np.arange(block.start, block.stop)).cut(lists.depth)
