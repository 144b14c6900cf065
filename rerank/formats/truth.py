"""Files of ground truth: classes, cameras, judgments and answers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from rerank.errors import FileError, RerankError, rows_as_lines
from rerank.evaluation.classes import Classes
from rerank.evaluation.qrels import Answers, Qrels
from rerank.formats import nested, parquet, submission, table, write
from rerank.formats.grid import counts_up
from rerank.formats.lists import check_lines, name_column
from rerank.formats.source import Source
from rerank.formats.spelling import as_lines, check_names, check_not_comment, check_words
from rerank.formats.streams import PathLike, label, reading, writing
from rerank.formats.table import Table
from rerank.formats.text import Fields, unquoted
from rerank.kernels.types import Array
from rerank.ranking import Ranking, columns
from rerank.ranking.columns import Role
from rerank.ranking.names import (
    Names,
    as_names,
    encode,
    matches,
    name_of,
    split_last,
    take,
    to_arrow,
)
from rerank.ranking.options import Options
from rerank.ranking.ragged import Ragged

Judgments = tuple[pa.Array, pa.Array, Array]
"""A query, an item and a grade for each judgment."""


@contextmanager
def _opened(path: PathLike) -> Iterator[Source]:
    with reading(path) as stream:
        source = Source(label(path), stream, Options())
        with rows_as_lines(source.path, source):
            yield source


def read_classes(path: PathLike) -> Classes:
    """Read `name:class` lines in any order, or a table of names and classes."""
    return _read_labels(path, "class")


def read_cameras(path: PathLike) -> Classes:
    """Like `read_classes`, but a table's column of cameras comes before its classes."""
    return _read_labels(path, "camera")


def _read_labels(path: PathLike, kind: str) -> Classes:
    with _opened(path) as source:
        start = table.table_of(source.text, "name item query class camera")
        block = source.text.whole()
        lines, numbers = block.lines()
        lines = unquoted(lines)
        colons = matches(lines, r"^[^:].*:.*[^:]$")
        in_cells = start.separator != " " and matches(lines, f"[{start.separator}][^:]+$").all()
        if in_cells or not colons.any():
            return Classes(*_labels_in(start, start.split(block), kind), path=source.path)
        if not colons.all():
            shown = name_of(lines, colons.argmin())[:80]
            cause = f"expected name:{kind}, not {shown!r}. Correct it, or remove the title."
            raise FileError(source.path, int(numbers[colons.argmin()]), cause)
        return Classes(*split_last(lines, ":"), path=source.path)


def _labels_in(start: Table, fields: Fields, kind: str) -> tuple[Names, Names]:
    """The names and their labels. A column of labels alone is for the items 0, 1, 2 and so on."""
    header = start.header or [""] * fields.width
    free, labels = list(range(len(header))), columns.find(header, kind)
    taken = labels, columns.find(header, "class"), columns.find(header, "camera")
    names = name_column(["" if i in taken else heading for i, heading in enumerate(header)])
    if len(free) > 2 and names != 0 and counts_up(fields.column(0)):  # pandas' index
        del free[0]
    others = [i for i in free if i != names]
    if labels is None and len(others) > 2 and start.header:  # a column of 0 and 1 for each label
        names = free[0] if names is None else names
        marks = [
            fields.floats("Name the column of classes `class`.", i) for i in free if i != names
        ]
        if np.isin(marks, (0, 1)).all():
            rows, found = np.nonzero(np.transpose(marks))
            headings = as_names(header[i] for i in free if i != names)
            return take(fields.column(names), rows), take(headings, found)
    if labels is None and len(free) <= 2 and others:
        labels = others[-1]
    if names is None and len(free) == 2:
        names = next(i for i in free if i != labels)
    if labels is None or (names is None and len(free) > 1):
        raise RerankError(
            f"expected name:{kind} lines, or a table with the columns name and {kind}."
        )
    values = fields.column(labels)
    if (empty := matches(values, "^$")).any():
        raise fields.error(fields.starts[empty.argmax()], f"this row has no {kind}. Give it one.")
    if names is None and len(encode(values)[0]) == len(values):
        raise RerankError(f"expected name:{kind} lines. It has only names, as a lists file does.")
    if names is None and start.header is None and name_of(values, 0) == "0":
        raise RerankError(
            f"its first 0 may be pandas' header. Put the heading {kind} above the labels."
        )
    return as_names(np.arange(len(values))) if names is None else fields.column(names), values


