"""Runs and judgments as records: Parquet files, and the JSON of ranx and BEIR."""

import json
from collections.abc import Iterator
from io import BufferedReader
from typing import Any

import numpy as np
import pyarrow as pa

from rerank import interop
from rerank.errors import FileError, blaming
from rerank.formats.options import Format, Options
from rerank.formats.text import Text
from rerank.formats.trec import readable_scores
from rerank.kernels.types import Array
from rerank.ranking import Origin, Ranking

PARQUET_MAGIC = b"PAR1\x15"  # with the first byte of what follows, since a name may start so too


def load_json(text: Text) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(
                key for key, first in zip(keys, [*found, None], strict=False) if key != first
            )
            raise FileError(text.path, None, f"the key {twice!r} occurs twice. Keep one of them.")
        return found

    block = text.whole()
    try:
        return json.loads(block.data, object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        line = block.first_line + getattr(error, "lineno", 1) - 1
        raise FileError(
            text.path, line, f"this is not valid JSON ({getattr(error, 'msg', error)})."
        ) from None


def load_nested(text: Text) -> dict[str, dict[str, Any]]:
    """`{query: {item: number}}`."""
    found = load_json(text)
    rows = found.values() if isinstance(found, dict) and found else [None]
    if not all(
        isinstance(row, dict) and {*map(type, row.values())} <= {int, float} for row in rows
    ):
        raise FileError(text.path, None, 'expected {"query": {"item": number, ...}, ...}.')
    return dict(found)


def load_parquet(path: str, stream: BufferedReader) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    try:
        return ParquetFile(pa.BufferReader(stream.read())).read()
    except (pa.ArrowException, OSError) as error:
        raise FileError(path, None, f"it is damaged or cut short ({error}).") from None


def read_json(text: Text, options: Options) -> Ranking:
    run = load_nested(text)
    with blaming(text.path):
        return _ranking(interop.from_dict(run), options, Origin(text.path, "json"))


def read_parquet(path: str, stream: BufferedReader, options: Options) -> Ranking:
    table = load_parquet(path, stream)
    with blaming(path):
        return _ranking(
            interop.from_records(*interop.columns_of(table)), options, Origin(path, "parquet")
        )


def _ranking(rows: interop.Arguments, options: Options, origin: Origin) -> Ranking:
    return Ranking(
        **interop.from_named_rows(**rows, lists=options.lists, collection=options.collection),
        origin=origin,
    )


def _separated(ranking: Ranking) -> Ranking:
    """With scores that sort back into the same order."""
    return ranking.replace(scores=readable_scores(ranking, slice(None), np.float64)[1])


def write_json(ranking: Ranking, format: Format) -> Iterator[Array]:
    rows = (
        f"{json.dumps(query)}: {json.dumps(row)}"
        for query, row in _separated(ranking).to_dict().items()
    )
    yield np.frombuffer(("{\n" + ",\n".join(rows) + "\n}\n").encode(), np.uint8)


def write_parquet(ranking: Ranking, format: Format) -> Iterator[Array]:
    from pyarrow.parquet import write_table

    sink = pa.BufferOutputStream()
    table = interop.to_table(_separated(ranking))
    write_table(table.rename_columns(["q_id", "doc_id", "rank", "score"]), sink)  # ranx's names
    yield np.frombuffer(sink.getvalue(), np.uint8)
