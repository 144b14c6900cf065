"""JSON, a few queries at a time: `{query: {item: score}}` or `{query: [item, ...]}`."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from io import BufferedReader
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rerank import limits
from rerank.errors import FileError, RerankError
from rerank.formats import text
from rerank.formats.source import Source
from rerank.formats.spelling import join_rows, spliced
from rerank.formats.streams import check_fits
from rerank.formats.trec import readable_scores
from rerank.kernels.types import PADDING, Array, Floats
from rerank.ranking import Ranking
from rerank.ranking.names import (
    STRING,
    Names,
    as_names,
    matches,
    take,
    to_arrow,
    to_bytes,
    to_numpy,
)
from rerank.ranking.paged import Paged
from rerank.ranking.records import RECORD_BYTES
from rerank.ranking.said import Said, from_hits

_SKIPPED = r"(\s++|(#|//)[^\r\n]*+)*+"
_START = re.compile(rf"""(\xef\xbb\xbf)?{_SKIPPED}(\{{\s*["'}}]|(?P<list>\[\s*["{{\[]))""".encode())
_GAP = re.compile(_SKIPPED)
_SHAPE = 'expected {"query": {"item": number, ...}, ...} or {"query": ["item", ...], ...}.'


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
        self._parser = json.JSONDecoder(object_pairs_hook=_without_repeats)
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
            except ValueError as error:
                raise self.error(str(error)) from None

    def end(self) -> None:
        if self.peek():
            raise self.error("this is not valid JSON (more follows its end). Keep one object.")


def _rows(path: str, stream: BufferedReader) -> Iterator[tuple[Any, Any]]:
    """Each query with its results. In a list of lists, the query is None."""
    scanner, count, splits = Scanner(path, stream), 0, list[str]()
    end = "}" if (mark := scanner.mark("{[")) == "{" else "]"
    while mark != end:
        query = None
        if (start := scanner.peek()) == end and mark == ",":
            raise scanner.error("a comma follows the last query. Remove it.")
        if start != ('"' if end == "}" else "["):
            raise scanner.error(f"{_SHAPE} Save a table as CSV or Parquet.")
        if end == "}":
            query, _ = scanner.value(), scanner.mark(":")
        if not isinstance(row := scanner.value(), dict | list):
            raise scanner.error(_SHAPE)
        inner = list(islice(row.values(), 1)) if isinstance(row, dict) else []
        if inner and isinstance(inner[0], dict):  # MTEB's {subset: {split: {query: ...}}}
            if len(splits := splits + [f"{query}/{split}" for split in row]) > 1:
                raise scanner.error(f"it holds {' and '.join(splits[:2])}. Keep one split.")
            yield from inner[0].items()
        elif query != "mteb_model_meta":
            yield query, row
        count += len(row) + 2
        check_fits(stream, RECORD_BYTES * count, text.IN_PARTS)
        mark = scanner.mark(f",{end}")
    scanner.end()


def load(path: str, stream: BufferedReader) -> Said:
    start = _START.match(stream.peek(4096))
    return from_hits(_rows(path, stream), by_id=not (start and start["list"]))


def read(source: Source) -> list[Said]:
    return [replace(load(source.path, source.stream), origin=source.origin("json"))]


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
    return spliced(spelled, take(as_names(["", ".0"]), to_numpy(whole).view(np.uint8)))


def write(lists: Paged) -> Iterator[Array]:
    outline = lists.outline
    items = _escaped(outline.item_names)

    def lines(piece: Ranking) -> Array:
        listed = piece.items != PADDING
        documents, scores = readable_scores(piece, np.float64)
        if items is not outline.item_names:
            documents = take(items, piece.items[listed])
        pairs = spliced('"', documents, '": ', _floats(scores[listed]))
        rows = join_rows(pairs, piece.lengths, ", ")
        return to_bytes(spliced(',\n"', _escaped(piece.query_names), '": {', rows, "}"))[0]

    blocks = lists.map(lines)
    opening, closing = (np.frombuffer(mark, np.uint8) for mark in (b"{", b"\n}\n"))
    return chain([opening, next(blocks)[1:]], blocks, [closing])  # no comma before the first
