"""Lists files: one name a line. The line's number, from 0, is the item's."""

import re

from rerank.errors import rows_as_lines
from rerank.formats.spelling import NO_LINE, as_lines, check_names, check_not_comment
from rerank.formats.streams import PathLike, label, reading, writing
from rerank.formats.table import table_of
from rerank.formats.text import Text, unquoted
from rerank.kernels.types import Ints
from rerank.ranking import columns
from rerank.ranking.names import Names, NamesLike, distinct, encode, matches, name_of, split_last


def read_lines(path: PathLike) -> tuple[Names, Ints]:
    """A file's lines that are not blank, and their numbers."""
    with reading(path) as stream:
        lines, numbers = Text(label(path), stream).whole().lines()
    return unquoted(lines), numbers


def name_column(header: list[str]) -> int | None:
    found = (columns.find(header, kind) for kind in ("name", "item", "query"))
    return next((column for column in found if column is not None), None)


def names_in(text: Text) -> tuple[Names, Ints]:
    """The names and their lines: a column under a header, or else whole lines."""
    first = text.head.head(1).data.decode().strip()
    cells = [cell.strip(' "') for cell in re.split("[\t;,]", first)]
    if len(cells) > 1 and (first == ",0" or name_column(cells) is not None):
        table = table_of(text, "", header=True)
        fields = table.split(text.whole())
        return fields.column(name_column(table.header or []) or int(first == ",0")), fields.lines
    lines, numbers = text.whole().lines()
    unnamed = first == "0" and not matches(lines[1:], r"^\d+$").any()  # pandas' default header
    headed = len(lines) > 1 and (unnamed or _is_heading(cells[0], lines))
    return unquoted(lines[int(headed) :]), numbers[int(headed) :]


def _is_heading(word: str, lines: Names) -> bool:
    """Among plain words, `image` may be one more. Above file names or ids, it is not."""
    if word.lower() in ("item", "name", "filename", "id"):
        return True
    known = name_column([word]) == 0 or re.fullmatch(r"(?i)x|[a-z_ ]*(path|name|file|id)s?", word)
    return bool(known and matches(lines[1:], r"[\d./]").all())


def read_lists(path: PathLike) -> Names:
    """The names in a lists file. A classes file serves too, and gives its own order."""
    with reading(path) as stream, rows_as_lines(label(path), None):
        lines, numbers = names_in(Text(label(path), stream))
    for mark in (mark for mark in "\t,;:" if matches(lines, mark).all()):
        names, classes = split_last(lines, mark)
        if len(encode(classes)[0]) < len(encode(names)[0]) == len(lines):
            return names
    with rows_as_lines(label(path), numbers):
        return distinct(lines)


def check_lines(names: Names) -> None:
    check_names(names, rf'{NO_LINE}|^".*"$', "cannot be written as a line of its own.")
    check_not_comment(name_of(names, 0))


def write_lists(names: NamesLike, path: PathLike) -> None:
    """Write a lists file, for example of a Ranking's `item_names`."""
    lines = distinct(names)
    check_lines(lines)
    with writing(path, text=True) as stream:
        stream.write(as_lines(lines).data)
