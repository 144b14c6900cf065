"""Labels in the shapes that training code holds them in, as records of an item and a label."""

from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from rerank.errors import RerankError
from rerank.kernels.types import Array, Ints
from rerank.ranking.names import Names, as_names, take

NO_LABEL = ""
"""The label in the one record of an item that has none."""

_SHAPES = "Give one label for each item, a set of labels for each, or a matrix of 0 and 1."


def label_records(labels: Any, *, one_item: bool = False) -> tuple[Ints, Names]:
    """Each record's item, counted from 0, and its label. Every item has a record.

    A single row holds one label for each item, as MATLAB saves them, unless there is `one_item`.
    """
    if isinstance(labels, pa.Array | pa.ChunkedArray) and not pa.types.is_nested(labels.type):
        return _one_each(labels)
    if hasattr(labels, "toarray"):  # a sparse matrix
        labels = labels.toarray()
    if hasattr(labels, "__array__"):
        return _from_array(labels, one_item)
    if isinstance(labels, Mapping | set | frozenset) or not isinstance(labels, Iterable):
        raise RerankError(f"a {type(labels).__name__} has no labels in the items' order. {_SHAPES}")
    return _from_rows(list(labels), one_item)


def as_list(value: Any) -> list[Any]:
    """The members of a list, set or array, or else the value alone."""
    if hasattr(value, "__array__"):
        return list(np.asarray(value).ravel().tolist())
    if isinstance(value, Mapping):
        raise RerankError(f"expected one value or a list of them, not the mapping {value!r:.60}.")
    return (
        [value]
        if isinstance(value, str | bytes) or not isinstance(value, Iterable)
        else list(value)
    )


def _one_each(labels: Any) -> tuple[Ints, Names]:
    return np.arange(len(labels)), as_names(labels)


def _from_array(labels: Any, one_item: bool) -> tuple[Ints, Names]:
    if np.ma.is_masked(labels):
        raise RerankError("a label is masked. Fill it in, or drop its item.")
    given = np.asarray(labels)
    array = (
        given.reshape(1, -1) if one_item and given.ndim > 1 and len(given) == 1 else given.squeeze()
    )
    if array.ndim < 2 or array.size == 1:
        flat = array.reshape(-1)
        return _from_rows(flat.tolist(), one_item) if flat.dtype == object else _one_each(flat)
    if array.ndim > 2 or not _is_multi_hot(array):
        raise RerankError(
            f"the labels have the shape {given.shape} and are not a matrix of 0 and 1, so they "
            f"could be scores, codes or padded lists. {_SHAPES}"
        )
    return _from_multi_hot(array)


def _from_rows(values: list[Any], one_item: bool) -> tuple[Ints, Names]:
    if all(issubclass(kind, str | Real) for kind in set(map(type, values))):
        return _one_each(values)
    rows = [as_list(value) for value in values]
    flat = [label for row in rows for label in row or [NO_LABEL]]
    if any(isinstance(label, Iterable) and not isinstance(label, str | bytes) for label in flat):
        raise RerankError(f"the labels are nested too deeply. {_SHAPES}")
    width = len(rows[0])
    ordered = not any(isinstance(value, Set) for value in values)
    if ordered and width > 1 and all(len(row) == width for row in rows):
        if len(rows) == 1 and not one_item:
            return _one_each(flat)
        if _is_multi_hot(array := np.array(rows)):
            return _from_multi_hot(array)
        fractions = array.dtype.kind == "f" and (array != array.round()).any()
        if fractions or any(len(set(row)) < width for row in rows):
            raise RerankError(
                f"the labels are rows of {width} with fractions, gaps or repeats, so they could "
                f"be scores, codes or padded lists. {_SHAPES}"
            )
    return np.repeat(np.arange(len(rows)), [len(row) or 1 for row in rows]), as_names(flat)


def _is_multi_hot(array: Array) -> bool:
    if array.dtype == object and not all(isinstance(cell, Real) for cell in array.flat):
        return False
    return array.dtype.kind in "biufO" and bool(((array == 0) | (array == 1)).all())


def _from_multi_hot(array: Array) -> tuple[Ints, Names]:
    """A column's number is its label."""
    marked = array.astype(bool)
    items, columns = np.nonzero(np.column_stack([marked, ~marked.any(axis=1)]))
    return items, take(as_names([*range(array.shape[1]), NO_LABEL]), columns)
