"""Text as blocks of whole lines, and blocks as fields. Arrow does the work on each string."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from io import BufferedReader
from typing import Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank import limits
from rerank.errors import FileError, RerankError, rows_as_lines
from rerank.formats.streams import check_fits
from rerank.kernels.types import Array, Floats, Ints
from rerank.ranking.names import (
    Names,
    from_bytes,
    matches,
    name_of,
    take,
    text,
    to_arrow,
    to_bytes,
    to_numpy,
)

BLOCK_BYTES = 1 << 20
_SPACE = r"[\s\pZ\v\x1c-\x1f\x85]"
NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8."
IN_PARTS = "Split it into files of fewer queries, or keep fewer results for each."
_BREAK_LINES = "Check that its lines end, or save a matrix as .npy."
_PARSING = 16  # the bytes of memory that it takes to split one byte of text into fields
NO_LINE = rf"^$|^{_SPACE}|{_SPACE}$|[\r\n\x00]"
"""Names that would not read back from a line or a cell of their own."""
WHOLE = r"^-?(0|[1-9]\d{0,8})$"
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_BLANK = re.compile(r'[\s,;"]*')  # with a spreadsheet's empty cells
# Blank lines, comments (but not a spreadsheet's #N/A), and Excel's hint at the separator.
_SKIPPED = re.compile(r'(?:[\s,;"]*\n|[ \t"]*#(?!N/A|[A-Z/0]+[!?]).*\n|sep=.\n)++')
_EMPTY_CELL = "a cell is empty. Fill it in, or remove the title or header."
_COMMAS_TO_TABS = bytes.maketrans(b",;", b"\t\t")
_COMMAS_TO_SPACES = bytes.maketrans(b',;"', b"   ")

Separator = Literal["spaces", "commas", "\t", ",", ";"]
"""White space; that and commas, semicolons and quotes; or one mark, so cells may hold spaces."""
MARKS: tuple[Separator, ...] = ("\t", ",", ";")


@dataclass(frozen=True)
class Fields:
    """The fields of some lines, end to end. Blank lines are left out."""

    path: str
    values: Names
    counts: Ints
    lines: Ints

    @cached_property
    def starts(self) -> Ints:
        """Where each line's first field is."""
        return np.cumsum(self.counts) - self.counts

    def column(self, number: int) -> Names:
        return take(self.values, self.starts + number)

    def without_first_column(self) -> "Fields":
        kept = np.delete(np.arange(len(self.values)), self.starts)
        return replace(self, values=take(self.values, kept), counts=self.counts - 1)

    def error(self, field: int | np.intp, cause: str) -> FileError:
        """An error at a field, whose text stands for `{}` in the cause."""
        line = self.lines[np.searchsorted(self.starts, field, side="right") - 1]
        shown = repr(name_of(self.values, field)[:80])
        return FileError(self.path, int(line), cause.replace("{}", shown))

    def floats(self, cure: str, column: int | None = None) -> Floats:
        """All fields as numbers, or those of one column."""
        values = self.values if column is None else self.column(column)
        try:
            return to_numpy(values.cast(pa.float64()))
        except pa.ArrowInvalid:
            at = matches(values, NUMBER).argmin()
            field = at if column is None else self.starts[at] + column
            raise self.error(field, f"{{}} is not a number. {cure}") from None


@dataclass(frozen=True)
class Block:
    """Whole lines of UTF-8, each ending in a line feed."""

    path: str
    first_line: int
    data: bytes

    def lines(self) -> tuple[Names, Ints]:
        """The lines that are not blank, trimmed, and their numbers."""
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1
        lines = pc.utf8_trim_whitespace(from_bytes(self.data, np.append(0, ends)))
        filled = np.flatnonzero(to_numpy(pc.binary_length(lines)))
        return lines if len(filled) == len(lines) else take(lines, filled), filled + self.first_line

    def fields(self, separator: Separator = "spaces") -> Fields:
        if separator in MARKS:
            return self._cells(separator)
        data = self.data.translate(_COMMAS_TO_SPACES) if separator == "commas" else self.data
        lines, numbers = replace(self, data=data).lines()
        # A no-break space looks like any other, but looking for one is slower.
        split = (pc.ascii_split_whitespace if data.isascii() else pc.utf8_split_whitespace)(lines)
        return Fields(self.path, split.values, np.diff(to_numpy(split.offsets)), numbers)

    def _cells(self, mark: str) -> Fields:
        lines, numbers = self.lines()
        filled = np.flatnonzero(~matches(lines, r'^[\s\pZ,;"]*$'))
        split = pc.split_pattern(pc.utf8_rtrim(take(lines, filled), f" {mark}"), mark)
        cells = pc.utf8_trim_whitespace(split.values)
        if b'"' in self.data:
            cells = unquoted(cells)
        fields = Fields(self.path, cells, np.diff(to_numpy(split.offsets)), numbers[filled])
        if (empty := matches(cells, "^$")).any():
            raise fields.error(empty.argmax(), _EMPTY_CELL)
        return fields

    def check_no_empty_cell(self, separator: Separator) -> None:
        """An empty cell would move the rest of its row. A column that is all empty does no harm."""
        if separator == "commas":
            grid = self.data.translate(_COMMAS_TO_TABS, b' \t"')
        elif separator == "spaces" and b"\t" in self.data:
            grid = self.data.replace(b" ", b"")
        else:
            return
        if b"\t\t" not in grid and b"\n\t" not in grid and not grid.startswith(b"\t"):
            return
        rows = grid.split(b"\n")
        if separator == "spaces" and len({row.count(b"\t") for row in rows if row}) > 1:
            return  # these tabs only line the text up
        cells = [row.rstrip(b"\t").split(b"\t") for row in rows]
        used = {column for row in cells for column, cell in enumerate(row) if cell}
        for number, row in enumerate(cells):
            if any(row) and any(not cell and column in used for column, cell in enumerate(row)):
                raise FileError(self.path, self.first_line + number, _EMPTY_CELL)

    def head(self, count: int) -> "Block":
        *lines, _ = self.data.split(b"\n", count)
        return replace(self, data=b"\n".join([*lines, b""]))


