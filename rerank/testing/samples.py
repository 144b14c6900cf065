"""Generated inputs for fusers, re-rankers and metrics."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from rerank.evaluation import evaluate
from rerank.evaluation.classes import Classes
from rerank.evaluation.qrels import Qrels
from rerank.kernels.rows import renumber, take_rows
from rerank.kernels.types import PADDING, Array, Ints
from rerank.ranking import Ranking
from rerank.toolbox import unit

VIEWS = 3


@dataclass(frozen=True)
class Lists:
    """Several rankings of the same queries, with the items' vectors and everyone's class."""

    views: tuple[Ranking, ...]
    vectors: Array
    labels: Ints
    query_labels: Ints

    @classmethod
    def of(cls, *views: Ranking) -> Lists:
        """These views, the last one repeated as needed, with arbitrary vectors and classes."""
        items, queries = views[0].n_items, len(views[0])
        vectors = np.random.default_rng(0).normal(size=(items, 8))
        filled = (*views, *views[-1:] * (VIEWS - len(views)))
        return cls(filled, vectors, np.arange(items) // 3, np.arange(queries) % items // 3)

    @property
    def size(self) -> tuple[int, int]:
        """The number of queries and of items."""
        return len(self.views[0]), self.views[0].n_items

    @property
    def collection(self) -> bool:
        return self.views[0].collection

    def truth(self) -> Classes | Qrels:
        if self.collection:
            return self.classes()
        rows, items = np.nonzero(self.query_labels[:, None] == self.labels)
        return Qrels(rows, items, np.ones(len(rows)))

    def classes(self) -> Classes:
        return Classes.from_labels(self.labels)

    def map(self, ranking: Ranking) -> float:
        return evaluate(ranking, self.classes(), "map")["map"]

    def parts(self) -> dict[str, Any]:
        """What a method could write to, by the name that it has there."""
        return {
            "ranking.items": [view.items for view in self.views],
            "ranking.scores": [view.scores for view in self.views],
            "ranking.products": [dict(view.products) for view in self.views],
            "features.vectors": self.vectors,
        }

    def copy(self) -> Lists:
        def fresh(view: Ranking) -> Ranking:
            items, scores = view.items.copy(), copy.copy(view.scores)
            return view.replace(items=items, scores=scores, products={})

        return replace(self.each(fresh), vectors=self.vectors.copy())

    def each(self, change: Callable[[Ranking], Ranking]) -> Lists:
        return replace(self, views=tuple(map(change, self.views)))

    def queries(self, rows: Ints) -> Lists:
        """Some of the queries, which then are no collection."""

        def taken(view: Ranking) -> Ranking:
            scores = None if view.scores is None else view.scores[rows]
            return view.replace(items=view.items[rows], scores=scores, collection=False)

        return replace(self.each(taken), query_labels=self.query_labels[rows])

    def renumbered(self, new: Ints) -> Lists:
        """The same collection, with item i called `new[i]`."""
        old = np.argsort(new)
        moved = self.queries(old).each(
            lambda view: view.replace(items=renumber(view.items, new), collection=True)
        )
        return replace(moved, vectors=self.vectors[old], labels=self.labels[old])

    def ragged(self, shortest: int = 1) -> Lists:
        random = np.random.default_rng(0)

        def cut(view: Ranking) -> Ranking:
            lengths = random.integers(shortest, view.depth + 1, (len(view), 1))
            lengths[:2, 0] = view.depth, shortest
            kept = np.arange(view.depth) < lengths
            return view.replace(items=np.where(kept, view.items, PADDING)).compacted()

        return self.each(cut)


def _nearest(vectors: Array, depth: int) -> Ranking:
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    items = np.argsort(distances)[:, :depth]
    return Ranking(items, -take_rows(distances, items), score_kind="distance", collection=True)


@cache
def collection(seed: int = 0, classes: int = 12, size: int = 25, depth: int = 50) -> Lists:
    """Classes that stretch along arcs, as pictures of a turning object do, in noisy views.

    The items are shuffled, so that their numbers say nothing of their class.
    """
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(classes), size))
    angles = random.uniform(0, np.pi, (len(labels), 1))
    centre, across, along = random.normal(size=(3, classes, 10))[:, labels]
    arcs = 0.6 * centre + np.cos(angles) * across + np.sin(angles) * along
    arcs += random.normal(0, 0.4, arcs.shape)
    views = [unit(arcs + random.normal(0, 0.4, arcs.shape)) for _ in range(VIEWS)]
    return Lists(tuple(_nearest(view, depth) for view in views), views[0], labels, labels)


@cache
def large(count: int, depth: int = 12) -> Lists:
    """Items on a ring, all of which list item 0 high: real collections have such hubs too."""
    random, own = np.random.default_rng(0), np.arange(count)[:, None]
    steps = np.arange(1, depth + 1) * np.array([[1], [-1]])
    views = []
    for _ in range(VIEWS):
        order = np.argsort(np.abs(steps).ravel() + random.normal(0, 2, (count, steps.size)))
        items = (own - 1 + steps.ravel()[order[:, :depth]]) % (count - 1) + 1
        items[:, 0], items[1:, 1] = own[:, 0], 0
        distances = np.sort(random.random(items.shape)) * (np.arange(depth) > 0)
        views.append(Ranking(items, -distances, score_kind="distance", collection=True))
    return Lists.of(*views)


def _scored(items: Any, *, collection: bool = True) -> Ranking:
    lists = np.asarray(items)
    distances = np.broadcast_to(np.arange(lists.shape[1]) / 4, lists.shape)
    return Ranking(lists, -distances, score_kind="distance", collection=collection)


@cache
def odd() -> dict[str, Lists]:
    """Inputs that are rare but valid, by how a message names them."""
    small = collection(1, classes=4, size=10, depth=30)
    tied = Ranking.from_distances(np.zeros((5, 5)), collection=True)
    infinite = Ranking.from_distances(np.where(np.eye(4), 0, np.inf))
    return {
        "ragged lists, padded with -1": small.ragged(),
        "an empty list among others": small.ragged(0),
        "lists of one item": small.each(lambda view: view.cut(1)),
        "a collection of one item": Lists.of(_scored([[0]])),
        "a collection of two items": Lists.of(_scored([[0, 1], [1, 0]])),
        "a duplicate ahead of the query": Lists.of(_scored([[0, 1, 2], [0, 1, 2], [2, 0, 1]])),
        "lists without their query": small.each(Ranking.without_query),
        "inputs of different depths": replace(
            small, views=(*small.views[:2], small.views[2].cut(7))
        ),
        "scores that are all the same": Lists.of(tied),
        "infinite distances": Lists.of(infinite),
        "lists without scores": small.each(lambda view: view.replace(scores=None)),
        "queries that are not items": small.queries(np.arange(5, 25)),
        "ragged queries that are not items": small.ragged(0).queries(np.arange(20)),
        "a single query": small.queries(np.array([3])),
        "a single query with one result": Lists.of(_scored([[2]], collection=False)),
    }
