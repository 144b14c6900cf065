"""Files of ground truth: classes, TREC qrels, and answers in the submission format."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rerank.errors import FileError, blaming, rows_as_lines
from rerank.evaluation.classes import Classes
from rerank.evaluation.qrels import Answers, Qrels
from rerank.formats import nested, read, tables, write
from rerank.formats.lists import check_lines, read_lines
from rerank.formats.streams import PathLike, label, reading, writing
from rerank.formats.text import (
    MARKS,
    Block,
    Separator,
    Text,
    as_lines,
    check_names,
    check_not_comment,
    check_words,
)
from rerank.ranking import Ranking
from rerank.ranking.names import matches, name_of, split_last, take, to_arrow
from rerank.ranking.runs import Run

_QRELS_SHAPE = "Lines of qrels are: query 0 document grade; the 0 may be left out of all."


def read_classes(path: PathLike) -> Classes:
    """Read `name:class` lines, in any order."""
    lines, numbers = read_lines(path)
    if not (sound := matches(lines, r"^[^:].*:.*[^:]$")).all():
        raise FileError(
            label(path),
            int(numbers[sound.argmin()]),
            f"expected name:class, not {name_of(lines, sound.argmin())[:80]!r}. "
            "Correct it, or remove the title or header.",
        )
    return Classes(*split_last(lines, ":"), path=label(path))


def write_classes(classes: Classes, path: PathLike) -> None:
    check_lines(classes.names)
    check_names(classes.labels, r"^$|[\r\n\x00]", "cannot be written as a class.")
    with writing(path) as stream:
        stream.write(as_lines(classes.names, ":", classes.labels).data)


def read_qrels(path: PathLike) -> Qrels:
    """Read judgments: TREC's `query 0 document grade`, BEIR's TSV, ranx's JSON, or Parquet."""
    with reading(path) as stream, blaming(label(path)):
        if stream.peek(8).startswith(tables.PARQUET_MAGIC):
            records = tables.Records(ranks=False)
            records.add(label(path), stream)
            return _as_qrels(records.run())
        if nested.looks_like(stream):
            return _as_qrels(nested.load(label(path), stream))
        block = Text(label(path), stream).whole()
    separator = _qrels_separator(block.head(1))
    first = block.head(1).fields(separator)
    width = 3 if len(first.values) == 3 else 4
    if len(first.values) == width and not matches(first.values, r"\d").any():  # BEIR's header
        block = replace(block, first_line=block.first_line + 1, data=block.data.split(b"\n", 1)[1])
    fields = block.fields(separator)
    if (uneven := fields.counts != width).any():
        raise fields.error(
            fields.starts[uneven.argmax()], f"expected {width} fields. {_QRELS_SHAPE}"
        )
    grades = fields.floats(_QRELS_SHAPE, column=width - 1)
    with rows_as_lines(fields.path, fields.lines):
        return Qrels(fields.column(0), fields.column(width - 2), grades)


def _as_qrels(run: Run) -> Qrels:
    queries, items = (
        pa.DictionaryArray.from_arrays(to_arrow(numbers), names)
        for numbers, names in ((run.queries, run.query_names), (run.items, run.item_names))
    )
    return Qrels(queries, items, run.scores)


def _qrels_separator(first: Block) -> Separator:
    """In a table with tabs or commas, ids may hold spaces."""
    line = first.data.decode().strip()
    if re.fullmatch(r'[^\s"]+\s+(Q0|\d+)\s+\S+\s+\S+|[^\s"]+ +[^\s,;]+ +\S+', line):
        return "spaces"
    return next((mark for mark in MARKS if line.rstrip(mark).count(mark) in (2, 3)), "spaces")


def write_qrels(qrels: Qrels, path: PathLike) -> None:
    check_words(qrels.query_names, "qrels")
    check_not_comment(name_of(qrels.query_names, 0))
    check_words(qrels.item_names, "qrels")
    queries, items = take(qrels.query_names, qrels.queries), take(qrels.item_names, qrels.items)
    with writing(path) as stream:
        stream.write(as_lines(queries, " 0 ", items, " ", take(None, qrels.grades)).data)


def read_answers(path: PathLike) -> Answers:
    """Read a submission that has one right item for each query."""
    table = read(path, format="submission", layout="gallery")
    if (uneven := table.lengths != 1).any():
        query = name_of(table.query_names, uneven.argmax())
        cause = f"query {query!r} needs exactly one answer. For several, use --qrels."
        raise FileError(label(path), None, cause)
    return Answers(
        take(table.query_names, np.arange(len(table))), take(table.item_names, table.items[:, 0])
    )


def write_answers(answers: Answers, path: PathLike) -> None:
    items = answers.items[np.argsort(answers.queries), None]
    names = {"query_names": answers.query_names, "item_names": answers.item_names}
    write(Ranking(items, **names, collection=False), path, "submission")
