"""The formats in one table, and telling which of them a file is in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

from rerank.errors import RerankError
from rerank.formats import (
    archives,
    matrix,
    nested,
    npy,
    npz,
    parquet,
    ranked_lists,
    submission,
    table,
    trec,
)
from rerank.formats.grid import kinds_of
from rerank.formats.source import Source
from rerank.kernels.types import Array
from rerank.ranking.names import encode, matches, split_last
from rerank.ranking.options import Format
from rerank.ranking.origin import Fact
from rerank.ranking.paged import Paged
from rerank.ranking.said import Said

Writer = Callable[[Paged, IO[bytes]], None]


@dataclass(frozen=True)
class Entry:
    """A kind of file.

    Attributes:
        formats: The formats that it may be in, each with its writer.
        extensions: The endings of an output's name that ask for the first of those.
        fits: Whether the head of a file is of this kind.
        sign: What that test looks for.
        read: What such a file says, for each input that it holds.
    """

    formats: dict[Format, Writer]
    extensions: tuple[str, ...]
    fits: Callable[[Source], bool]
    sign: str
    read: Callable[[Source], list[Said]]


def _text(lines: Callable[..., Iterator[Array]], *settings: str) -> Writer:
    def write(lists: Paged, stream: IO[bytes]) -> None:
        for chunk in lines(lists, *settings):
            stream.write(chunk.data)

    return write


def _starts(magic: bytes, source: Source) -> bool:
    return source.start.startswith(magic)


def _rows(kind: str, source: Source) -> bool:
    return kind in kinds_of(source)


TSV = _text(table.write, "\t")

# Entries of one group are rivals. A later group is tried only if no earlier one fits, since a
# signature or a header says more than the shape of some rows can.
GROUPS = [
    [
        Entry(
            {"npz": npz.write},
            (".npz",),
            partial(_starts, archives.MAGIC),
            "its first bytes",
            npz.read,
        ),
        Entry({}, (), partial(_starts, npy.MAGIC), "the first bytes of a .npy file", npz.read_npy),
        Entry(
            {"parquet": parquet.write},
            (".parquet", ".parq", ".pq"),
            partial(_starts, parquet.MAGIC),
            "its first bytes",
            parquet.read,
        ),
    ],
    [
        Entry(
            {"json": _text(nested.write)},
            (".json",),
            lambda source: nested.looks_like(source.stream),
            "its opening bracket",
            nested.read,
        )
    ],
    [
        Entry(
            {"trec": _text(trec.write)},
            (".run", ".trec"),
            lambda source: trec.separator_of(source.top) is not None,
            "its second column",
            trec.read,
        )
    ],
    [
        Entry(
            {"submission": _text(submission.write)},
            (".csv",),
            submission.fits,
            "two columns, with a row for each query",
            submission.read,
        )
    ],
    [
        Entry(
            {"table": _text(table.write, ","), "msmarco": _text(table.write_msmarco)},
            (".tsv", ".csv"),
            table.fits,
            "its header, or columns of different kinds",
            table.read,
        )
    ],
    [
        Entry(
            {"list": _text(ranked_lists.write_one)},
            (),
            partial(_rows, "list"),
            "one item on each line",
            ranked_lists.read_one,
        ),
        Entry(
            {kind: _text(matrix.write, kind) for kind in ("distance", "similarity")},
            (),
            partial(_rows, "matrix"),
            "rows of values that are no item numbers",
            matrix.read,
        ),
        Entry(
            {kind: _text(ranked_lists.write, kind) for kind in ("named", "numeric", "numeric1")},
            (),
            partial(_rows, "lists"),
            "rows of ids of one kind",
            ranked_lists.read,
        ),
    ],
]
ENTRIES = [entry for group in GROUPS for entry in group]
WRITERS = {format: write for entry in ENTRIES for format, write in entry.formats.items()}


def recognise(source: Source) -> Entry:
    """The one kind of file that fits. The user's word decides, except among binary files."""
    options = source.options
    given = options.format or ("table" if options.columns is not None else None)
    for number, group in enumerate(GROUPS):
        if number > 0 and given is not None and (given != "table" or number > 1):
            if given in ("npz", "parquet"):
                raise RerankError(f"it is not a {given} file. Leave out `format=`.")
            source.facts.append(Fact("format", "as given.", stated=True))
            return next(entry for entry in ENTRIES if given in entry.formats)
        candidates = [entry for entry in group if entry.fits(source)]
        if len(candidates) > 1:
            choices = [f'`format="{format}"`' for entry in candidates for format in entry.formats]
            signs = " and as ".join(entry.sign for entry in candidates)
            raise RerankError(f"it reads both as {signs}. Give one of {', '.join(choices)}.")
        if candidates:
            [entry] = candidates
            one_list = "list" in entry.formats
            if one_list:
                _check_not_classes(source)
            text = (
                "taken for one list, with an item on each line."
                if one_list
                else f"by {entry.sign}."
            )
            source.facts.append(Fact("format", text, stated=number < 2, told=one_list))
            return entry
    raise AssertionError("the last group takes any rows")


def _check_not_classes(source: Source) -> None:
    lines, _ = source.top.lines()
    if matches(lines, r"^[^:]+:[^:/\\]+$").all():
        names, classes = split_last(lines, ":")
        if len(encode(classes)[0]) < len(encode(names)[0]):
            raise RerankError("it seems to be no ranking, but classes. Use `read_classes` for it.")
