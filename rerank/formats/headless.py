"""Tables without a header: whether rows are records and not lists, and what their columns are."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rerank.formats.grid import counts_up
from rerank.formats.text import Fields
from rerank.kernels.types import Floats, Items
from rerank.ranking.columns import Role
from rerank.ranking.names import NUMBER, Names, encode, matches, positions, to_numpy
from rerank.ranking.records import are_ranks

_WIDEST = 8


class _Column(NamedTuple):
    number: int
    ids: Names
    codes: Items
    values: Floats | None

    @property
    def fractional(self) -> bool:
        return self.values is not None and bool((self.values != self.values.round()).any())

    @property
    def grouped(self) -> bool:
        """Whether values repeat, and equal ones stand together."""
        return len(self.ids) < len(self.codes) and bool((np.diff(self.codes) >= 0).all())


def _columns(body: Fields) -> list[_Column]:
    """The columns, without an index before them. Constant ones, such as Q0, are left out too."""
    found = []
    for number in range(body.width if body.width <= _WIDEST else 0):
        cells = body.column(number)
        if 0.5 <= (share := matches(cells, NUMBER).mean()) < 1:  # numeric lists, with a fault
            return []
        values = to_numpy(cells.cast(pa.float64())) if share == 1 else None
        found.append(_Column(number, *encode(cells), values))
    if len(found) > 2 and counts_up(body.column(0)) and len(found[1].ids) < len(body) > 2:
        del found[0]
    constant = [len(one.ids) == 1 and len(body) > 1 for one in found]
    kept = [one for one, same in zip(found[1:], constant[1:], strict=True) if not same]
    return found[:1] + kept if len(found) > 3 else found


def _identify(first: _Column, second: _Column) -> bool:
    """Whether no two rows have the same values in both columns."""
    pairs = first.codes.astype(np.int64) * len(second.ids) + second.codes
    return len(np.unique(pairs)) == len(pairs)


def _may_be_scores(column: _Column) -> bool:
    falling = (
        column.values is not None and len(column.ids) > 2 and (np.diff(column.values) < 0).all()
    )
    return column.fractional or bool(falling)


def may_be_records(body: Fields) -> bool:
    """Lists hold things of one kind, in any place. In records, each column has its own kind."""
    if matches(body.values, r"^\d+\s+\d+$").any():  # a matrix, split at its decimal commas
        return False
    if len(body) < 2 or len(found := _columns(body)) < 2:
        return False
    query, *others = found
    if len(query.ids) == len(body):  # one row for each query, or a list of items with scores
        kinds = {one.values is None for one in others}
        level = len(body) > 2 and (len(found) < body.width or len(others[-1].ids) == 1)
        fixed = level and matches(body.column(body.width - 1), "^[01]$").all()
        return (
            len(kinds) > 1
            or bool(fixed)
            or (len(found) == 2 and query.values is None and _may_be_scores(others[0]))
        )
    if query.fractional:
        return False
    if query.number > 0 and not any(one.values is None or one.fractional for one in found):
        return roles_of(body) is not None  # or what counts the rows is a collection's queries
    if len({one.values is None for one in found}) > 1:
        return True
    if not any(_identify(query, one) and not one.fractional for one in others[:2]):
        return False
    apart = (positions(query.ids, others[0].ids) < 0).mean() > 0.9
    if query.values is None:  # words only: pairs, or else lists
        return len(found) == 2 and apart
    if any(one.fractional for one in others) or roles_of(body) is not None:
        return not others[0].fractional
    often = len(query.ids) <= len(body) / 2 and len(body) > 3
    return (query.grouped and (apart or often) and len(body) > 2) or (often and apart)


def roles_of(body: Fields) -> list[Role] | None:
    """Each column's role, if the rows settle it: a query, an item, and a rank or a score."""
    if not 2 <= len(found := _columns(body)) <= 4:
        return None
    query, *others = found
    roles: list[Role] = ["-"] * body.width
    if len(found) == 2:  # one list, if its items have falling scores
        if query.values is None and others[0].fractional and len(query.ids) == len(body):
            roles[query.number], roles[others[0].number] = "item", "score"
            return roles if (np.diff(body.floats("", others[0].number)) <= 0).all() else None
        return None
    roles[query.number] = "query"
    item, *numbers = others
    if item.fractional or not _identify(query, item) or any(one.values is None for one in numbers):
        return None
    roles[item.number] = "item"
    rank = next((one for one in numbers if _is_rank(one, query, alone=len(numbers) == 1)), None)
    if rank is not None:
        roles[rank.number] = "rank"
    for one in (one for one in numbers if one is not rank):
        # Without ranks, scores must fall down the file. Beside ranks, they may rise as well.
        assert one.values is not None
        order = np.arange(len(body))
        if rank is not None and rank.values is not None:
            order = np.lexsort((rank.values, query.codes))
        steps = np.diff(one.values[order])[np.diff(query.codes[order]) == 0]
        if rank and (steps >= 0).all() and one.fractional:
            roles[one.number] = "distance"
        elif (steps <= 0).all() and (rank or (query.grouped and one.fractional)):
            roles[one.number] = "score"
        else:
            return None
    return roles if rank or len(numbers) == 1 else None


def _is_rank(column: _Column, query: _Column, *, alone: bool) -> bool:
    """Whether it counts each query's rows. Only 0 and 1, or a count down, may be grades."""
    values = column.values
    assert values is not None
    steps = np.diff(values)[np.diff(query.codes) == 0]
    if (values.max() == 1 and values.min() == 0) or (alone and len(steps) and (steps < 0).all()):
        return False
    return are_ranks(values, query.codes) and _identify(query, column)


def are_ballots(body: Fields) -> bool:
    """Whether every column but the first ranks all the rows."""
    if body.width < 3 or len(body) < 3 or not body.without(columns=1).numeric.all():
        return False
    if body.numeric.all() and len(body) == body.width:  # a collection's full lists
        return False
    one_query = np.zeros(len(body), int)
    return all(are_ranks(body.floats("", column), one_query) for column in range(1, body.width))
