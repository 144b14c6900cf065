"""The entries of plain lists: whether they are names or numbers, and lines that are no lists."""

from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import RerankError, RowError
from rerank.kernels.blocks import map_blocks
from rerank.kernels.types import PADDING, Bools, Items
from rerank.ranking.collection import evidence, leads, own_cells
from rerank.ranking.names import (
    NUMBER,
    WHOLE,
    Names,
    as_names,
    matches,
    name_of,
    positions,
    take,
    to_arrow,
    to_numpy,
)
from rerank.ranking.options import Format, Options
from rerank.ranking.ragged import Ragged
from rerank.ranking.said import Said

_HEADER = "this line is unlike the lists. Remove any title, header or total, or give `layout=`."


def interpreted(said: Said, options: Options) -> tuple[Format, Ragged, Names | None]:
    """The format of plain lists, and their entries: into some names, or as item numbers from 0."""
    lists, words = cast(Ragged, said.rows), said.words
    format = options.format or (
        _format_of_numbers(lists, said.labels, options.lists)
        if words is None
        else _format_of_words(lists, words, said.labels, options.lists)
    )
    if format == "named":
        return format, *((lists, words) if words is not None else _as_words(lists))
    numbers = lists.items if words is None else _as_numbers(said, lists.items, words)
    first = int(format == "numeric1")
    end = first + (2**31 - 1 if options.lists is None else len(options.lists))
    if numbers.min(initial=first) < first or numbers.max(initial=0) >= end:
        outside = (numbers >= end) | ((numbers < first) & (numbers != PADDING))
        if outside.any():
            raise said.fault(
                outside.argmax(),
                f"{numbers[outside.argmax()]} is not an item number: they run from {first} to "
                f'{end - 1}. Check the lists file; for numbering from 1, give `format="numeric1"`.',
            )
    items = np.maximum(numbers - first, PADDING) if first else numbers
    return format, replace(lists, items=items), None


def _as_words(lists: Ragged) -> tuple[Ragged, Names]:
    coded = pc.dictionary_encode(to_arrow(lists.items))
    return replace(lists, items=to_numpy(coded.indices)), as_names(coded.dictionary)


def _as_numbers(said: Said, entries: Items, words: Names) -> Items:
    """Whole numbers may be spelled 3.0, or 3e0 as NumPy saves them."""
    numeric, values = matches(words, NUMBER), np.full(len(words), np.nan)
    values[numeric] = to_numpy(take(words, np.flatnonzero(numeric)).cast(pa.float64()))
    if (junk := ~((values == values.round()) & (abs(values) < 2**31))).any():
        raise said.fault(
            (entries == junk.argmax()).argmax(),
            f"{name_of(words, junk.argmax())!r} is not an item number. Correct it, or remove the "
            'title or header; if these are names, give `format="named"`.',
        )
    return np.asarray(values.astype(np.int32)[entries])


def _format_of_words(
    lists: Ragged, words: Names, labels: Names | None, listed: Names | None
) -> Format:
    def mostly(chosen: Bools) -> bool:
        return bool(chosen.all() or (chosen.any() and chosen[lists.items].mean() > 0.5))

    if listed is not None and mostly(positions(words, listed) >= 0):
        return "named"
    if matches(words, r"^(0\d+|\d{10,})$").any():  # zero-padded, or too long to count lines
        return "named" if listed is None else "numeric"
    if not mostly(numeric := matches(words, NUMBER)):
        return "named"
    spelled_as_floats = numeric.all() and matches(words, r"^\d\.").any()
    covered = labels is None and firsts_cover(lists, len(words))
    return "named" if covered and not spelled_as_floats else "numeric"


def _format_of_numbers(lists: Ragged, labels: Names | None, listed: Names | None) -> Format:
    if listed is not None and matches(listed, WHOLE).any():
        return _format_among_numeric_names(lists, listed)
    if listed is not None or labels is not None:
        from_one = lists.items.max(initial=0) == len(lists) and (lists.items != 0).all()
        return "numeric1" if from_one and leads(lists.heads() - 1).all() else "numeric"
    # Numbers that make a collection, but not from 0, can only be names.
    firsts = np.sort(lists.firsts)
    fits = firsts[0] > 0 and np.diff(firsts).all() and np.isin(lists.items, firsts).all()
    return "named" if fits and len(firsts) > 2 else "numeric"


def _format_among_numeric_names(lists: Ragged, listed: Names) -> Format:
    """The lists file itself holds numbers, as names."""
    coded, words = _as_words(lists)
    lines = positions(words, listed)
    in_range = lists.items.min() >= PADDING and lists.items.max() < len(listed)
    if lines.min() < 0 or not in_range:
        return "named" if (lines >= 0).mean() > 0.5 and not in_range else "numeric"
    named = replace(lists, items=lines[coded.items])
    if np.array_equal(named.items, lists.items) or leads(lists.heads()).all():
        return "numeric"
    if leads(named.heads()).all():
        return "named"
    raise RerankError(
        "its numbers read both as names from the lists file and as line numbers in it. "
        'Give `format="named"` or `format="numeric"`.'
    )


def firsts_cover(lists: Ragged, n_items: int) -> bool:
    """Whether each item heads exactly one list."""
    return len(lists) == n_items and np.array_equal(np.sort(lists.firsts), np.arange(n_items))


def check_in_order(lists: Ragged, n_items: int, format: str | None) -> None:
    """Refuse numeric lists that would be a collection's, but for the order or one of the lines."""
    items = lists.heads()
    if (
        n_items <= len(items)
        and firsts_cover(lists, len(items))
        and not (led := leads(items)).all()
    ):
        raise RowError(
            led.argmin(),
            "each line starts with another item, but not with its own number, so the lines may be "
            'out of query order. Give `layout="unordered"` if a line\'s first entry is its query, '
            '`layout="collection"` if line i belongs to item i, or `layout="gallery"` if the '
            "queries are not items.",
        )
    if len(items) < 4 or format not in ("numeric", "numeric1"):
        return
    if own_cells(items[1:, :1]).all() and evidence(items[1:]) and items[0].max() <= len(items):
        raise RowError(0, _HEADER)
    steps = np.diff(lists.firsts, prepend=-1)
    row = (steps != 1).argmax()
    if (steps != 1).sum() == 1 and steps[row] in (0, 2) and 0 < row < len(items) - 1:
        raise RowError(
            row,
            "lines start with their own query up to here, and then are one off. Restore the "
            'missing line or remove the extra one; or give `layout="gallery"`.',
        )


def check_no_stray_line(lists: Ragged, n_words: int) -> None:
    """A line that shares no name with the rest, which form a collection, is not a list."""
    items = lists.heads()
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
