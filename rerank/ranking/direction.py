"""Which way a matrix points, as its first rows show: are they distances or similarities?

A diagonal that is least suggests distances. But people mask diagonals, and a masked one suggests
the opposite of the truth. So the other values get a say: items that are close have similar rows.
"""

from typing import Literal

import numpy as np

from rerank.errors import RerankError
from rerank.kernels.types import Array
from rerank.ranking.collection import USUAL_SHARE
from rerank.ranking.origin import Fact

MatrixKind = Literal["distance", "similarity"]

HEAD_ROWS = 64
_CURE = 'Give `format="distance"` or `format="similarity"`'
_OTHER: dict[MatrixKind, MatrixKind] = {"distance": "similarity", "similarity": "distance"}


def of(head: Array, given: MatrixKind | None) -> tuple[MatrixKind, Fact]:
    """What a matrix with these first rows holds, and how that is known."""
    if given is not None:
        return given, Fact("order", f"it is a {given} matrix.", stated=True)
    head = np.asarray(head, float)
    kind, diagonal = by_diagonal(head), head.diagonal()
    if kind is None and not np.isnan(diagonal).all():
        raise RerankError(
            f"it holds a matrix whose diagonal does not tell distances from similarities. {_CURE}. "
            "A column for each ranker needs `columns=`. Feature vectors go to knn. With the "
            "vectors of a gallery, use `refine_jointly`."
        )
    values = head[_known(head)]
    lean = _lean(head)
    against = lean if kind == "distance" else -lean
    if kind is None or _is_mask(diagonal, values, doubted=against > 5):
        # A mask is more likely than a true value, so it takes less to believe in one.
        if -(1 if kind == "similarity" else 3) < lean < (1 if kind == "distance" else 3):
            raise RerankError(f"its diagonal is masked, and so tells no direction. {_CURE}.")
        kind = "similarity" if lean > 0 else "distance"
        why = f"rows are alike where it is {'high' if lean > 0 else 'low'}; its diagonal is masked"
    else:
        # Similarities with a diagonal of 0, and distances with one above the rest, are common.
        level = np.ptp(diagonal) == 0
        usual = values.max(initial=2) > 1 if kind == "distance" else diagonal[0] == 1
        doubt: float = 3 if usual or not level else 2
        if doubt == 2 and len(diagonal) < 12:  # so few rows cannot show much
            doubt = 0 if kind == "distance" else 1.5
        if against > doubt:
            raise RerankError(
                f"its diagonal suggests a {kind} matrix, but its other values a {_OTHER[kind]} "
                f"matrix with a masked diagonal. {_CURE}."
            )
        why = f"its diagonal is {'least' if kind == 'distance' else 'greatest'}"
    text = f'taken for a {kind} matrix, as {why}. If not, give `format="{_OTHER[kind]}"`.'
    return kind, Fact("order", text, stated=False, told=True)


def by_diagonal(head: Array) -> MatrixKind | None:
    """What the diagonal alone suggests."""
    diagonal = head.diagonal()
    rows = head[: len(diagonal)]
    if len(diagonal) < 2:
        return "distance" if head.size == 1 and head.item() == 0 else None
    least = (~(rows < diagonal[:, None]).any(axis=1)).mean() >= USUAL_SHARE
    most = (~(rows > diagonal[:, None]).any(axis=1)).mean() >= USUAL_SHARE
    # On a few rows that can be chance, unless the diagonal is level too.
    level = np.isclose(diagonal, diagonal[0], atol=1e-3).all()
    if least == most or not (level or head.shape[1] ** len(diagonal) > 1000):
        return None
    return "distance" if least else "similarity"


def _is_mask(diagonal: Array, values: Array, *, doubted: bool) -> bool:
    """Whether the diagonal is one odd value, and far from the others or strongly `doubted`."""
    if not np.isfinite(diagonal).all():
        return True
    if np.ptp(diagonal) > 0 or diagonal[0] in (0, 1) or len(values) == 0:
        return False
    return doubted or bool(abs(values - diagonal[0]).min() > 3 * np.ptp(values) > 0)


def _known(rows: Array) -> Array:
    """Where the values are finite, and off the diagonal."""
    known = np.isfinite(rows)
    np.fill_diagonal(known, False)
    return known


def _lean(head: Array) -> float:
    """Whether rows i and j are alike where value (i, j) is high (positive) or low (negative).

    It leaves the diagonal out, and counts in standard deviations of what noise would give.
    """
    count = min(head.shape)
    if count < 4:
        return 0.0
    rows = head[:count, :4096]
    known = _known(rows)
    rows = np.where(known, rows, 0)
    rows /= abs(rows).max() or 1
    for axis in (1, 0, 1, 0):  # what an item has with all others says nothing of direction
        means = rows.sum(axis, keepdims=True) / known.sum(axis, keepdims=True).clip(1)
        rows = (rows - means) * known
    pairs = known[:, :count]
    alike, values = (rows @ rows.T)[pairs], rows[:, :count][pairs]
    if len(values) == 0 or min(alike.std(), values.std()) < 1e-12:
        return 0.0
    return float(np.corrcoef(alike, values)[0, 1] * np.sqrt(len(values) / 6))


def check_unsorted(head: Array) -> None:
    """Refuse rows that are each in order, beyond chance: a search's results, without their ids."""
    rises, falls = head[:, 1:] > head[:, :-1], head[:, 1:] < head[:, :-1]
    steps = np.count_nonzero(rises | falls)
    if not (rises.any() and falls.any()) and steps > 20 and (head != head[0]).any():
        raise RerankError(
            "every row is sorted, so these are the scores of a search's results, as faiss returns "
            "them, and no matrix. Give the array of indices instead, or both to "
            'Ranking.from_indices. If column j really is item j, give `layout="gallery"`.'
        )
