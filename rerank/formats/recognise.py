"""Telling a text file's format from its first lines. Where two readings remain, it refuses."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rerank.errors import FileError
from rerank.formats import submission
from rerank.formats.options import Format, Options
from rerank.formats.text import MARKS, NUMBER, WHOLE, Block, Fields, Separator
from rerank.kernels.types import Array, Floats
from rerank.ranking.collection import USUAL_SHARE
from rerank.ranking.names import matches, positions

HEAD_LINES = 64
_GAP = re.compile(rb"[^\s,;][ \t]+[^\s,;]")


@dataclass(frozen=True)
class Dialect:
    """How lines of numbers or names are spelled."""

    separator: Separator
    labelled: bool

    def split(self, block: Block) -> tuple[Fields, Fields]:
        """The block's fields with their labels, and without."""
        block.check_no_empty_cell(self.separator)
        fields = block.fields(self.separator)
        return fields, fields.without_first_column() if self.labelled else fields


def dialect_of(head: Block, options: Options) -> Dialect:
    head = head.head(HEAD_LINES)
    fields = head.fields(_separator(head, options))
    numeric = matches(fields.values, NUMBER)
    # Allow for junk among the numbers, so that the error names it and not the label.
    labelled = not numeric[fields.starts].any() and 2 * numeric.sum() > (fields.counts - 1).sum()
    if options.format == "named" or (labelled and _all_listed(fields, options)):
        labelled = False
    return Dialect(_separator(head, options), bool(labelled))


def _all_listed(fields: Fields, options: Options) -> bool:
    return options.lists is not None and bool((positions(fields.values, options.lists) >= 0).all())


def _separator(head: Block, options: Options) -> Separator:
    """Commas and semicolons separate fields where spaces alone never do."""
    if not any(mark.encode() in head.data for mark in MARKS):
        return "spaces"
    words = head.fields()
    if _all_listed(words, options):
        return "spaces"
    for mark in MARKS:  # a lists file shows where names hold spaces
        with suppress(FileError):
            if options.lists is not None and _all_listed(head.fields(mark), options):
                return mark
    if b"," not in head.data and b";" not in head.data:
        _check_tabs_or_spaces(head, words, options)
        return "spaces"
    cells = head.fields("commas").values
    numbers = 2 * matches(cells, NUMBER).sum() > len(cells)
    spaced = _GAP.search(head.data)
    decimal = matches(words.values, r"\d,\d")
    if numbers and decimal.any() and (spaced or b";" in head.data) and options.format != "named":
        cause = (
            "{} has a comma inside a number, or the file mixes commas with other separators. "
            "Use decimal points and one separator, and remove any title or header."
        )
        raise words.error(decimal.argmax(), cause)
    if not spaced or (numbers and options.format != "named"):
        return "commas"
    marked = matches(words.values, "[,;]")
    if options.format is None and np.logical_or.reduceat(marked, words.starts).mean() > 0.5:
        cause = (
            "the lines mix spaces with commas or semicolons, as in {}. Separate names by spaces "
            "and remove any title; if the marks belong to the names, give --from named."
        )
        raise words.error(marked.argmax(), cause)
    return "spaces"


def _check_tabs_or_spaces(head: Block, words: Fields, options: Options) -> None:
    """Between tabs, a space may be part of a name. One tab alone only sets the query off."""
    if options.format is None and 2 * matches(words.values, NUMBER).sum() <= len(words.values):
        lines, numbers = head.lines()
        if (both := matches(lines, r"\t\s*\S.*\t") & matches(lines, r"\S +\S")).any():
            cause = (
                "it has both tabs and spaces between words. If names hold spaces, give --lists "
                "FILE with all of them; if not, give --from named."
            )
            raise FileError(head.path, int(numbers[both.argmax()]), cause)


def recognise(head: Block, options: Options) -> Format | None:
    """The format, or None for ranked lists, whose kind takes the whole file to tell."""
    top = head.head(HEAD_LINES)
    if trec_separator(top):
        return "trec"
    if submission.looks_like(top):
        return "submission"
    _, fields = dialect_of(head, options).split(top)
    numeric = matches(fields.values, NUMBER)
    if numeric.mean() <= 0.5 or _all_listed(fields, options):
        return None if not numeric.all() else _whole_matrix_kind(fields)
    if not (numeric & matches(fields.values, r"\.|\d[eE]")).any():
        whole = matches(fields.values, WHOLE) | matches(fields.values, "(?i)^-?inf")
        return _whole_matrix_kind(fields) if whole.all() else None

    values = rectangle(fields) if not _counts_up(fields) or _is_even(fields) else None
    kind = None if values is None else matrix_kind(values)
    if kind is None and not _counts_up(fields):
        raise FileError(
            head.path,
            None,
            "it holds a matrix whose diagonal does not tell distances from similarities. Give "
            "--from distance or --from similarity (or --from named, if the numbers are names).",
        )
    return kind


