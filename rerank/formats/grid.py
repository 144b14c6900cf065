"""Text with a row for each query: its separator, its header, its row labels, and what it holds."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from rerank.errors import FileError
from rerank.formats.source import Source
from rerank.formats.text import MARKS, Block, Fields
from rerank.kernels.types import Array, Floats
from rerank.ranking import columns, direction
from rerank.ranking.names import NUMBER, WHOLE, Names, as_names, matches, positions
from rerank.ranking.options import Options

_FLOAT = r"(?i)^[-+]?(\d*\.\d*(e[-+]?\d+)?|\d+e[-+]?\d+|inf|nan)$"
PLACE = r"(?i)^(rank|top|nn|neighbou?r|item|doc|result|pred|hit|rec|pos|col|[kvx])[a-z]*[ _.@]?\d+$"
_NUMBERED = "this row may number the columns, or be a list. Give `header=True` or `header=False`."


@dataclass(frozen=True)
class Grid:
    """How the rows are laid out.

    Attributes:
        separator: What stands between fields.
        header: The headings above the values, if the first line has those.
        labelled: Whether each row starts with its label.
        first_line: The line on which the values start.
    """

    separator: str
    header: list[str] | None
    labelled: bool
    first_line: int

    def split(self, block: Block) -> tuple[Names | None, Fields]:
        """A block's row labels, and its other fields."""
        fields = block.fields(self.separator)
        fields = fields.without(rows=int((fields.lines[:1] < self.first_line).sum())).filled()
        if not self.labelled:
            return None, fields
        return pc.utf8_rtrim(fields.column(0), ":"), fields.without(columns=1)


@lru_cache(maxsize=1)  # each format's test asks, and then a reader
def grid_of(source: Source) -> Grid:
    options = source.options
    separator = separator_of(source.top, options)
    fields = source.top.fields(separator)
    if len(fields) == 0:
        raise FileError(source.path, None, "it is empty.")
    header = _has_header(fields, separator, options) if options.header is None else options.header
    if len(body := fields.without(rows=int(header))) == 0:
        raise FileError(source.path, None, "it has a header and no rows.")
    headings = fields.row(0)
    labelled = options.row_labels
    if labelled is None and header and headings[0] == "" and not any(body.column(0).to_pylist()):
        headings = headings[1:]  # an empty column
    if labelled is None and header and _heads_labels(headings, body.filled()):
        labelled = True
    elif labelled is None:
        labelled = _has_labels(source.top, body.filled(), separator, options)
    if labelled and len(headings) >= body.counts.max():
        headings = headings[1:]
    return Grid(separator, headings if header else None, labelled, int(body.lines[0]))


def all_listed(values: Names, options: Options) -> bool:
    return options.lists is not None and bool((positions(values, options.lists) >= 0).all())


def separator_of(top: Block, options: Options) -> str:
    """A mark separates cells if spaces alone never do, or only in names beside numbers."""
    words, marks = top.fields(), [mark for mark in MARKS[:3] if mark.encode() in top.data]
    if not marks or all_listed(words.values, options):
        return " "
    for mark in marks:  # a lists file shows where names hold spaces
        if all_listed(top.fields(mark).values, options):
            return mark
    lines, numbers = top.lines()
    mark = max(marks, key=lambda mark: 2 * matches(lines, mark).sum() > len(lines))
    cells = top.fields(mark)
    inner = cells.without(rows=len(cells) > 1, columns=1)
    decimal = matches((words if mark == "," else cells).values, r"^-?\d+,\d+([eE][-+]?\d+)?$")
    if decimal.any() and options.format != "named" and (mark != "," or words.counts.min() > 1):
        cause = "{} has a comma inside a number. Use decimal points, and one separator."
        raise (words if mark == "," else cells).error(decimal.argmax(), cause)
    if (
        options.format is None
        and mark == "\t"
        and matches(cells.values, r"\S[,;]\S").sum() > len(lines) / 2
    ):
        cause = "it has both tabs and commas or semicolons between words. Use one separator."
        raise FileError(top.path, int(numbers[0]), cause)
    if mark == "\t" and len({line.count("\t") for line in lines.to_pylist()}) > 1:
        mark = " " if b"\t\t" in top.data else mark  # tabs that only line the text up
    spaced = matches(cells.values, r"\S[\s\pZ]+\S")
    if mark == " " or not spaced.any() or (len(inner.values) and inner.numeric.all()):
        return mark
    if options.format is None and 2 * words.numeric.sum() <= len(words.values):
        mixed = matches(lines, r"\t\s*\S.*\t" if mark == "\t" else mark)
        if mixed.mean() > (mark != "\t") / 2:
            cause = (
                f"it has both {'tabs' if mark == chr(9) else repr(mark)} and spaces between words. "
                'If names hold spaces, give all of them as `lists=`; if not, `format="named"`.'
            )
            raise FileError(top.path, int(numbers[mixed.argmax()]), cause)
    return " "


