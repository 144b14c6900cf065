"""How deep lists are to be: a number, "all", or None for the default."""

from typing import Literal

import numpy as np

from rerank.errors import RerankError

Depth = int | Literal["all"] | None

MATRIX_DEPTH = 1000


def checked_depth(depth: Depth, default: int | None) -> int | None:
    """The depth as a number, or None for all."""
    if depth is None or depth == "all":
        return default if depth is None else None
    if not isinstance(depth, int | np.integer) or depth < 1:
        raise RerankError(f"depth must be a whole number of at least 1, or all, not {depth!r}.")
    return int(depth)


def matrix_depth(depth: Depth) -> int | None:
    """How much of each row of a matrix the methods see, for output of this depth."""
    limit = checked_depth(depth, MATRIX_DEPTH)
    return None if limit is None else max(limit, MATRIX_DEPTH)
