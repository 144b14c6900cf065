"""Renumbering a collection so that neighbours lie close together in memory."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from rerank.kernels.extend import structural_order
from rerank.kernels.rows import renumber
from rerank.kernels.tour import walk
from rerank.kernels.types import Ints, Items
from rerank.ranking import Ranking

Method = TypeVar("Method", bound=Callable[..., Ranking])

IN_CACHE = 30_000
"""Up to about this many items, a method's graphs fit in the processor's cache in any order."""


def tour(ranking: Ranking) -> Items:
    """A collection's items with neighbours close together, whatever their numbers are."""
    return walk(ranking.items, structural_order(ranking.items, len(ranking))[::-1])


def renumbered(ranking: Ranking, order: Ints) -> Ranking:
    """A collection in which the item `order[i]` has become item i. Its names are gone."""
    return ranking.replace(
        items=renumber(ranking.items[order], np.argsort(order)),
        scores=None if ranking.scores is None else ranking.scores[order],
        item_names=None,
        query_names=None,
    )


def restored(result: Ranking, order: Ints, original: Ranking) -> Ranking:
    """Undo `renumbered`, also in the by-products that have a row for each item."""
    places = np.argsort(order)
    products = {
        name: value[places]
        for name, value in result.products.items()
        if getattr(value, "shape", ())[:1] == order.shape
        and value is not original.products.get(name)
    }
    names = {"item_names": original.item_names, "query_names": original.query_names}
    return renumbered(result, places).replace(products={**result.products, **products}, **names)


def localised(method: Method) -> Method:
    """Let a re-ranker or fuser see large collections in the order of a tour, for speed.

    It goes below `@reranker` or `@fuser`, on methods that use neither names nor other data.
    """

    @functools.wraps(method)
    def run(given: Any, **settings: Any) -> Ranking:
        first = given if isinstance(given, Ranking) else given[0]
        if len(first) <= IN_CACHE:
            return method(given, **settings)
        order = walk(first.items, np.arange(len(first)))
        inputs = (
            renumbered(given, order) if given is first else [renumbered(r, order) for r in given]
        )
        result = method(inputs, **settings)
        del inputs
        return restored(result, order, first)

    return cast(Method, run)