def counts_up(values: Names, start: int | None = 0) -> bool:
    """Whether these are the numbers from `start` on, or from any number."""
    if len(values) == 0 or not matches(values, WHOLE).all():
        return False
    first = int(values[0].as_py()) if start is None else start
    return bool(values.equals(as_names(first + np.arange(len(values)))))


def _shapes(values: Names) -> set[str]:
    """The values with their numbers blanked out, so that q1 and q20 are of one shape."""
    plain = pc.replace_substring_regex(values, NUMBER, "0")
    return set(pc.unique(pc.replace_substring_regex(plain, r"\d+", "0")).to_pylist())


def _has_header(fields: Fields, separator: str, options: Options) -> bool:
    first, body = fields.row(0), fields.without(rows=1)
    top, width = as_names(first), int(body.counts.max(initial=0))
    if len(body) == 0 or len(first) < width - 1 or all_listed(top, options):
        return False
    if first[0] == "" and body.row(0)[0] != "":  # pandas leaves the corner empty
        return True
    asks = _heads_ids(first[0])
    places = len(first) > 1 and matches(top[1:], f"{PLACE}|{WHOLE}").all()
    if asks and (places or (separator != " " and len(first[0]) > 1)):
        return bool(positions(top[: 1 if places else None], body.values).max() < 0)
    values, even = body.without(columns=1), len(first) in (body.width, body.width - 1)
    if len(values.values) and values.numeric.all() and even:
        if not matches(top[len(first) > 1 :], NUMBER).any():
            return len(first) == width or separator != " " or not body.numeric.all()
        whole = matches(top[1:], WHOLE).all() and len(first) > 2 - (separator != " ")
        if whole and matches(values.values, _FLOAT).all():  # ids above a matrix
            return True
    if separator != " " and matches(top, PLACE).all() and not _shapes(top) & _shapes(body.values):
        return True
    if separator != " " and len(first) == body.width > 1 and _stands_apart(top, body):
        cause = "this row may be a header, or a list. Give `header=True` or `header=False`."
        raise FileError(fields.path, int(fields.lines[0]), cause)
    if len(first) < 2 or len(first) > width or not counts_up(top):
        return False
    return _counting_row_is_header(fields, body, separator, options)


def _heads_ids(heading: str) -> bool:
    known = any(columns.find([heading], kind) == 0 for kind in ("query", "system"))
    return known or bool(re.search(r"(?i:^id|[_ ]id|^timestamp|^name)$|[a-z]I[dD]$", heading))


def _stands_apart(top: Names, body: Fields) -> bool:
    """Whether a row of words shares none with rows that share many."""
    shared = 2 * len(pc.unique(body.values)) < len(body.values)
    return bool(shared and not matches(top, NUMBER).any() and positions(top, body.values).max() < 0)


