"""Tables with a row for each item of a list, gathered a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rerank.errors import RerankError
from rerank.kernels.rows import Growing
from rerank.kernels.types import Array, Floats, Ints, Items
from rerank.ranking import columns, validation
from rerank.ranking.columns import NAME_THEM, VALUES, Role
from rerank.ranking.names import Names, as_names, name_of, take, to_arrow, to_numpy
from rerank.ranking.options import ColumnsLike
from rerank.ranking.origin import Fact, Origin
from rerank.ranking.ragged import Ragged
from rerank.ranking.said import Said
from rerank.ranking.vocabulary import Vocabulary

RECORD_BYTES = 40
"""The memory that a record takes on its way into a Ranking, besides its document's name."""

IDS = ("query", "item", "system")


class Records:
    """The columns of a table that have a role. Ids are kept as numbers, and each name once."""

    def __init__(self, header: Sequence[str], roles: Sequence[Role], *, truth: bool) -> None:
        _check_roles(header, roles, truth)
        self.header, self.roles = header, roles
        self.used = [column for column, role in enumerate(roles) if role != "-"]
        self._ids = {role: Vocabulary(1 << (23 if role == "item" else 18)) for role in IDS}
        self._numbers = {c: Growing(float) for c in self.used if roles[c] not in IDS}
        self.respell: Callable[[Names], Names] = lambda names: names

    def add(self, batch: Sequence[Any]) -> None:
        """Take the `used` columns of some rows: ids as Arrow arrays, and the others as floats."""
        for column, values in zip(self.used, batch, strict=True):
            (self._ids.get(self.roles[column]) or self._numbers[column]).add(values)

    def _finished(self, role: str) -> tuple[Names, Items]:
        names, numbers = self._ids[role].finish()
        return self.respell(names), numbers

    def judgments(self) -> tuple[pa.Array, pa.Array, Floats]:
        """The queries, the items and the grades. Without grades, every row is a match."""
        queries, items = (
            pa.DictionaryArray.from_arrays(to_arrow(numbers), names)
            for names, numbers in map(self._finished, ("query", "item"))
        )
        grades = [numbers.view() for numbers in self._numbers.values()]
        return queries, items, grades[0] if grades else np.ones(len(items))

    def inputs(self, origin: Origin) -> list[Said]:
        """One input, or one for each system, or one for each ranker's column."""
        (names, queries), (words, items) = self._finished("query"), self._finished("item")
        if len(items) == 0:
            raise RerankError("it has no rows.")
        if "query" not in self.roles:  # one list
            names, queries = None, np.zeros(len(items), np.int32)
        inputs = list(self._split(len(items)))
        found = []
        for name, rows, values in inputs:
            own = origin if len(inputs) == 1 else replace(origin, path=f"{origin.path}:{name}")
            said = _grouped((names, queries), (words, items), rows, values, own)
            found.append(_with_known_values(said, name, alone=len(inputs) == 1))
        return found

    def _split(self, count: int) -> Iterator[tuple[str, Ints | range, dict[str, Floats]]]:
        """Each input's name, its rows, and its numbers by their role."""
        numbers = {c: n.view() for c, n in self._numbers.items() if self.roles[c] in VALUES}
        roles = [self.roles[column] for column in numbers]
        if roles.count("rank") > 1 or len(roles) - roles.count("rank") > 1:
            if "system" in self.roles:
                raise RerankError(f"it has systems, and a column for each ranker too. {NAME_THEM}")
            for column, values in numbers.items():  # an empty cell is an item that is not listed
                rows = np.flatnonzero(~np.isnan(values))
                yield self.header[column], rows, {self.roles[column]: values}
            return
        by_role: dict[str, Floats] = dict(zip(roles, numbers.values(), strict=True))
        systems, numbered = self._finished("system")
        if len(systems) < 2:
            yield ", ".join(self.header[column] for column in numbers), range(count), by_role
            return
        for number in range(len(systems)):
            yield name_of(systems, number), np.flatnonzero(numbered == number), by_role


def _check_roles(header: Sequence[str], roles: Sequence[Role], truth: bool) -> None:
    for role in ("query", "item") if truth else ("item",):
        if role not in roles:
            known = " or ".join(columns.HEADINGS[role].split()[:3])
            cure = "Rename it." if truth else NAME_THEM
            raise RerankError(f"no column of {list(header)} is the {role}, such as {known}. {cure}")
    if any(roles.count(role) > 1 for role in IDS):
        raise RerankError(f"only one column can be the query, the item or the system. {NAME_THEM}")
    numbers = [role for role in roles if role in (*VALUES, "grade")]
    if truth and numbers not in ([], ["grade"], ["value"]):
        raise RerankError(f"no one column of {list(header)} is the grade. Name it relevance.")
    if not truth and set(numbers) == {"grade"}:
        raise RerankError(
            f"its column {header[roles.index('grade')]!r} holds relevance judgments, which do not "
            "rank a run. Add a score or a rank. To score against it, use `read_qrels`."
        )


