"""Contest submissions: a CSV with a header, then `query,item item item` in any order."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import FileError
from rerank.formats.options import Format, Options
from rerank.formats.text import (
    NO_LINE,
    Block,
    LineNumbers,
    Text,
    as_lines,
    check_names,
    check_words,
    join_rows,
)
from rerank.kernels.blocks import stream_blocks
from rerank.kernels.rows import first_repeat
from rerank.kernels.types import PADDING, Array, Ints
from rerank.ranking import Origin, Ranking, interop
from rerank.ranking.names import Names, as_names, distinct, matches, take, text, to_arrow, to_numpy
from rerank.ranking.vocabulary import Vocabulary

CONTEST_HEADER = "Descritpion_ID,Top_20_Image_IDs"  # sic
_SHAPE = "a submission's rows have two cells: the query, then its items separated by spaces."

# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe.
_FORMULA = r"'*(?:[=@]|[-+].*[^\d. ])"
_HEADING = re.compile(r"(?i)(^|[_ ])(q?ids?|query|queries|descri[a-z]+)$|^(query|image|doc)id$")


def _delimiter(head: Block) -> str:
    first = head.data[: head.data.index(b"\n")]
    return next((mark for mark in ",;\t" if mark.encode() in first), ",")


def _rows(block: Block, delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their line numbers and without trailing empty cells."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        io.StringIO(block.data.decode()), delimiter=delimiter, skipinitialspace=True
    )
    rows = [(block.first_line + reader.line_num - 1, [c.strip() for c in row]) for row in reader]
    return [(line, row[:2] + [cell for cell in row[2:] if cell]) for line, row in rows if any(row)]


def _has_header(rows: list[list[str]]) -> bool:
    numbered = [bool(re.search(r"\d", row[0])) for row in rows[:3]]
    by_contrast = len(rows) > 1 and all(numbered[1:])
    return not numbered[0] and (by_contrast or bool(_HEADING.search(rows[0][0])))


def header_of(head: Block) -> str | None:
    """A submission's header as it would be written, if it has one."""
    rows = [row for _, row in _rows(head.head(64), _delimiter(head))]
    sound = rows and len(rows[0]) == 2 and rows[0][0] and "\n" not in "".join(rows[0])
    return ",".join(_cells(as_names(rows[0])).to_pylist()) if sound and _has_header(rows) else None


def looks_like(head: Block) -> bool:
    rows = [row for _, row in _rows(head, _delimiter(head))]
    if any(len(row) > 1 and _HEADING.search(row[0]) for row in rows[:1]):
        return True
    if not re.match(rb"[^\n]*[,;]", head.data):  # without a header, a tab follows a mere label
        return False
    pairs = [row for row in rows if len(row) == 2]
    return 2 * len(pairs) > len(rows) and any(len(row[1].split()) > 1 for row in pairs[1:] or pairs)


def _check_shape(path: str, rows: list[tuple[int, list[str]]]) -> None:
    for line, row in rows:
        if breaks := "".join(row).count("\n"):
            raise FileError(
                path, line - breaks, "a quoted cell runs past its line. Close the quote."
            )
        if len(row) != 2 or not row[0]:
            raise FileError(path, line, f"{_SHAPE} Remove any other column, title or total.")


def _check_top(path: str, rows: list[tuple[int, list[str]]]) -> None:
    for line, row in rows[1:5]:
        if _HEADING.search(row[0]):
            raise FileError(path, line, "a header must be the first row. Remove those above it.")
    if rows and re.search(r"(?i)_ids,.*_id$", ",".join(rows[0][1])):
        raise FileError(path, rows[0][0], f"{_SHAPE} Swap the two columns.")


def _columns(rows: list[tuple[int, list[str]]]) -> tuple[Names, Names, Ints]:
    """The rows' queries, their items end to end, and how many each has."""
    queries, cells = (
        pc.replace_substring_regex(as_names(row[i] for _, row in rows), f"^'({_FORMULA})", r"\1")
        for i in range(2)
    )
    split, empty = pc.utf8_split_whitespace(cells), matches(cells, "^$")
    counts = np.diff(to_numpy(split.offsets))
    return queries, split.values.filter(to_arrow(np.repeat(~empty, counts))), counts - empty


def read(source: Text, options: Options) -> Ranking:
    delimiter, header = _delimiter(source.head), None
    queries, words, counts, lines = [], Vocabulary(1 << 19), [], LineNumbers(source.path)
    for block in source:
        rows = _rows(block, delimiter)
        _check_shape(source.path, rows)
        if rows and block is source.head:
            _check_top(source.path, rows)
            header = header_of(block)
            del rows[: header is not None]
        if rows:
            asked, found, lengths = _columns(rows)
            source.keep(12 * len(found) + 64 * len(rows))
            queries.append(asked)
            words.add(found)
            counts.append(lengths)
            lines.add(np.array([line for line, _ in rows]))
    if not queries:
        raise FileError(source.path, None, "it has a header and no rows.")

    names, numbers = words.finish()
    with lines.blamed():
        items = interop.as_rows(numbers, np.concatenate(counts))
        if first_repeat(items):  # reported here, while rows are still in the file's order
            Ranking(items, item_names=names)
        arguments = interop.from_named_rows(
            items,
            names,
            queries=distinct(pa.concat_arrays(queries)),
            lists=options.lists,
            collection=options.collection,
        )
        return Ranking(**arguments, origin=Origin(source.path, "submission", header), copy=False)


def as_text_cell(value: str) -> str:
    return f"'{value}" if re.match(_FORMULA, value) else value


def _cells(values: Names) -> Names:
    """The values as CSV cells that stay text in a spreadsheet."""
    values = pc.replace_substring_regex(values, f"^({_FORMULA})", r"'\1")
    doubled = pc.replace_substring(values, '"', '""')
    quoted = pc.binary_join_element_wise(text('"'), doubled, text('"'), text(""))
    return pc.if_else(pc.match_substring_regex(values, '[",]'), quoted, values)


def write(ranking: Ranking, format: Format) -> Iterator[Array]:
    check_words(ranking.item_names, format)
    check_names(ranking.query_names, NO_LINE, "cannot be written to a submission.")
    first = take(ranking.query_names, np.arange(min(4, len(ranking))))
    check_names(first, _HEADING.pattern, "would read as a second header. Rename that query.")

    def lines(block: slice) -> Array:
        items = ranking.items[block]
        lists = join_rows(take(ranking.item_names, items[items != PADDING]), ranking.lengths[block])
        queries = take(ranking.query_names, np.arange(block.start, block.stop))
        return as_lines(_cells(queries), ",", _cells(lists))

    header = as_lines(as_names([ranking.origin.header or CONTEST_HEADER]))
    top = header.tobytes() + lines(slice(0, min(2, len(ranking)))).tobytes()
    told = header_of(Block("", 1, top))  # above these queries it might pass for one of them
    yield header if told else as_lines(as_names([CONTEST_HEADER]))
    yield from stream_blocks(lines, ranking.items.shape)