def write_classes(classes: Classes, path: PathLike) -> None:
    check_lines(classes.names)
    check_names(classes.labels, r"^$|[\r\n\x00]", "cannot be written as a class.")
    with writing(path, text=True) as stream:
        stream.write(as_lines(classes.names, ":", classes.labels).data)


def read_qrels(path: PathLike) -> Qrels:
    """Read judgments: TREC's `query 0 document grade`, a table such as BEIR's, JSON or Parquet."""
    with _opened(path) as source:
        return Qrels(*_judgments(source))


def read_answers(path: PathLike) -> Answers:
    """Read each query's right items: a submission, or judgments in any of their formats."""
    with _opened(path) as source:
        text = not source.start.startswith(parquet.MAGIC) and not nested.looks_like(source.stream)
        if text and (submission.fits(source, truth=True) or source.top.fields(",").width == 2):
            return Answers(*_each(*submission.load(source, truth=True))[:2])
        queries, items, grades = _judgments(source)
        if len(encode(queries)[0]) == len(grades) and grades.max() > 4:
            raise RerankError(
                "its last column may be grades or answers. Save it as query,item item."
            )
        spaced = matches(encode(items)[0], r"\S\s+\S").any()
        if text and spaced and len(encode(queries)[0]) == len(items):
            raise RerankError(
                "its answers hold spaces, so each may be one item or several. Keep only the two "
                "columns query,item item."
            )
        right = to_arrow(grades > 0)
        return Answers(queries.filter(right), items.filter(right))


def _judgments(source: Source) -> Judgments:
    if source.start.startswith(parquet.MAGIC):
        return parquet.load([(source.path, source.stream)], None, truth=True).judgments()
    if nested.looks_like(source.stream):
        said = nested.load(source.path, source.stream)
        assert isinstance(said.rows, Ragged)
        return _each(said.labels, said.rows, said.words)
    start = table.table_of(source.text, "query item grade")
    if re.match(rb"[^\s\"]+\s+(Q0|\d+)\s+\S+\s+\S+\s*\n", source.top.data):  # ids may hold commas
        start = Table(" ", None, source.top.uncommented().fields())
    if start.separator != " " and counts_up(as_names(start.body.row(0))):
        raise RerankError("its first row may number the columns. Remove it, or name them.")
    return table.load(source, start, _roles(start), truth=True).judgments()


def _roles(start: Table) -> list[Role]:
    """By the header. Without one that says enough, TREC's order holds, with or without its 0."""
    body, header = start.body, start.header or []
    told = columns.roles_of(header, start.numeric, None, truth=True) if header else []
    if "query" in told and "item" in told:
        if columns.find(header, "rank") is not None and "grade" not in told:
            raise RerankError("it has ranks and no grades, so it is a run. Give the judgments.")
        return told
    width = int(body.counts[0])
    zeros = matches(body.column(1), "^Q?0$").all()
    indexed = counts_up(body.column(0)) and (width == 5 or (width == 4 and not zeros))
    roles: list[Role] = ["query", "item", "grade"]
    if width - indexed == 4:
        roles.insert(1, "-")
    if indexed:
        roles.insert(0, "-")
    clash = any(role not in ("-", "value", usual) for role, usual in zip(told, roles, strict=False))
    swapped = width == 4 and not zeros and not indexed and matches(body.column(2), "^0$").all()
    if len(roles) != width or clash or swapped:
        raise RerankError(
            "expected lines of `query 0 document grade`, with or without the 0, or a table with "
            "the columns query, document and relevance."
        )
    return roles


def _each(queries: Names | None, lists: Ragged, items: Names | None) -> Judgments:
    """A judgment for each entry of some lists."""
    rows = np.repeat(np.arange(len(lists)), lists.lengths)
    grades = np.ones(len(rows)) if lists.scores is None else lists.scores
    return take(queries, rows), take(items, lists.items), grades


def write_qrels(qrels: Qrels, path: PathLike) -> None:
    check_words(qrels.query_names, "qrels")
    check_not_comment(name_of(qrels.query_names, 0))
    check_words(qrels.item_names, "qrels")
    queries, items = take(qrels.query_names, qrels.queries), take(qrels.item_names, qrels.items)
    with writing(path, text=True) as stream:
        stream.write(as_lines(queries, " 0 ", items, " ", as_names(qrels.grades)).data)


def write_answers(answers: Answers, path: PathLike) -> None:
    order = np.argsort(answers.queries, kind="stable")
    items, _ = Ragged(answers.items[order], np.bincount(answers.queries)).padded()
    names = {"query_names": answers.query_names, "item_names": answers.item_names}
    write(Ranking(items, **names, collection=False), path, "submission")