def _counting_row_is_header(fields: Fields, body: Fields, separator: str, options: Options) -> bool:
    """0, 1, 2, ... is pandas' default header, and also a list."""
    width = int(fields.counts[0])
    if body.numeric.mean() <= 0.5 or (width < body.width):
        return body.numeric.mean() <= 0.5 or body.width == width + 1 == fields.counts.max() > 3
    if counts_up(fields.column(0)):
        return False
    if len(body) > 2 and counts_up(body.column(0)):
        if separator != " ":
            return True
        if len(body) > 4:
            raise FileError(fields.path, int(fields.lines[0]), _NUMBERED)
    if body.width == width and body.numeric.all():
        if direction.by_diagonal(rectangle(fields)):
            return False
        if len(body) > (2 if separator != " " else 5) and direction.by_diagonal(rectangle(body)):
            return True
    choices = max(width, len(pc.unique(body.values)))
    unlikely = np.log10(choices - np.arange(width)).sum() > 5 and fields.row(1) != fields.row(0)
    if separator != " " or (unlikely and options.format is None and options.layout is None):
        raise FileError(fields.path, int(fields.lines[0]), _NUMBERED)
    return False


def _heads_labels(headings: list[str], body: Fields) -> bool:
    """Whether a header shows that the first column has labels. R leaves their heading out."""
    named = headings[0] == "" or _heads_ids(headings[0])
    return named or len(headings) == body.width - 1 or headings[0].startswith("Unnamed")


def _has_labels(top: Block, body: Fields, separator: str, options: Options) -> bool:
    firsts, rest = body.column(0), body.without(columns=1)
    if len(rest.values) == 0 or all_listed(body.values, options):
        return False
    numeric, distinct = matches(firsts, NUMBER), len(pc.unique(firsts)) == len(firsts)
    if matches(firsts, ".:$").all() and not matches(rest.values, ":$").any():
        return True
    if options.format == "named" and separator == " ":
        return False
    if not numeric.any() and rest.numeric.mean() > 0.5:  # junk is reported later, by its name
        return options.format != "named"
    if len(body) < 2 or not distinct:
        return False
    if numeric.all() and not rest.numeric.any():
        return True
    if matches(firsts, WHOLE).all() and len(body) > 2 and matches(rest.values, _FLOAT).all():
        return not (separator != " " and counts_up(firsts) and _is_padded_list(rest))
    indexed = counts_up(firsts) and rest.numeric.all()
    if indexed and (counts_up(rest.column(0)) or _is_matrix(rest) > _is_matrix(body)):
        return True
    shapes = _shapes(firsts)
    apart = len(shapes) == 1 and not numeric.any() and not shapes & _shapes(rest.values)
    asks = matches(firsts, r"(?i)^(q|query|topic|u|user)[-_]?\d+$").all()
    if apart and (asks or matches(top.lines()[0], r"^\S+\t\S+( \S+)*$").all()):
        return True
    if apart or _may_count_rows(firsts, rest, options):
        cause = (
            "its first column may label the rows, or hold each list's best item. "
            "Give `row_labels=True` or `row_labels=False`."
        )
        raise FileError(body.path, None, cause)
    return False


def _may_count_rows(firsts: Names, rest: Fields, options: Options) -> bool:
    """Numbers that count up, but not as a collection's do, may be the queries' ids."""
    if not counts_up(firsts, None) or len(firsts) < 3 or options.layout is not None:
        return False
    start = int(firsts[0].as_py())
    apart = (positions(rest.values, firsts) < 0).all()
    return bool(start > 1 and apart and options.format is None)


def _is_padded_list(rest: Fields) -> bool:
    """pandas spells whole numbers as floats in every column that has a gap."""
    return bool(matches(rest.values, r"\.0$").all() and not rest.width)


def _is_matrix(fields: Fields) -> bool:
    square = 2 < len(fields) <= fields.width and fields.numeric.all()
    return bool(square and direction.by_diagonal(rectangle(fields)))


