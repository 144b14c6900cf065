"""What each listed item's own list says of the query."""

import numpy as np
from numpy.typing import ArrayLike

from rerank.kernels.blocks import by_rows
from rerank.kernels.graphs import check_fit, list_graph, sample
from rerank.kernels.types import ABSENT, Array, Items


def reverse_values(items: Items, values: ArrayLike, within: int | None = None) -> Array:
    """For each listed item, the value that its own list has for the query, or 0."""
    check_fit(items, (len(items), len(items)))
    return sample(list_graph(items[:, :within], values, len(items)).T, items)


def reverse_ranks(items: Items, within: int) -> Items:
    """The rank of i in the list of `items[i, r]`, or ABSENT if it is not `within` its top."""
    places = reverse_values(items, np.arange(1, min(within, items.shape[1]) + 1), within)
    # Counted from 0, no place becomes -1, and without its sign bit that is ABSENT.
    return by_rows(
        lambda place: (place.astype(np.int32) - 1) & ABSENT, places, out=places.view(np.int32)
    )
