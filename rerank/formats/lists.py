"""Lists files: one name a line. The line's number, from 0, is the item's."""

from rerank.errors import rows_as_lines
from rerank.formats.streams import PathLike, label, reading, writing
from rerank.formats.text import NO_LINE, Text, as_lines, check_names, check_not_comment, unquoted
from rerank.kernels.types import Ints
from rerank.ranking.names import Names, NamesLike, distinct, encode, matches, name_of, split_last


def read_lines(path: PathLike) -> tuple[Names, Ints]:
    """A file's lines that are not blank, and their numbers."""
    with reading(path) as stream:
        lines, numbers = Text(label(path), stream).whole().lines()
    return unquoted(lines), numbers


def read_lists(path: PathLike) -> Names:
    """The names in a lists file. A classes file serves too, and gives its own order."""
    lines, numbers = read_lines(path)
    if matches(lines, ":").all():
        names, classes = split_last(lines, ":")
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
    with writing(path) as stream:
        stream.write(as_lines(lines).data)