def _grouped(
    queries: tuple[Names | None, Items],
    items: tuple[Names, Items],
    rows: Ints | range,
    values: dict[str, Floats],
    origin: Origin,
) -> Said:
    """Some records as a list for each query, still in their order."""
    picked: Any = slice(None) if isinstance(rows, range) else rows
    (labels, all_asked), (words, found) = queries, items
    asked: Ints = all_asked[picked]
    if not isinstance(rows, range) and labels is not None:  # the others' queries are not its own
        own, asked = np.unique(asked, return_inverse=True)
        labels = take(labels, own)
    if (asked[1:] < asked[:-1]).any():
        order = np.argsort(asked, kind="stable")
        rows = picked = order if isinstance(rows, range) else rows[order]
        asked = asked[order]
    ends = np.arange(2 if labels is None else len(labels) + 1, dtype=asked.dtype)
    scores = next((values[role][picked] for role in values if role != "rank"), None)
    if scores is not None and "distance" in values:
        scores = -scores
    kind = "value" if "value" in values else "distance" if "distance" in values else "other"
    return Said(
        rows=Ragged(found[picked], np.diff(asked.searchsorted(ends)), scores),
        words=words,
        labels=labels,
        ranks=values["rank"][picked] if "rank" in values else None,
        score_kind=kind,  # type: ignore[arg-type]
        sorted=not values,
        records=rows,
        origin=origin,
    )


def _with_known_values(said: Said, name: str, *, alone: bool) -> Said:
    """Tell whether numbers without a telling heading are ranks or scores."""
    lists = said.rows
    if str(said.score_kind) != "value" or not isinstance(lists, Ragged) or lists.scores is None:
        return said
    values, queries = lists.scores, np.repeat(np.arange(len(lists)), lists.lengths)
    steps = np.diff(values)[np.diff(queries) == 0]
    # Ties may share a rank such as 1.5, and ranks may have gaps. Such numbers may be points too.
    like_ranks = (
        2 * values == (2 * values).round()
    ).all() and values.max() <= 2 * lists.lengths.max()
    if are_ranks(values, queries) and (not alone or (steps >= 0).all()):
        said = replace(said, rows=replace(lists, scores=None), ranks=values)
        text = f"took {name!r} for ranks, lowest first, as it counts each query's items."
    elif (steps <= 0).all() or not (alone or like_ranks):
        text = f"took {name!r} for scores, highest first."
    else:
        raise RerankError(f"{name!r} may hold scores, distances or ranks. {NAME_THEM}")
    fact = Fact("order", f"{text} If not, name the columns with `columns=`.", False, told=True)
    origin = replace(said.origin, facts=(*said.origin.facts, fact))
    return replace(said, score_kind="other", origin=origin)


def are_ranks(values: Array, queries: Ints) -> bool:
    """Whether each query's values count its rows, from 0 or 1, in any order. Ties share a rank."""
    if (least := values.min(initial=np.inf)) not in (0, 1, 1.5):
        return False
    lowest = int(least)
    order = np.lexsort((values, queries))
    values, queries = values[order], queries[order]
    places = np.arange(len(values)) - np.searchsorted(queries, queries)
    tied = np.append(False, values[1:] == values[:-1]) & (places > 0)
    stretch = np.cumsum(~tied) - 1
    middles = (np.bincount(stretch, places) / np.bincount(stretch))[stretch]
    by_first, by_middle = (values == lowest + places) | tied, values == lowest + middles
    return bool((by_first.all() or by_middle.all()) and tied.mean() < 0.4)


def of_frame(frame: Any, given: ColumnsLike, *, truth: bool) -> Records:
    """The records in a pandas, Polars or Arrow table, or in a dict of columns."""
    if hasattr(frame, "reset_index"):
        frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
        mixed = [name for name, kind in frame.dtypes.items() if kind == np.dtype(object)]
        mixed = [name for name in mixed if not any(map(np.ndim, frame[name].head(1)))]
        frame = frame.astype(dict.fromkeys(mixed, "string"))  # Arrow refuses 42 beside "42"
    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise RerankError(f"expected a table with named columns ({error}).") from None
    records = of_schema(table.schema, given, truth=truth)
    records.add(typed(records, [table.column(i).combine_chunks() for i in records.used]))
    return records


def of_schema(schema: pa.Schema, given: ColumnsLike | None, *, truth: bool) -> Records:
    """Empty records for a table whose columns have types."""
    numeric = [
        pa.types.is_primitive(kind) and not pa.types.is_temporal(kind) for kind in schema.types
    ]
    roles = columns.roles_of(schema.names, numeric, given, truth=truth)
    return Records(schema.names, roles, truth=truth)


def typed(records: Records, arrays: Sequence[pa.Array]) -> list[Any]:
    """Arrow columns as `Records.add` takes them. A missing number is NaN."""
    batch = []
    for column, values in zip(records.used, arrays, strict=True):
        try:
            if records.roles[column] in IDS:
                batch.append(values if pa.types.is_dictionary(values.type) else as_names(values))
            elif values.null_count:
                batch.append(validation.score_list(values.to_pylist(), missing=True))
            else:
                batch.append(to_numpy(values.cast(pa.float64(), safe=False)))
        except (pa.ArrowException, RerankError) as error:
            raise RerankError(f"in the column {records.header[column]!r}: {error}") from None
    return batch
