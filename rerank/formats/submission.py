"""Contest submissions: a CSV with a header, then `query,item item item` in any order."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import FileError, RerankError
from rerank.formats.grid import counts_up
from rerank.formats.source import Source
from rerank.formats.spelling import (
    NO_LINE,
    as_lines,
    cells,
    check_names,
    check_words,
    from_cells,
    join_rows,
)
from rerank.formats.table import Table, respelled
from rerank.formats.text import Block, Fields
from rerank.kernels.types import PADDING, Array, Items
from rerank.ranking import Ranking, columns
from rerank.ranking.names import NUMBER, Names, as_names, matches, take, to_arrow, to_numpy
from rerank.ranking.origin import Fact
from rerank.ranking.paged import Paged
from rerank.ranking.ragged import Ragged
from rerank.ranking.said import Said
from rerank.ranking.vocabulary import Vocabulary

CONTEST_HEADER = "Descritpion_ID,Top_20_Image_IDs"  # sic
_SHAPE = "a submission's rows have two cells: the query, then its items separated by spaces."
_QUERY = r"(?i)(^|[_ ])(q?id|query|queries|descri[a-z]+)$|^(query|image|doc)id$"
_ITEMS = r"(?i)predict|answer|target|match|expected|labels|[a-z_]ids$|items|images|docs|^top"


def _layout(top: Block, truth: bool = False) -> tuple[Table, int, int] | None:
    """The table, the queries' column and the items', if this can be a submission."""
    mark = next((mark for mark in ",;\t" if mark.encode() in top.head(1).data), None)
    if mark is None or len(fields := top.fields(mark)) == 0:
        return None
    first, body = fields.row(0), fields.without(rows=1)
    digits = [bool(re.search(r"\d", cell)) for cell in fields.column(0)[:3].to_pylist()]
    named = matches(as_names(first), f"{_QUERY}|{_ITEMS}").any() or columns.names_a_table(first)
    several = matches(fields.column(1), r"\S\s+\S")
    named = named or (
        len(body) > 1 and not several[0] and several[1:].all() and first[-1].isalpha()
    )
    if len(first) < 2 or digits[0] or not (named or (len(body) and all(digits[1:]))):
        indexed = int(fields.width == 3 and counts_up(fields.column(0)))
        listed = matches(fields.column(1 + indexed), r"\S\s+\S").any()
        pairs = indexed or (fields.counts <= 2).mean() > 0.5
        return (Table(mark, None, fields), indexed, 1 + indexed) if pairs and listed else None

    used = [i for i, heading in enumerate(first) if heading.lower() not in ("", "usage", "index")]
    if len(used) != 2 or len(body) == 0:
        return None
    a, b = used
    spaced = [bool(matches(body.column(i), r"\S\s+\S").any()) for i in used]
    known = columns.find(first, "query"), columns.find(first, "item")
    lists = [
        bool(re.search(_ITEMS, first[i])) and not re.search(r"Id|_id_", first[i]) for i in used
    ]
    if spaced[0] != spaced[1] and known[0] != used[spaced[1]]:  # the cells show it
        swapped = spaced[0]
    else:
        swapped = known[0] == b or lists == [True, False]
    doubt = not (swapped or any(spaced) or truth)
    if doubt and known[1] == a and re.search(_QUERY, first[b]):
        cause = f"either {first[a]!r} or {first[b]!r} may be the query. {columns.NAME_THEM}"
        raise FileError(top.path, int(fields.lines[0]), cause)
    return Table(mark, first, body), *((b, a) if swapped else (a, b))


def header_of(top: Block) -> str | None:
    """A submission's header as it would be written, if it has one."""
    table, *order = _layout(top.head(64)) or (None,)
    if table is None or table.header is None or "\n" in "".join(table.header):
        return None
    return ",".join(cells(as_names(table.header[column] for column in order)).to_pylist())


def fits(source: Source, truth: bool = False) -> bool:
    """Two columns, with one row for each query."""
    if (layout := _layout(source.top, truth)) is None:
        return False
    table, query, item = layout
    queries, items = table.body.column(query), table.body.column(item)
    several = matches(items, r"\S\s+\S").any()
    if table.header is None:  # a tab follows a mere label, and commas may be decimal
        decimal = matches(source.top.fields().values, r"^-?\d+,\d+$").mean() > 0.5
        return table.separator != "\t" and not decimal and not matches(queries, "\t").any()
    values = any(
        columns.find(table.header, kind) is not None for kind in ("score", "rank", "distance")
    )
    if values or (not several and matches(items, r"\.\d").all() and matches(items, NUMBER).all()):
        return False
    repeats = len(pc.unique(queries)) < len(queries)
    if repeats and (not several or columns.names_a_table(table.header)):
        return False
    return bool(several or matches(as_names(table.header), f"{_QUERY}|{_ITEMS}").any())


