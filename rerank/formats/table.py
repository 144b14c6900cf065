"""Long tables as text: a row for each query and item, under a header or in an evident order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import RerankError
from rerank.formats import headless
from rerank.formats.grid import PLACE, all_listed, counts_up
from rerank.formats.source import Source
from rerank.formats.spelling import NO_LINE, as_lines, cells, check_names, check_words, from_cells
from rerank.formats.text import MARKS, MISSING, Block, Fields, Text
from rerank.kernels.blocks import map_ordered
from rerank.kernels.types import PADDING, Array, Ints
from rerank.ranking import Ranking, columns
from rerank.ranking.columns import NAME_THEM, Role
from rerank.ranking.names import NUMBER, STRING, Names, as_names, matches, take, to_arrow, to_numpy
from rerank.ranking.origin import Fact
from rerank.ranking.paged import Paged
from rerank.ranking.records import IDS, RECORD_BYTES, Records
from rerank.ranking.said import Said

SAMPLE_LINES = 2000
_COMMENT = rb"#(?=[\s#])"  # an id may start with #


@dataclass(frozen=True)
class Table:
    """The start of a table.

    Attributes:
        separator: What stands between its cells.
        header: Its headings, or None.
        body: Its first rows below those.
    """

    separator: str
    header: list[str] | None
    body: Fields

    @property
    def numeric(self) -> list[bool]:
        """Whether each column below the header holds numbers."""
        cells = (self.body.column(i) for i in range(len(self.header or ())))
        filled = (one.filter(to_arrow(~matches(one, MISSING))) for one in cells)
        return [2 * matches(one, f"{NUMBER}|^(true|false)$").sum() > len(one) for one in filled]

    def blocks(self, text: Text) -> Iterator[Block]:
        return iter(text) if self.separator == " " else text.csv_blocks()

    def split(self, block: Block) -> Fields:
        """A block's rows, without the header."""
        fields = block.uncommented(_COMMENT).fields(self.separator)
        fields = fields.without(rows=int((fields.lines < self.body.lines[0]).sum()))
        width = len(self.header) if self.header else int(self.body.counts[0])
        if (odd := fields.counts > width if self.header else fields.counts != width).any():
            cause = f"expected {width} fields here, as above. Quote any that holds the separator."
            raise fields.error(fields.starts[odd.argmax()], cause)
        return fields


def table_of(text: Text, kinds: str, header: bool | None = None) -> Table:
    """The table. Its first line is a header if it has headings of some `kinds`, or no number."""
    sample = text.head.head(SAMPLE_LINES if len(text.head.head(1).data) < 500 else 64)
    sample = sample.uncommented(_COMMENT)
    first = sample.head(1)
    marks = [mark for mark in MARKS if mark.encode() in first.data]
    separator = max(marks, key=lambda mark: int(first.fields(mark).counts.sum()), default=" ")
    if separator == "\t" and not sample.fields("\t").width and sample.fields().width:
        separator = " "
    fields = sample.fields(separator)
    if len(fields) == 0:
        raise RerankError("it is empty.")

    def known(cells: list[str]) -> int:
        found = {columns.find(cells, kind) for kind in kinds.split()}
        return len(found - {None}) if not matches(as_names(cells), r"^\d*\.\d").any() else 0

    above = Block("", 1, f"{text.comment}\n".encode()).fields(separator).values.to_pylist()
    if header is None and len(above) == fields.counts[0] and known(above) > (separator == " "):
        return Table(separator, above, fields)  # as np.savetxt writes a header
    top, body = fields.row(0), fields.without(rows=1)
    if header is None and separator != " " and len(top) > 1 and counts_up(as_names(top)):
        whole = matches(body.values, r"^-?\d+$")  # pandas' default header names no column
        if not whole.all():
            return Table(separator, None, body)
    if header is None:
        numbers = matches(as_names(top), NUMBER)
        columns_below = (matches(body.column(i), NUMBER) for i in range(min(len(top), 64)))
        contrast = len(body) > 0 and any(below.all() for below in columns_below)
        repeated = set(top) & set(body.values[:5000].to_pylist()) - {""}
        header = not numbers.any() and (
            contrast or (known(top) > (len(body) == 0) and not repeated)
        )
        header |= top[0] == "" and body.column(0)[:1].to_pylist() not in (
            [],
            [""],
        )  # pandas' corner
    if header and len(body) == 0:
        raise RerankError("it has a header and no rows.")
    if header and body.width == len(top) + 1:  # R leaves out the heading of its row names
        top = ["", *top]
    return Table(separator, top, body) if header else Table(separator, None, fields)


@lru_cache(maxsize=1)
def start_of(source: Source) -> Table:
    return table_of(source.text, "query item name", source.options.header)


def fits(source: Source) -> bool:
    """Whether a header names the items' column, or the rows are evidently records."""
    table = start_of(source)
    if table.header is None:
        listed = all_listed(table.body.values, source.options)
        return (
            source.options.row_labels is None and not listed and headless.may_be_records(table.body)
        )
    if len(table.header) < 2 or (table.separator == " " and len(table.header) != table.body.width):
        return False
    if matches(as_names(table.header[1:]), PLACE).all():  # rank1, rank2: a list on each row
        return False
    values = [columns.find(table.header, kind) for kind in ("rank", "score", "distance", "grade")]
    if columns.find(table.header, "item") is not None:
        return columns.names_a_table(table.header) or any(table.numeric)
    return (
        any(found is not None for found in values)
        or headless.are_ballots(table.body)
        or headless.may_be_records(table.body)
    )


