"""Text as blocks of whole lines, and blocks as fields. Arrow does the work on each string."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from io import BufferedReader
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank import limits
from rerank.errors import FileError
from rerank.formats.streams import check_fits
from rerank.kernels.types import Bools, Floats, Ints
from rerank.ranking.names import (
    NUMBER,
    Names,
    as_names,
    from_bytes,
    matches,
    name_of,
    take,
    to_arrow,
    to_numpy,
)

BLOCK_BYTES = 1 << 20
NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8."
IN_PARTS = "Split it into files of fewer queries, or keep fewer results for each."
MARKS = ("\t", ";", ",", "|")
"""What may separate cells. The separator " " stands for any white space."""
# Blank lines, comments (but not a spreadsheet's #N/A), and Excel's hint at the separator.
SKIPPED = re.compile(r'(?:[\s,;"]*\n|[ \t"]*#(?!N/A|[A-Z/0]+[!?]).*\n|sep=.\n)++')
MISSING = r"(?i)^(|na|n/a|#n/a|<na>|null|none|-)$"
_BREAK_LINES = "Check that its lines end, or save a matrix as .npy."
_PARSING = 16  # the bytes of memory that it takes to split one byte of text into fields


@dataclass(frozen=True)
class Fields:
    """The fields of some lines, end to end. Blank lines and a line's last empty cells are out."""

    path: str
    values: Names
    counts: Ints
    lines: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> Ints:
        """Where each line's first field is."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def numeric(self) -> Bools:
        return matches(self.values, NUMBER)

    @property
    def width(self) -> int:
        """How many fields every line has, or 0 if that varies."""
        return int(self.counts[0]) if len(self) and np.ptp(self.counts) == 0 else 0

    def column(self, number: int) -> Names:
        """One field of each line. It is empty where the line is shorter."""
        if (short := self.counts <= number).any():
            values = pa.concat_arrays([self.values, as_names([""])])
            return take(values, np.where(short, len(self.values), self.starts + number))
        return take(self.values, self.starts + number)

    def row(self, number: int) -> list[str]:
        return list(self.values.slice(self.starts[number], self.counts[number]).to_pylist())

    def only(self, kept: Bools) -> "Fields":
        """Some of the fields, on the same lines."""
        counts = np.diff(np.append(0, np.cumsum(kept))[np.append(self.starts, len(kept))])
        return replace(self, values=self.values.filter(to_arrow(kept)), counts=counts)

    def without(self, *, rows: int = 0, columns: int = 0) -> "Fields":
        """Without the first line, or the first field of each, or both."""
        values = self.values[self.counts[:rows].sum() :]
        rest = Fields(self.path, values, self.counts[rows:], self.lines[rows:])
        if not columns:
            return rest
        kept = np.ones(len(values), bool)
        kept[rest.starts] = False
        return rest.only(kept)

    def filled(self) -> "Fields":
        """Refuse an empty cell, which would move the rest of its row. Empty columns are dropped."""
        if not (empty := to_numpy(pc.binary_length(self.values)) == 0).any():
            return self
        columns = np.arange(len(empty)) - np.repeat(self.starts, self.counts)
        if (amid := empty & np.isin(columns, columns[~empty])).any():
            cause = "a cell is empty. Fill it in, or remove the title or header."
            raise self.error(amid.argmax(), cause)
        return self.only(~empty)

    def error(self, field: int | np.intp, cause: str) -> FileError:
        """An error at a field, whose text stands for `{}` in the cause."""
        line = self.lines[np.searchsorted(self.starts, field, side="right") - 1]
        shown = repr(name_of(self.values, field)[:80])
        return FileError(self.path, int(line), cause.replace("{}", shown))

    def floats(self, cure: str, column: int | None = None, *, gaps: bool = False) -> Floats:
        """All fields as numbers, or those of one column. With `gaps`, NA is NaN and True is 1."""
        values = self.values if column is None else self.column(column)
        if gaps:
            with suppress(pa.ArrowInvalid):
                return to_numpy(values.cast(pa.float64()))
            for word, number in ((MISSING, "nan"), ("(?i)^true$", "1"), ("(?i)^false$", "0")):
                values = pc.replace_substring_regex(values, word, number)
        try:
            return to_numpy(values.cast(pa.float64()))
        except pa.ArrowInvalid:
            at = matches(values, NUMBER).argmin()
            field = at if column is None else self.starts[at] + min(column, self.counts[at] - 1)
            if re.fullmatch(r"-?\d+,\d+([eE]\S+)?", name_of(values, at)):
                cure = "Use decimal points, and no commas inside a number."
            raise self.error(field, f"{{}} is not a number. {cure}") from None


@dataclass(frozen=True)
class Block:
    """Whole lines of UTF-8, each ending in a line feed."""

    path: str
    first_line: int
    data: bytes

    def lines(self, trim: str | None = None) -> tuple[Names, Ints]:
        """The lines that are not blank, and their numbers. `trim` limits what is cut off them."""
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1
        lines = from_bytes(self.data, np.append(0, ends))
        lines = pc.utf8_trim_whitespace(lines) if trim is None else pc.utf8_rtrim(lines, trim)
        filled = np.flatnonzero(to_numpy(pc.binary_length(lines)))
        return lines if len(filled) == len(lines) else take(lines, filled), filled + self.first_line

    def fields(self, separator: str = " ") -> Fields:
        if separator != " " and b'"' in self.data:
            return self._quoted_cells(separator)
        if separator != " ":
            lines, numbers = self.lines(f" \t\n\xa0{separator}")
            split = pc.split_pattern(lines, separator)
            values = pc.utf8_trim_whitespace(split.values)
        else:
            lines, numbers = self.lines()
            # A no-break space looks like any other, but looking for one is slower.
            plain = self.data.isascii()
            split = (pc.ascii_split_whitespace if plain else pc.utf8_split_whitespace)(lines)
            values = unquoted(split.values) if b'"' in self.data else split.values
        return Fields(self.path, values, np.diff(to_numpy(split.offsets)), numbers)

    def _quoted_cells(self, mark: str) -> Fields:
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(io.StringIO(self.data.decode()), delimiter=mark, skipinitialspace=True)
        rows, numbers, line = [], [], self.first_line
        for row in reader:
            while row and not row[-1].strip():
                row.pop()
            if row:
                rows.append(row)
                numbers.append(line)
            line = self.first_line + reader.line_num
        values = pc.utf8_trim_whitespace(as_names(chain.from_iterable(rows)))
        return Fields(self.path, values, np.array([*map(len, rows)], int), np.array(numbers, int))

    def uncommented(self, comment: bytes = rb"#") -> "Block":
        """With blank lines in place of those that start as comments do."""
        if b"#" not in self.data:
            return self
        return replace(self, data=re.sub(rb'(?m)^[ \t"]*' + comment + rb".*", b"", self.data))

    def head(self, count: int) -> "Block":
        *lines, _ = self.data.split(b"\n", count)
        return replace(self, data=b"\n".join([*lines, b""]))


class Text:
    """A text file, read once from start to end. Comments at its top are skipped.

    Attributes:
        head: Its first block, with at least 16 lines if it has them.
        comment: The last comment above those, which may be a header: NumPy saves them so.
    """

    def __init__(self, path: str, stream: BufferedReader) -> None:
        self.path, self.stream, self._line = path, stream, 1
        self._rest, self._kept, self.comment = b"", 0, ""
        data = b""
        # Recognition needs several lines, however long they are.
        while data.count(b"\n") < 16 and (more := self._read()):
            data += more
            if top := SKIPPED.match(data.decode()):
                data = data[len(top[0].encode()) :]
                self.comment = top[0].rpartition("#")[2].partition("\n")[0].strip() or self.comment
        if not data:
            raise FileError(path, None, "it is empty, or holds only # comments.")
        if data.lstrip().startswith(b"```"):
            raise FileError(path, None, "it starts with a Markdown fence. Remove the ``` lines.")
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

    def csv_blocks(self) -> Iterator[Block]:
        """Blocks that do not end inside a quoted cell, which may have several lines."""
        held: list[Block] = []
        quotes = 0
        for block in self:
            held.append(block)
            quotes += block.data.count(b'"')
            if quotes % 2 == 0 or len(held) > 16:  # or it is a stray quote
                yield replace(held[0], data=b"".join(one.data for one in held))
                held, quotes = [], 0
        if held:
            yield replace(held[0], data=b"".join(one.data for one in held))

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
