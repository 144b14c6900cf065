"""Calling one method: what it needs, what it is shown, and where each query's own item ends up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rerank import limits
from rerank.errors import PluginError, RerankError
from rerank.frame.alignment import line_up
from rerank.kernels.types import Ints
from rerank.ranking import Ranking
from rerank.ranking.collection import own_ranks, placed
from rerank.registry import Step
from rerank.toolbox import followed_by, pooled

_NO_COLLECTION = (
    'If line i is the list of item i, say so with `layout="collection"`. If its queries are not '
    "items, choose a method such as rrf or csls. With the items' own lists, use `GalleryIndex`."
)


@dataclass(frozen=True)
class OwnItems:
    """What the queries of a collection are to their own lists.

    Attributes:
        numbers: Each row's query, as an item number.
        stated: Whether it is known that they are items. If not, none may rise for being one.
        left_out: Whether the result leaves them out, as inputs do.
        listed: Whether any input lists them.
    """

    numbers: Ints
    stated: bool
    left_out: bool
    listed: bool

    @classmethod
    def of(cls, outline: Ranking, omitting: Sequence[bool]) -> "OwnItems | None":
        """For aligned inputs, given whether each omits its queries. None if it is no collection."""
        if not outline.collection:
            return None
        left_out = any(omitting) if outline.inferred else all(omitting)
        return cls(np.arange(len(outline)), not outline.inferred, left_out, not all(omitting))


def call(step: Step, inputs: Sequence[Ranking], own: OwnItems | None) -> Ranking:
    """One method's result."""
    _check_needs(step, inputs, own is not None)
    if own is None:
        return _result(step, inputs)
    method, numbers = step.method, own.numbers
    if own.left_out and own.listed:
        note = "Some inputs leave each query out of its own list, so the result does too."
        inputs = [ranking.without_query(numbers).noted(note) for ranking in inputs]

    # Methods that work on any lists are not told of a collection that was only inferred.
    any_lists = "collection" not in method.needs and (method.per_query or "scores" in method.needs)
    # Adding the query shifts every rank, so methods that look at rows alone are spared it.
    if (any_lists and not own.stated) or (method.per_query and own.left_out):
        return _as_any_lists(step, inputs)

    led = [ranking.with_query_first(numbers) for ranking in inputs]
    result = _as_any_lists(step, led) if method.per_query else _result(step, led)
    if own.left_out:
        return result.without_query(numbers)
    result = result.with_query_first(numbers)
    return result if own.stated else _put_back(result, inputs, numbers)


def _as_any_lists(step: Step, inputs: Sequence[Ranking]) -> Ranking:
    result = _result(step, [ranking.replace(collection=False) for ranking in inputs])
    return result.replace(collection=inputs[0].collection)


def _put_back(result: Ranking, inputs: Sequence[Ranking], numbers: Ints) -> Ranking:
    """A method that takes query i for item i puts it first. That would give an answer away."""
    ranks = np.max([own_ranks(ranking.items, numbers) for ranking in inputs], axis=0)
    if not ranks.any():
        return result
    items, scores = placed(result.items, result.scores, numbers, ranks)
    return result.replace(items=items, scores=scores).noted(
        f"{np.count_nonzero(ranks):,} lists did not start with their own item, and it was not "
        'moved up. If line i is the list of item i, `layout="collection"` puts it first.'
    )


def _result(step: Step, inputs: Sequence[Ranking]) -> Ranking:
    method, source = step.method, inputs[0]
    if not any(one.depth and (one.items[0, 0] >= 0 or one.lengths.any()) for one in inputs):
        return source
    settings = {key: line_up(value, source) for key, value in step.settings.items()}
    if method.kind == "fuser" and "weights" in method.parameters:
        settings["weights"] = np.array(settings["weights"])
    depths = [ranking.depth for ranking in inputs]
    seen = min(depths) if "equal depths" in method.needs else max(depths)
    top = min(step.top or seen, seen)
    heads = [ranking.cut(top) for ranking in inputs]
    result: Ranking = step(heads if method.kind == "fuser" else heads[0], **settings)

    if not method.built_in:
        try:
            result = _adopted(result, source)
        except RerankError as error:
            raise PluginError(f"the {method.kind} {step.spec} returned {error}") from None
    if top < max(depths):
        result = followed_by(result, pooled(inputs).cut(max(depths)))
    return result


def _adopted(result: Any, source: Ranking) -> Ranking:
    """A plugin's lists, checked, and under the names of its input if it made a bare Ranking."""
    cure = "Return ranking.reorder(key), or ranking.with_items(items)."
    if not isinstance(result, Ranking):
        found = "nothing" if result is None else f"a {type(result).__name__}"
        raise RerankError(f"{found}, and not a Ranking. {cure}")
    for new, old in (
        (result.item_names, source.item_names),
        (result.query_names, source.query_names),
    ):
        if new is not None and new is not old and not (old is not None and new.equals(old)):
            raise RerankError(f"a Ranking that numbers the queries or items anew. {cure}")
    try:
        checked = Ranking(result.items, result.scores, n_items=source.n_items, collection=False)
        lists = source.with_items(checked.items, checked.scores)
    except RerankError as error:
        raise RerankError(f"faulty lists: {error}") from None
    return lists.replace(score_kind=result.score_kind, notes=result.notes, products=result.products)


def _check_needs(step: Step, inputs: Sequence[Ranking], collection: bool) -> None:
    for ranking in sorted(inputs, key=lambda ranking: ranking.origin.is_collection):
        label = ranking.origin.path or "the input"
        if not step.method.per_query:  # it may keep something for every item
            limits.check_items(ranking.n_items)
        if "collection" in step.method.needs and not collection:
            raise RerankError(
                f"{step.method.name} needs a collection, in which every item has a list of its "
                f"own, and {label} is not one. {_NO_COLLECTION}"
            )
        if "scores" in step.method.needs and ranking.scores is None:
            raise RerankError(
                f"{step.method.name} needs scores, and {label} has only ranks. Use a matrix, a "
                "TREC run or an npz file."
            )
