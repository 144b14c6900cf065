"""Feature vectors: .npy, or a table of numbers with or without a first column of names."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import FileError, RowError, blaming
from rerank.features import Features
from rerank.formats import archives, npy
from rerank.formats.lists import read_lists
from rerank.formats.options import Options
from rerank.formats.recognise import dialect_of, rectangle
from rerank.formats.streams import PathLike, label, reading
from rerank.formats.text import NUMBER, Block, LineNumbers, Text, is_blank
from rerank.kernels.blocks import map_ordered
from rerank.kernels.rows import Growing
from rerank.kernels.types import Floats, Ints
from rerank.ranking.names import Names, as_names, matches, name_of

_ID_HEADING = re.compile(r"(?i)^$|^(.*[_ ])?(id|name|index|file|filename|path|image|item)$")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?$")


def read_features(
    path: PathLike, lists: PathLike | None = None, *, named: bool | None = None
) -> Features:
    """Read one vector a row.

    Args:
        path: A .npy file, or text with numbers separated by commas, semicolons or spaces.
        lists: A lists file, which names the rows, or orders them if they have names.
        named: Whether the first column holds names. By default it does if it holds any text.
    """
    with reading(path) as stream:
        if stream.peek(4).startswith(archives.MAGIC):
            cause = "it is an archive or a workbook. Save the vectors alone, as .npy or CSV."
            raise FileError(label(path), None, cause)
        if stream.peek(6).startswith(npy.MAGIC):
            with blaming(label(path)):
                features = Features(npy.load(stream))
        else:
            features = _read_table(Text(label(path), stream), named)
    if lists is None:
        return features
    names = read_lists(lists)
    if len(names) != len(features):
        cause = f"it has {len(features)} rows, but {label(lists)} has {len(names)} names."
        raise FileError(label(path), None, cause)
    with blaming(label(path)):
        return features.named(names)


def _read_table(text: Text, named: bool | None) -> Features:
    last = text.head.data.rstrip().rsplit(b"\n", 1)[-1]
    mark = next((mark for mark in b"\t;," if mark in last), None)
    delimiter = None if mark is None else chr(mark)

    heading, rest = _split_first_column(text.head.head(1), delimiter)
    cells = rest.fields("commas").values
    words = len(cells) > 0 and not matches(cells, NUMBER).any()
    counted = len(cells) > 2 and cells.equals(as_names(np.arange(len(cells))))  # pandas' header
    first_row = text.head.head(1).fields("commas").values
    if words or (counted and name_of(heading, 0) == ""):
        if named is None and _ID_HEADING.match(name_of(heading, 0)):
            named = True
        data = text.head.data.split(b"\n", 1)[1]
        text.head = Block(text.path, text.head.first_line + 1, data)
        if is_blank(data.decode()):
            raise FileError(text.path, None, "it has a header and no vectors.")
    elif len(first_row) > 2 and first_row.equals(as_names(np.arange(len(first_row)))):
        cause = "this row numbers the columns. Remove the header, or put # before it."
        raise FileError(text.path, text.head.first_line, cause)
    if named is None:
        named = _holds_names(text.head, delimiter)

    def split(block: Block) -> tuple[Names | None, Block]:
        return _split_first_column(block, delimiter) if named else (None, block)

    separator = dialect_of(split(text.head.head(64))[1], Options()).separator
    width = int(split(text.head)[1].head(64).fields(separator).counts[:1].sum())

    def parse(block: Block) -> tuple[Names | None, Floats, Ints]:
        names, numbers = split(block)
        numbers.check_no_empty_cell(separator)
        fields = numbers.fields(separator)
        if names is not None and len(names) != len(fields.lines):
            line = np.setdiff1d(block.lines()[1], fields.lines)[0]
            raise FileError(text.path, int(line), "this row has no numbers. Remove any title.")
        return names, rectangle(fields, width), fields.lines

    names, vectors, lines = [], Growing(float), LineNumbers(text.path)
    for own, values, numbers in map_ordered(parse, text):
        text.keep(values.nbytes, "Save the vectors as .npy, which can stay on disk.")
        names.append(own)
        vectors.add(values)
        lines.add(numbers)
    with lines.blamed():
        table = vectors.view().reshape(-1, max(1, width))
        features = Features(table, pa.concat_arrays(names) if named else None)
        _check_no_total(features)
        return features


def _check_no_total(features: Features) -> None:
    last = len(features) - 1
    if last > 1 and _TOTAL.match(name_of(features.names, last)):
        with np.errstate(all="ignore"):
            sums = features.vectors[:last].sum(axis=0)
            if any(np.allclose(features.vectors[last], sums / n, 1e-2, 1e-2) for n in (1, last)):
                raise RowError(last, "this row sums up the others. Remove it.")


def _split_first_column(block: Block, delimiter: str | None) -> tuple[Names, Block]:
    """Each line's first cell, which may be quoted or hold spaces, and the block without them."""
    stop = r"\s" if delimiter is None else delimiter
    cell = re.compile(rf' *(?:"((?:[^"]|"")*)" *{stop}|([^{stop}]*){stop}?)')
    names, rests = [], []
    for line in block.data.decode().split("\n")[:-1]:
        match = cell.match(line)
        assert match is not None
        if not (blank := is_blank(line)):
            names.append(match[2].strip() if match[1] is None else match[1].replace('""', '"'))
        rests.append("" if blank else line[match.end() :])
    return as_names(names), replace(block, data="\n".join([*rests, ""]).encode())


def _holds_names(head: Block, delimiter: str | None) -> bool:
    column, rest = _split_first_column(head, delimiter)
    column = pc.replace_substring(column, ",", ".")  # decimal commas get their own message
    if matches(column, NUMBER).mean() <= 0.5 or matches(column, r"^0\d+$").any():
        return True
    if (
        len(column) > 2
        and matches(column, r"^\d+$").all()
        and len(pc.unique(column)) == len(column)
    ):
        counts = (np.diff([int(number) for number in column.to_pylist()]) == 1).all()
        if counts or not matches(rest.fields("commas").values, r"^-?\d+$").all():
            raise FileError(
                head.path,
                None,
                "its first column holds distinct whole numbers, which may be ids or values. "
                "Save the vectors alone as .npy, or give `rerank knn` --names or --no-names.",
            )
    return False
