"""The JSON of ranx and BEIR, `{query: {item: number}}`, a few queries at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rerank import limits
from rerank.errors import FileError, RerankError, blaming
from rerank.formats import text
from rerank.formats.options import Format, Options
from rerank.formats.streams import check_fits
from rerank.formats.trec import readable_scores
from rerank.kernels.blocks import BLOCK_CELLS, stream_blocks
from rerank.kernels.rows import Growing
from rerank.kernels.types import PADDING, Array, Floats
from rerank.ranking import Origin, Ranking, interop
from rerank.ranking.names import (
    STRING,
    Names,
    as_names,
    distinct,
    matches,
    take,
    to_arrow,
    to_numpy,
)
from rerank.ranking.runs import RECORD_BYTES, Run
from rerank.ranking.vocabulary import Vocabulary

_SKIPPED = r"(\s++|(#|//)[^\r\n]*+)*+"
_START = re.compile(rf"""(\xef\xbb\xbf)?{_SKIPPED}(\{{\s*["'}}]|\[\s*["{{\[])""".encode())
_GAP = re.compile(_SKIPPED)
_SHAPE = 'expected {"query": {"item": number, ...}, ...}.'


def looks_like(stream: BufferedReader) -> bool:
    return bool(_START.match(stream.peek(4096)))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        twice = next(
            key for (key, _), first in zip(pairs, [*found, None], strict=False) if key != first
        )
        raise RerankError(f"the key {twice!r} occurs twice. Keep one of them.")
    return found


class Scanner:
    """JSON values and the marks between them, from a window that moves along the file."""

    def __init__(self, path: str, stream: BufferedReader) -> None:
        self._path, self._stream = path, stream
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")()
        self._parser = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_int=float)
        self._window, self._at, self._line = "", 0, 1

    def _more(self) -> bool:
        rest = self._window[self._at :]
        limits.check_memory(16 * len(rest), "one JSON value", "Check that its braces close.")
        data = self._stream.read(max(text.BLOCK_BYTES, len(rest)))
        try:
            more = self._decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            line = self._line + self._window.count("\n") + data.count(b"\n", 0, error.start)
            raise FileError(self._path, line, text.NOT_UTF8) from None
        if data:
            self._line += self._window.count("\n", 0, self._at)
            self._window, self._at = rest + more, 0
        return bool(data)

    def error(self, cause: str, at: int | None = None) -> FileError:
        lines = self._window.count("\n", 0, self._at if at is None else at)
        return FileError(self._path, self._line + lines, cause)

    def peek(self) -> str:
        """The next character that is neither space nor a comment, or "" at the end."""
        while (gap := _GAP.match(self._window, self._at)) and gap.end() >= len(self._window) - 1:
            if not self._more():
                break
        assert gap is not None
        self._at = gap.end()
        return self._window[self._at : self._at + 1]

    def mark(self, marks: str) -> str:
        if not (found := self.peek()) or found not in marks:
            raise self.error(f"this is not valid JSON (expected {' or '.join(marks)}).")
        self._at += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                found, self._at = self._parser.raw_decode(self._window, self._at)
                return found
            except json.JSONDecodeError as error:
                if not self._more():
                    raise self.error(f"this is not valid JSON ({error.msg}).", error.pos) from None
            except RecursionError:
                raise self.error("this is not valid JSON (it nests too deeply).") from None
            except RerankError as error:
                raise self.error(str(error)) from None

    def end(self) -> None:
        if self.peek():
            raise self.error("this is not valid JSON (more follows its end). Keep one object.")


def _rows(path: str, stream: BufferedReader) -> Iterator[tuple[str, dict[str, float]]]:
    scanner, mark = Scanner(path, stream), "{"
    if scanner.peek() != "{":
        raise FileError(path, None, _SHAPE)
    scanner.mark("{")
    while mark != "}":
        if (start := scanner.peek()) != '"':
            stray = mark == "," and start == "}"
            raise scanner.error("a comma follows the last query. Remove it." if stray else _SHAPE)
        query, _, row = scanner.value(), scanner.mark(":"), scanner.value()
        if not isinstance(row, dict):
            raise scanner.error(_SHAPE)
        if not {*map(type, row.values())} <= {float}:
            item = next(item for item, value in row.items() if type(value) is not float)
            raise scanner.error(f"{item!r} has no plain number for query {query!r}: {_SHAPE}")
        yield query, row
        mark = scanner.mark(",}")
    scanner.end()


def load(path: str, stream: BufferedReader) -> Run:
    queries, lengths, items, scores = list[str](), list[int](), Vocabulary(), Growing(float)
    ids, values, count = list[str](), list[float](), 0

    def keep() -> None:
        items.add(as_names(ids))
        scores.add(np.array(values))
        ids.clear()
        values.clear()

    with blaming(path):
        for query, row in _rows(path, stream):
            queries.append(query)
            lengths.append(len(row))
            ids += row
            values += row.values()
            count += len(row) + 2
            if len(ids) > BLOCK_CELLS or len(queries) % BLOCK_CELLS == 0:
                keep()
                check_fits(stream, RECORD_BYTES * count, text.IN_PARTS)
        keep()
        rows = np.repeat(np.arange(len(queries), dtype=np.int32), lengths)
        return Run(distinct(queries), rows, *items.finish(), scores.view())


def read(path: str, stream: BufferedReader, options: Options) -> Ranking:
    with blaming(path):
        arguments = interop.from_named_rows(
            **load(path, stream).sorted(), lists=options.lists, collection=options.collection
        )
        return Ranking(**arguments, origin=Origin(path, "json"), copy=False)


def _escaped(names: Names | None) -> Names | None:
    """As between JSON's quotes, in ASCII."""
    if names is None or not (odd := matches(names, r'[^ -~]|["\\]')).any():
        return names
    spelled = [json.dumps(name)[1:-1] for name in take(names, np.flatnonzero(odd)).to_pylist()]
    return pc.replace_with_mask(names, to_arrow(odd), as_names(spelled))


def _floats(values: Floats) -> Names:
    """Spelled so that Python's parser gives floats."""
    spelled = to_arrow(values).cast(STRING)
    if np.isinf(values).any():
        spelled = pc.replace_substring(spelled, "inf", "Infinity")
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(spelled, "-"))
    return text.spliced(spelled, take(as_names(["", ".0"]), to_numpy(whole).view(np.uint8)))


def write(ranking: Ranking, format: Format) -> Iterator[Array]:
    queries, items = _escaped(ranking.query_names), _escaped(ranking.item_names)

    def lines(block: slice) -> Array:
        listed, rows = ranking.items[block] != PADDING, np.arange(block.start, block.stop)
        documents, scores = readable_scores(ranking, block, np.float64)
        if items is not ranking.item_names:
            documents = take(items, ranking.items[block][listed])
        pairs = text.spliced('"', documents, '": ', _floats(scores[listed]))
        lists = text.join_rows(pairs, ranking.lengths[block], ", ")
        ends = take(as_names(["}", "},"]), (rows < len(ranking) - 1).view(np.uint8))
        return text.as_lines('"', take(queries, rows), '": {', lists, ends)

    opening, closing = (np.frombuffer(mark, np.uint8) for mark in (b"{\n", b"}\n"))
    return chain([opening], stream_blocks(lines, ranking.items.shape), [closing])
