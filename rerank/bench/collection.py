"""A labelled collection with its views, as the methods of a benchmark get it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rerank.evaluation.classes import Classes
from rerank.kernels.types import PADDING, Array, Ints
from rerank.neighbours.search import knn
from rerank.ranking import Ranking

DEPTH = 400
"""How deep the lists are that are made from vectors or from a matrix, unless a depth is given."""


@dataclass(frozen=True)
class Collection:
    """Shuffled items without names, so that nothing but the lists tells their classes.

    Attributes:
        labels: Each item's class, as a number.
        views: Each view's lists.
        vectors: The feature vectors of the views that have some.
    """

    labels: Ints
    views: dict[str, Ranking]
    vectors: dict[str, Array]

    @property
    def classes(self) -> Classes:
        return Classes.from_labels(self.labels)


@dataclass(frozen=True)
class Source:
    """A collection that is loaded when its turn comes. `load` takes the depth, or None."""

    name: str
    views: tuple[str, ...]
    load: Callable[[int | None], Collection]


def shuffled(
    labels: ArrayLike,
    lists: Mapping[str, Ranking],
    vectors: Mapping[str, Array],
    depth: int | None = None,
) -> Collection:
    """A collection in a seeded random order. Views that have only vectors get Euclidean lists.

    Data sets are often sorted by class, and then any tie that goes by item number is a hit.
    """
    codes = np.unique(np.asarray(labels), return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(len(codes))
    moved = {name: values[order] for name, values in vectors.items()}
    views = {}
    for name in sorted({*lists, *vectors}):
        if name in lists:
            usual = DEPTH if lists[name].origin.is_matrix else lists[name].depth
            views[name] = _in_order(lists[name], order).cut(depth or usual)
        else:
            views[name] = knn(moved[name], distance="euclidean", depth=depth or DEPTH)
    return Collection(codes[order], views, moved)


def _in_order(ranking: Ranking, order: Ints) -> Ranking:
    """The lists with item `order[i]` as item i. Equal scores go by the new numbers."""
    numbers = np.append(np.argsort(order), PADDING).astype(np.int32)
    items = numbers[ranking.items[order]]
    if ranking.scores is None:
        return Ranking(items, collection=True)
    scores = ranking.scores[order]
    is_other = items != np.arange(len(items))[:, None]
    places = np.lexsort((items, is_other, items == PADDING, -scores))
    items = np.take_along_axis(items, places, axis=1)
    return Ranking(items, scores, score_kind=ranking.score_kind, collection=True)
