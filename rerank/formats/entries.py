"""What the entries of ranked lists mean: names or numbers, and whose list each line is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import RerankError, RowError
from rerank.formats.options import Format, Options
from rerank.formats.text import NUMBER, WHOLE
from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import renumber
from rerank.kernels.types import PADDING, Bools, Ints, Items
from rerank.ranking import Origin, Ranking, interop
from rerank.ranking.collection import is_collection, leads, own_cells
from rerank.ranking.names import (
    Names,
    as_names,
    matches,
    name_of,
    positions,
    take,
    to_arrow,
    to_numpy,
)

_HEADER = "this line is unlike the lists. Remove any title, header or total, or give --layout."


@dataclass
class Entries:
    """All entries of a file, and the reasoning about what they mean."""

    path: str
    entries: Items
    words: Names | None
    counts: Ints
    labels: Names | None
    options: Options

    def ranking(self) -> Ranking:
        format = self.options.format or self._format()
        if format == "named":
            arguments = self._named(*self._as_words)
        else:
            arguments = self._numeric(self._as_numbers(first=int(format == "numeric1")))
        return Ranking(**arguments, origin=Origin(self.path, format), copy=False)

    @cached_property
    def _rows(self) -> Items:
        return interop.as_rows(self.entries, self.counts)

    @cached_property
    def _as_words(self) -> tuple[Items, Names]:
        if self.words is not None:
            return self._rows, self.words
        numbers = pc.dictionary_encode(to_arrow(self.entries))
        return interop.as_rows(to_numpy(numbers.indices), self.counts), as_names(numbers.dictionary)

    def _as_numbers(self, first: int) -> Items:
        entries = self.entries
        if self.words is not None:  # whole numbers may be spelled 3.0, or 3e0 as NumPy saves them
            numeric = matches(self.words, NUMBER)
            values = np.full(len(self.words), np.nan)
            values[numeric] = to_numpy(take(self.words, np.flatnonzero(numeric)).cast(pa.float64()))
            if (junk := ~((values == values.round()) & (abs(values) < 2**31)))[entries].any():
                at = junk[entries].argmax()
                raise RowError(
                    self._row_of(at),
                    f"{name_of(self.words, entries[at])!r} is not an item number. Correct it, or "
                    "remove the title or header; if these are names, give --from named.",
                )
            entries = values.astype(np.int32)[entries]
        lists = self.options.lists
        limit = first + (2**31 - 1 if lists is None else len(lists))
        inside = first <= entries.min(initial=first) and entries.max(initial=0) < limit
        if (
            not inside
            and (outside := (entries >= limit) | ((entries < first) & (entries != PADDING))).any()
        ):
            at = outside.argmax()
            raise RowError(
                self._row_of(at),
                f"{entries[at]} is not an item number: they run from {first} to {limit - 1}. "
                "Check the lists file; for numbering from 1, give --from numeric1.",
            )
        return interop.as_rows(
            np.maximum(entries - first, PADDING) if first else entries, self.counts
        )

    def _row_of(self, entry: np.intp) -> int:
        return int(np.searchsorted(np.cumsum(self.counts), entry, side="right"))

    def _format(self) -> Format:
        if self.labels is not None:
            return "numeric1" if self._counts_from_one() else "numeric"
        if self.words is not None:
            return "named" if self._words_are_names() else "numeric"
        if self.options.lists is None:
            # Numbers that make a collection, but not from 0, can only be names.
            firsts = np.sort(self._rows[:, 0])
            fits = firsts[0] > 0 and np.diff(firsts).all() and np.isin(self.entries, firsts).all()
            return "named" if fits and len(firsts) > 2 else "numeric"
        return self._numbers_with_lists(self.options.lists)

    def _words_are_names(self) -> bool:
        items, words = self._as_words
        lists = self.options.lists
        if lists is not None and self._mostly(positions(words, lists) >= 0):
            return True
        if matches(words, r"^(0\d+|\d{10,})$").any():  # zero-padded or too long to count lines
            return lists is None
        if not self._mostly(matches(words, NUMBER)):
            return True
        spelled_as_floats = matches(words, r"^\d\.").any() and matches(words, NUMBER).all()
        return not spelled_as_floats and interop.first_entries(items, words) is not None

    def _mostly(self, words: Bools) -> bool:
        """Whether most entries are among these words."""
        return bool(words.all() or (words.any() and words[self.entries].mean() > 0.5))

    def _counts_from_one(self) -> bool:
        if self.words is not None or self.entries.max(initial=0) != len(self.counts):
            return False
        items = self._rows - 1
        return bool((self.entries != 0).all() and leads(items.clip(PADDING)).all())

    def _numbers_with_lists(self, lists: Names) -> Format:
        """The lists file may itself hold numbers, as names."""
        if not matches(lists, WHOLE).any():
            return "numeric1" if self._counts_from_one() else "numeric"
        items, words = self._as_words
        lines = positions(words, lists)
        in_range = self.entries.min() >= PADDING and self.entries.max() < len(lists)
        if lines.min() < 0 or not in_range:
            return "named" if (lines >= 0).mean() > 0.5 and not in_range else "numeric"
        named, numeric = renumber(items, lines), self._rows
        if np.array_equal(named, numeric) or leads(numeric).all():
            return "numeric"
        if leads(named).all():
            return "named"
        raise RerankError(
            "its numbers read both as names from the lists file and as line numbers in it. "
            "Give --from named or --from numeric."
        )

    def _named(self, items: Items, words: Names) -> interop.Arguments:
        options, lists = self.options, self.options.lists
        queries = options.query_lists
        if queries is None and options.layout in (None, "unordered"):
            queries = interop.first_entries(items, words)
        if lists is not None and (queries is None or len(queries) != len(lists)):
            return self._numeric(interop.number_by(items, words, lists))
        if queries is None and options.collection:
            raise RerankError(
                "the first entries do not name each item once, so they cannot be the queries. "
                "Give --lists FILE with the query of each line."
            )
        if options.query_lists is None and options.layout is None:
            _check_no_stray_line(items, len(words))
        self._check_count(queries)
        return interop.from_named_rows(
            items, words, queries=queries, lists=lists, collection=options.collection
        )

    def _numeric(self, items: Items) -> interop.Arguments:
        options, lists = self.options, self.options.lists
        self._check_count(options.query_lists)
        collection = options.collection
        if (own := self._query_of_each_line(items)) is not None:
            order = np.argsort(own)
            Ranking(items, collection=False, copy=False)  # reports faults before the lines move
            items, collection = items[order], True
        elif options.layout is None and options.query_lists is None:
            self._check_not_shifted(items)
        return {
            "items": items,
            "item_names": lists,
            "query_names": options.query_lists,
            "collection": collection,
        }

    def _query_of_each_line(self, items: Items) -> Ints | None:
        """Where lines are not in query order, the item that each belongs to."""
        layout, lists = self.options.layout, self.options.lists
        if self.labels is not None and lists is not None and layout != "gallery":
            own = positions(self.labels, lists)
            if np.array_equal(np.sort(own), np.arange(len(lists))):
                return own
        shuffled = np.array_equal(np.sort(items[:, 0]), np.arange(len(items)))
        if layout == "unordered" and not shuffled:
            raise RerankError("--layout unordered needs each item to head exactly one line.")
        if layout == "unordered":
            return items[:, 0]
        fits = items.max() < len(items) and (lists is None or len(lists) == len(items))
        undecided = layout is None and self.options.query_lists is None
        if undecided and shuffled and fits and not (led := leads(items)).all():
            raise RowError(
                led.argmin(),
                "each line starts with another item, but not with its own number, so the "
                "lines may be out of query order. Give --layout unordered if a line's first "
                "entry is its query, --layout collection if line i belongs to item i, or "
                "--layout gallery if the queries are not items.",
            )
        return None

    def _check_count(self, queries: Names | None) -> None:
        if queries is not None and len(queries) != len(self.counts):
            raise RerankError(f"it has {len(self.counts)} lists for {len(queries)} queries.")

    def _check_not_shifted(self, items: Items) -> None:
        """Lines that start 0, 1, 2, … but for one that is extra or missing shift the rest."""
        steps = np.diff(items[:, 0], prepend=-1)
        extra = len(items) > 3 and is_collection(items[1:]) and own_cells(items[1:, :1]).all()
        if extra and items[0].max() <= len(items):
            raise RowError(0, _HEADER)
        if len(items) > 3 and (steps != 1).sum() == 1 and steps[0] == 1 and steps.min() >= 0:
            row = (steps != 1).argmax()
            if abs(steps[row] - 1) == 1 and row < len(items) - 1:
                raise RowError(
                    row,
                    "lines start with their own query up to here, and then are one off. Restore "
                    "the missing line or remove the extra one; or give --layout gallery.",
                )


def _check_no_stray_line(items: Items, n_words: int) -> None:
    """A line that shares no name with the rest, which form a collection, is not a list."""
    ends = np.arange(len(items))
    ends = np.union1d(ends[:3], ends[-2:])  # where titles and totals stand
    asked = np.zeros(n_words + 1, bool)
    asked[items[ends]] = True
    asked[PADDING] = False
    found = map_blocks(lambda block: items[block][asked[items[block]]], items.shape, 1 << 18)
    uses = np.bincount(np.concatenate(found), minlength=n_words + 1)
    stray = np.zeros(len(items), bool)
    stray[ends] = uses[items[ends]].max(axis=1) <= 1
    if not stray.any():
        return
    rest = items[~stray]
    firsts = np.unique(rest[:, 0])
    if len(firsts) == len(rest) > 2 and np.isin(rest[rest != PADDING], firsts).all():
        raise RowError(stray.argmax(), _HEADER)