def load(source: Source, truth: bool = False) -> tuple[Names, Ragged, Names]:
    """Each row's query, its items, and their names."""
    table, query, item = _layout(source.top, truth) or _plain(source.top)
    queries, words, counts = [], Vocabulary(1 << 19), []
    for block in source.text:
        fields = _checked(block.fields(table.separator), table, query)
        lists = _unbracketed(from_cells(fields.column(item)))
        split, empty = pc.utf8_split_whitespace(lists), matches(lists, "^$")
        lengths = np.diff(to_numpy(split.offsets))
        source.keep(fields.lines, 12 * len(split.values) + 64 * len(fields))
        queries.append(from_cells(fields.column(query)))
        words.add(split.values.filter(to_arrow(np.repeat(~empty, lengths))))
        counts.append(lengths - empty)
    names, items = words.finish()
    return (
        pa.concat_arrays(queries),
        Ragged(items, np.concatenate(counts)),
        respelled(names, formulas=False),
    )


def _unbracketed(lists: Names) -> Names:
    """pandas writes a cell that holds a list as ['a', 'b'], and one with an array as [1 2]."""
    if len(lists) == 0 or not matches(lists, r"^\[.*\]$").all():
        return lists
    if matches(lists, r"\.\.\.|np\.").any():
        raise RerankError("its cells hold printed arrays. Join each list's items by spaces.")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(lists, r"""^\[|\]$|['",]""", " "))


def _plain(top: Block) -> tuple[Table, int, int]:
    mark = next((mark for mark in ",;\t" if mark.encode() in top.data), ",")
    if len(fields := top.fields(mark)) < 2 and matches(fields.values[:1], _QUERY).all():
        raise RerankError("it has a header and no rows.")
    return Table(mark, None, fields), 0, 1


def _checked(fields: Fields, table: Table, query: int) -> Fields:
    fields = fields.without(rows=int((fields.lines < table.body.lines[0]).sum()))
    if (broken := matches(fields.values, "\n")).any():
        raise fields.error(broken.argmax(), "a quoted cell runs past its line. Close the quote.")
    queries = fields.column(query)
    if fields.lines[:1] == table.body.lines[0] and (late := matches(queries[:4], _QUERY)).any():
        cause = "a header must be the first row. Remove those above it."
        raise fields.error(fields.starts[late.argmax()], cause)
    width = len(table.header) if table.header else query + 2
    if (odd := (fields.counts > width) | matches(queries, "^$")).any():
        cause = f"{_SHAPE} Remove any other column, title or total."
        raise fields.error(fields.starts[odd.argmax()], cause)
    return fields


def read(source: Source) -> list[Said]:
    header = header_of(source.top)
    queries, lists, names = load(source)
    rows = np.repeat(np.arange(len(lists)), lists.lengths)
    again = _repeats(rows * len(names) + lists.items)
    places: dict[str, list[int]] = {}
    if again.any():
        ranks = np.flatnonzero(again) - lists.starts[rows[again]]
        for query, rank in zip(take(queries, rows[again]).to_pylist(), ranks.tolist(), strict=True):
            places.setdefault(query, []).append(rank)
        lists = Ragged(lists.items[~again], np.bincount(rows[~again], minlength=len(lists)))
        text = f"items are repeated in {len(places):,} of its lists. When it is scored, a repeat "
        text += "keeps its place and earns nothing, as on Kaggle; otherwise it is left out."
        source.facts.append(Fact("order", text, stated=True, told=True))
    origin = replace(source.origin("submission", header), repeats=places or None)
    return [Said(rows=lists, words=names, labels=queries, origin=origin)]


def _repeats(values: Items) -> Array:
    again = np.ones(len(values), bool)
    again[np.unique(values, return_index=True)[1]] = False
    return again


def write(lists: Paged) -> Iterator[Array]:
    outline = lists.outline
    check_words(outline.item_names, "submission")
    check_names(outline.query_names, NO_LINE, "cannot be written to a submission.")
    top = lists.rows(slice(0, min(4, len(lists))))
    check_names(top.query_names, _QUERY, "would read as a second header. Rename that query.")

    def lines(piece: Ranking) -> Array:
        items = join_rows(
            take(piece.item_names, piece.items[piece.items != PADDING]), piece.lengths
        )
        return as_lines(cells(piece.query_names), ",", cells(items))

    header = outline.origin.header or CONTEST_HEADER
    told = matches(as_names(header.split(",")[:1]), _QUERY).all()  # or it might pass for a query
    yield as_lines(as_names([header if told else CONTEST_HEADER]))
    yield from lists.map(lines)
