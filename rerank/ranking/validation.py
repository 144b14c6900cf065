"""What must hold of a Ranking's arrays. Compiled kernels rely on it, and check nothing."""

from __future__ import annotations

from collections.abc import Callable
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np

from rerank.errors import RerankError, RowError
from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import first_repeat
from rerank.kernels.types import ABSENT, PADDING, Array, Bools, Floats, Items
from rerank.ranking.names import Names, encode, name_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def refuse_rows(faulty: Callable[[slice], Bools], shape: tuple[int, ...], cause: str) -> None:
    """Raise for the first row that has a faulty cell, looking at a block of rows at a time."""

    def look(block: slice) -> None:
        if (cells := faulty(block)).any():
            raise RowError(block.start + cells.any(axis=1).argmax(), cause)

    map_blocks(look, shape, 1 << 20)


def count(value: Any, name: str) -> int:
    """A number of items or of places."""
    if not isinstance(value, int | np.integer) or not 0 <= value <= ABSENT:
        raise RerankError(f"{name} must be a whole number from 0 to {ABSENT:,}, not {value!r}.")
    return int(value)


def numbers(values: ArrayLike, name: str, dtype: type | None = None) -> Array:
    """The values as an array of real numbers."""
    try:
        if np.any(getattr(values, "_mask", False)):
            raise TypeError("some are masked")
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"they are {array.dtype}")
        with np.errstate(all="ignore"):
            return np.asarray(array, float if array.dtype == object else dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise RerankError(f"{name} must be numbers, in rows of one length ({error}).") from None


def score_list(values: list[Any], *, missing: bool = False) -> Floats:
    """Python's values as scores. With `missing`, None becomes NaN."""
    for kind in set(map(type, values)):
        if issubclass(kind, str | bytes | list | dict) or (kind is NoneType and not missing):
            odd = next(value for value in values if type(value) is kind)
            raise RerankError(f"a score is {odd!r:.40}, which is no plain number. Give it one.")
    if (scores := numbers(values, "scores", np.float64)).ndim != 1:
        raise RerankError("each item's score must be one number.")
    return scores


def whole_rows(items: ArrayLike) -> Array:
    """The lists as an array of whole numbers."""
    try:
        lists = np.asarray(items)
    except ValueError:
        raise RerankError("lists differ in length. Pad them with -1, or use from_lists.") from None
    if lists.ndim != 2 or len(lists) == 0 or (lists.size and lists.dtype.kind not in "iu"):
        raise RerankError(
            f"items must be whole numbers, a row for each query, not {lists.dtype} {lists.shape}."
        )
    return lists


def numbered(ids: Array) -> tuple[Array, Names | None]:
    """Rows of whole ids, padded with -1. Ids that cannot be item numbers become names."""
    if ids.size == 0 or (ids.min() >= PADDING and ids.max() < ABSENT):
        return ids, None
    listed = ids.astype(np.int64) != PADDING
    names, numbers = encode(ids[listed])
    items = np.full(ids.shape, PADDING, np.int32)
    items[listed] = numbers
    return items, names


def item_array(items: ArrayLike, limit: int, copy: bool) -> Items:
    """The lists as int32, all in range."""
    if (lists := whole_rows(items)).size == 0:
        return np.empty(lists.shape, np.int32)
    if lists.min() < PADDING or lists.max() >= limit:
        row, column = divmod(((lists < PADDING) | (lists >= limit)).argmax(), lists.shape[1])
        raise RowError(row, f"{lists[row, column]} is not an item number from 0 to {limit - 1}.")
    return lists.astype(np.int32, order="C" if copy else "K", copy=copy)


def score_array(scores: ArrayLike, items: Items, copy: bool) -> Floats:
    """The scores as float64, with -inf for padding."""
    values = numbers(scores, "scores", np.float64)
    if values.shape != items.shape:
        raise RerankError(f"items have the shape {items.shape} but scores {values.shape}.")
    if copy or (values[items == PADDING] != -np.inf).any():
        values = np.where(items == PADDING, -np.inf, values)
    refuse_rows(lambda b: np.isnan(values[b]), values.shape, "a score is NaN. Give it a number.")
    return values


def check_lists(items: Items, scores: Floats | None, names: Names | None) -> None:
    """Raise unless padding comes last, no list repeats an item, and no score rises."""
    refuse_rows(
        lambda b: (items[b, :-1] == PADDING) & (items[b, 1:] != PADDING),
        items.shape,
        "-1 is padding, so no item may follow it.",
    )
    if repeat := first_repeat(items):
        name = name_of(names, repeat[1])
        raise RowError(repeat[0], f"{name!r} is in the list twice. Keep one of them.")
    if scores is not None:
        refuse_rows(
            lambda b: scores[b, 1:] > scores[b, :-1],
            items.shape,
            "a worse score comes before a better one. Are distances and similarities swapped?",
        )