def load(source: Source, table: Table, roles: list[Role], *, truth: bool) -> Records:
    header = table.header or [f"column {number + 1}" for number in range(len(roles))]
    records = Records(header, roles, truth=truth)
    records.respell = respelled

    def parse(block: Block) -> tuple[list[Any], Ints]:
        fields, batch = table.split(block), []
        for column in records.used:
            if roles[column] not in IDS:
                batch.append(fields.floats(f"The column is {header[column]!r}.", column, gaps=True))
                continue
            batch.append(ids := fields.column(column))
            if (odd := (to_numpy(pc.binary_length(ids)) == 0) | _has_break(ids, block)).any():
                cause = f"{header[column]!r} is empty here, or its quote is not closed. Correct it."
                raise fields.error(fields.starts[odd.argmax()], cause)
        return batch, fields.lines

    for batch, lines in map_ordered(parse, table.blocks(source.text)):
        source.keep(lines, RECORD_BYTES * len(lines))
        records.add(batch)
    return records


def _has_break(ids: Names, block: Block) -> Any:
    return b'"' in block.data and matches(ids, "\n")


def respelled(ids: Names, *, formulas: bool = True) -> Names:
    """A column of whole ids that pandas or NumPy saved as floats is whole again."""
    if matches(ids, r"^\d+\.0$|^\d\.\d+[eE]\+\d\d$").all() and len(ids):
        digits = pc.utf8_length(pc.replace_substring_regex(ids, r"\.|[eE].*", ""))
        values = to_numpy(ids.cast(pa.float64()))
        if (values >= 10.0 ** to_numpy(digits)).any():
            raise RerankError("its ids were saved as rounded floats. Save them as text.")
        if (values == values.round()).all() and len(np.unique(values)) == len(values):
            return as_names(values)
    return from_cells(ids) if formulas else ids


def read(source: Source) -> list[Said]:
    table, given = start_of(source), source.options.columns
    stated = table.header is not None or given is not None
    if table.header is not None:
        roles = columns.roles_of(table.header, table.numeric, given, truth=False)
        if "item" not in roles and given is None and headless.are_ballots(table.body):
            roles[0] = "item"
    elif given is not None:
        roles = columns.roles_of([""] * int(table.body.counts[0]), [], given, truth=False)
    elif source.options.format == "msmarco":
        roles, stated = ["query", "item", "rank"], True
    elif (found := headless.roles_of(table.body)) is not None:
        roles = found
    else:
        raise RerankError(
            f"it seems to be a table, but has no header to say what its columns are. {NAME_THEM} "
            'For judgments, use `read_qrels`. If each line is a list, give `format="named"` or '
            '`format="numeric"`.'
        )
    headings = [f"{heading or '(unnamed)'}: " for heading in table.header or ()] or [""] * len(
        roles
    )
    listed = ", ".join(map(str.__add__, headings, roles))
    source.facts.append(Fact("columns", f"{listed}.", stated))
    msmarco = table.header is None and roles == ["query", "item", "rank"]
    origin = source.origin("msmarco" if msmarco else "table")
    return load(source, table, roles, truth=False).inputs(origin)


def write(lists: Paged, mark: str) -> Iterator[Array]:
    outline = lists.outline
    for names in (outline.query_names, outline.item_names):
        check_names(names, NO_LINE, "cannot be written to a table.")
    check_names(outline.query_names, r"^#([\s#]|$)", "would start a comment. Use JSON.")
    items = None if outline.item_names is None else cells(outline.item_names)
    scored, distances = lists.fetch(slice(0, 1))[1] is not None, outline.score_kind == "distance"

    def lines(piece: Ranking) -> Array:
        rows, ranks = np.nonzero(piece.items != PADDING)
        found = [take(cells(piece.query_names), rows), mark, take(items, piece.items[rows, ranks])]
        found += [mark, take(None, ranks + 1)]
        if piece.scores is not None:
            values = 0 - piece.scores[rows, ranks] if distances else piece.scores[rows, ranks]
            found += [mark, to_arrow(values).cast(STRING)]
        return as_lines(*found)

    header = ["query", "item", "rank", *["distance" if distances else "score"] * scored]
    yield as_lines(as_names([mark.join(header)]))
    yield from lists.map(lines)


def write_msmarco(lists: Paged) -> Iterator[Array]:
    for names in (lists.outline.query_names, lists.outline.item_names):
        check_words(names, "msmarco")
        check_names(names, '^["#]', "cannot be written to the msmarco format.")

    def lines(piece: Ranking) -> Array:
        rows, ranks = np.nonzero(piece.items != PADDING)
        items = take(piece.item_names, piece.items[rows, ranks])
        return as_lines(take(piece.query_names, rows), "\t", items, "\t", take(None, ranks + 1))

    return lists.map(lines)