def trec_separator(head: Block) -> Separator | None:
    """What separates the fields, if this is a run. A spreadsheet may have put in commas."""
    top, choices = head.head(HEAD_LINES), list[Separator](["spaces", "commas"])
    return next((choice for choice in choices if _is_trec(top.fields(choice))), None)


def _is_trec(fields: Fields) -> bool:
    records = fields.starts[fields.counts >= 5]
    if 2 * len(records) < len(fields.counts):
        return False
    words = np.array(fields.values[: records[-1] + 5].to_pylist(), object)
    if np.mean([word in ("Q0", "q0") for word in words[records + 1]]) >= 0.5:
        return True
    # Other tools put 0 in the second column. Their mark is the run's name on every line.
    number = matches(fields.values, NUMBER)
    return bool(
        (fields.counts == 6).all()
        and len(set(words[records + 1])) == 1
        and number[records + 3].all()
        and number[records + 4].all()
        and not number[records + 5].any()
    )


def _is_even(fields: Fields) -> bool:
    return bool((fields.counts == fields.counts[0]).all())


def _counts_up(fields: Fields) -> bool:
    """Whether lines start with 0, 1, 2 and so on, as numeric lists do."""
    if len(fields.counts) < 2 or fields.counts.min() == 0:
        return False
    first = fields.floats(_MATRIX_CURE, column=0)
    return np.array_equal(first, np.arange(len(first)))


_MATRIX_CURE = "A matrix holds only numbers: correct it, or remove the title or header."


def rectangle(fields: Fields, width: int | None = None) -> Floats:
    """The fields as rows of numbers, all of one length."""
    values = fields.floats(_MATRIX_CURE)
    width = int(fields.counts[0]) if width is None else width
    if (uneven := fields.counts != width).any():
        raise FileError(
            fields.path,
            int(fields.lines[uneven.argmax()]),
            f"this row has {fields.counts[uneven.argmax()]} values but the first has {width}. "
            "Fill in the missing values, or remove the header.",
        )
    return values.reshape(len(fields.counts), width)


def matrix_kind(values: Array) -> Format | None:
    """What the diagonal of a matrix's first rows says about it."""
    diagonal = values.diagonal()
    rows = values[: len(diagonal)]
    if len(diagonal) < 2:
        return "distance" if values.size == 1 and values.item() == 0 else None
    # NaN is reported by the reader, with its line.
    least = (~(rows < diagonal[:, None]).any(axis=1)).mean() >= USUAL_SHARE
    most = (~(rows > diagonal[:, None]).any(axis=1)).mean() >= USUAL_SHARE
    # On a few rows that can be chance, unless the diagonal is level too or the matrix square.
    level = np.isclose(diagonal, diagonal[0], atol=1e-3).all()
    if least == most or not (level or len(diagonal) >= 8 or values.shape[0] == values.shape[1]):
        return None
    return "distance" if least else "similarity"


def _whole_matrix_kind(fields: Fields) -> Format | None:
    """Whole numbers are ranked lists, unless they have the diagonal of a matrix."""
    if not _is_even(fields) or not 2 <= len(fields.counts) <= fields.counts[0]:
        return None
    values = rectangle(fields)
    kind, corner = matrix_kind(values), values[:, : len(values)]
    level = (values.diagonal() == values[0, 0]).all()
    symmetric = len(values) > 2 and np.array_equal(corner, corner.T)
    repeats = (np.diff(np.sort(values), axis=1) == 0).any()
    if kind is None or not (level or symmetric or (repeats and len(values) >= 8)):
        return None
    if repeats or (len(values) > 2 and not _counts_up(fields)):
        return kind
    if _counts_up(fields) and np.array_equal(np.argsort(values, kind="stable"), values):
        return None  # both readings give the same lists
    raise FileError(
        fields.path,
        None,
        f"it reads both as numeric lists and as a {kind} matrix. "
        f"Give --from numeric or --from {kind}.",
    )