def rectangle(fields: Fields, width: int | None = None) -> Floats:
    """The fields as rows of numbers, all of one length."""
    values = fields.floats("A matrix holds only numbers: correct it, or remove the title.")
    width = int(fields.counts[0]) if width is None else width
    if (uneven := fields.counts != width).any():
        raise FileError(
            fields.path,
            int(fields.lines[uneven.argmax()]),
            f"this row has {fields.counts[uneven.argmax()]} values but the first has {width}. "
            "Fill in the missing values, or remove the title.",
        )
    return values.reshape(len(fields), width)


@lru_cache(maxsize=1)
def kinds_of(source: Source) -> set[str]:
    """What the rows may be: "lists", a "matrix", one "list" with an item on each line."""
    grid, options = grid_of(source), source.options
    labels, fields = grid.split(source.top)
    numeric, placed = fields.numeric, options.layout or options.query_lists is not None
    series = grid.header == ["0"] and labels is not None and counts_up(labels)
    column = fields.width == 1 and (series or not grid.labelled) and not placed
    if column and 1 < len(fields) == len(pc.unique(fields.values)):
        return {"list", "lists"} if numeric.all() else {"list"}
    if numeric.mean() <= 0.5:
        return {"lists"} if placed or not _is_prose(fields, grid, options) else {"list", "lists"}
    if all_listed(fields.values, options) and matches(fields.values, _FLOAT).any():
        return {"lists"}
    floats = matches(fields.values, _FLOAT)
    if not (fields.width and numeric.all()):  # the reader names what is wrong
        fractions = floats & ~matches(fields.values, r"\.0*(e\+\d+)?$|e\+")
        return {"matrix"} if fractions.any() and not counts_up(fields.column(0)) else {"lists"}
    values = rectangle(fields)
    if grid.header and not matches(as_names(grid.header), f"{PLACE}|{WHOLE}").all():
        return {"matrix"}
    if not (np.isfinite(values) & (values == values.round())).all():
        return {"lists"} if counts_up(fields.column(0)) and floats.sum() == 1 else {"matrix"}
    kinds = kinds_of_whole_rows(values)
    # NumPy saves any numbers as 3.0e+00. Others write 3.0 only for floats.
    if matches(fields.values, r"\.\d*$").all() and direction.by_diagonal(values):
        return {"matrix"}
    return kinds


def kinds_of_whole_rows(values: Array) -> set[str]:
    """Whole numbers are ranked lists, unless they have the diagonal of a matrix, or repeat."""
    ordered = np.sort(values)
    repeats = ((np.diff(ordered, axis=1) == 0) & (ordered[:, 1:] != -1)).any(axis=1)
    counting = np.array_equal(values[:, 0], np.arange(len(values)))
    if len(values) > 1 and repeats.mean() > 0.5 and not counting:
        return {"matrix"}
    corner, diagonal = values[: values.shape[1], : len(values)], values.diagonal()
    symmetric = len(corner) > 2 and np.array_equal(corner, corner.T)
    level = (diagonal == diagonal[0]).all()
    if (
        not 2 + (diagonal[0] != 0) <= len(values) <= values.shape[1]
        or not direction.by_diagonal(values)
        or not (level or symmetric)
    ):
        return {"lists"}
    if repeats.any() or (len(corner) > 2 and not counting):
        return {"matrix"}
    same = counting and np.array_equal(np.argsort(values, kind="stable"), values)
    return {"lists"} if same else {"lists", "matrix"}


def _is_prose(fields: Fields, grid: Grid, options: Options) -> bool:
    """Whether lines may each be one name of a few words, such as New York."""
    if grid.separator != " " or len(fields) < 2 or all_listed(fields.values, options):
        return False
    words = np.mean(
        [bool(re.fullmatch(r"[^\W\d_]{3,}", w)) for w in fields.values.to_pylist()[:500]]
    )
    fresh = len(pc.unique(fields.values)) / len(fields.values)
    return bool(words > 0.6 and fresh > 0.7 and fields.counts.max() < 10)