class Text:
    """A text file, read once from start to end. Comments at its top are skipped."""

    def __init__(self, path: str, stream: BufferedReader) -> None:
        self.path, self.stream, self._line = path, stream, 1
        self._rest, self._kept = b"", 0
        data = b""
        # Recognition needs several lines, however long they are.
        while data.count(b"\n") < 16 and (more := self._read()):
            data = _skip_comments(data + more)
            limits.check_memory(_PARSING * len(data), "its first lines", _BREAK_LINES)
        if not data:
            raise FileError(path, None, "it is empty, or holds only # comments.")
        self.head = Block(path, self._line - data.count(b"\n"), data)

    def _read(self) -> bytes:
        parts, self._rest = [self._rest], b""
        while more := self.stream.read(BLOCK_BYTES):
            # A carriage return at the very end may be half of a line end.
            if end := more.rfind(b"\n") + 1 or more.rfind(b"\r", 0, -1) + 1:
                parts.append(more[:end])
                self._rest = more[end:]
                break
            parts.append(more)
            needed = _PARSING * BLOCK_BYTES * (len(parts) - 1)
            limits.check_memory(needed, f"line {self._line} alone", _BREAK_LINES)
        if data := b"".join(parts):
            data = decode(data, self.path, self._line)
            data += b"" if data.endswith(b"\n") else b"\n"
        self._line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        return data

    def __iter__(self) -> Iterator[Block]:
        block = self.head
        while block.data:
            yield block
            block = Block(self.path, self._line, self._read())

    def keep(self, needed: int, way_out: str = IN_PARTS) -> None:
        """Count the memory that a block will take, and refuse early if the file cannot fit."""
        self._kept += needed
        check_fits(self.stream, self._kept, way_out)

    def whole(self) -> Block:
        parts = []
        for block in self:
            parts.append(block.data)
            self.keep(4 * len(block.data) + 32 * block.data.count(b"\n"))
        return replace(self.head, data=b"".join(parts))


class LineNumbers:
    """The line of each row of a file that is read in blocks. It takes room only for gaps."""

    def __init__(self, path: str) -> None:
        self._path, self._blocks = path, list[Ints | range]()

    def add(self, lines: Ints) -> None:
        even = len(lines) and lines[-1] - lines[0] == len(lines) - 1
        self._blocks.append(range(lines[0], lines[-1] + 1) if even else lines)

    def __getitem__(self, row: int) -> int:
        for lines in self._blocks:
            if row < len(lines):
                return int(lines[row])
            row -= len(lines)
        raise IndexError(row)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Restate errors as faults of the file."""
        with rows_as_lines(self._path, cast(Ints, self)):
            yield


def decode(data: bytes, path: str, first_line: int) -> bytes:
    """Checked UTF-8 without byte order marks, with line feeds for line ends."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        # Files that were joined end to end have a mark each.
        data = data if data.isascii() else data.decode().replace("\ufeff", "").encode()
        fault = data.find(b"\0")  # valid UTF-8, but found only in UTF-16 and binary files
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        raise FileError(path, first_line + data.count(b"\n", 0, fault), NOT_UTF8)
    return data


def unquoted(cells: Names) -> Names:
    """Without the quotes that a spreadsheet puts around a cell."""
    bare = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(cells, '^"([^"]|"")*"$'), bare, cells)


def is_blank(line: str) -> bool:
    return bool(_BLANK.fullmatch(line))


def _skip_comments(data: bytes) -> bytes:
    top = _SKIPPED.match(data.decode())
    return data[len(top[0].encode()) :] if top else data


def join_rows(values: Names, lengths: Ints, gap: str = " ") -> Names:
    """Consecutive runs of the values, each joined into one string."""
    offsets = to_arrow(np.append(0, np.cumsum(lengths)))
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, values), text(gap))


def spliced(*parts: Names | str) -> Names:
    """One string for each element, made of these parts with nothing between them."""
    pieces = [text(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*pieces)


def as_lines(*parts: Names | str) -> Array:
    """The bytes of `spliced` parts, a line for each element."""
    return to_bytes(spliced(*parts, "\n"))[0]


def check_names(names: Names | None, forbidden: str, complaint: str) -> None:
    """Refuse to write names that match a pattern, since they would not read back."""
    if names is not None and (faulty := matches(names, rf"{forbidden}|\x{{feff}}")).any():
        raise RerankError(f"the name {name_of(names, faulty.argmax())!r} {complaint}")


def check_words(names: Names | None, format: str) -> None:
    complaint = (
        f"is empty or holds a space, which the {format} format cannot write. Use --to npz, or "
        "--to numeric with a lists file."
    )
    check_names(names, rf"^$|\x00|{_SPACE}", complaint)


def check_not_comment(first: str) -> None:
    if _SKIPPED.match(f"{first}\n"):
        raise RerankError(f"a file that starts with {first!r} would read as a comment. Use npz.")
