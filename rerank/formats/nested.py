"""The JSON of ranx and BEIR: `{query: {item: number}}`."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from rerank import interop
from rerank.errors import FileError, blaming
from rerank.formats.options import Format, Options
from rerank.formats.text import Text
from rerank.formats.trec import readable_scores
from rerank.kernels.types import Array
from rerank.ranking import Origin, Ranking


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


def read_json(text: Text, options: Options) -> Ranking:
    run = load_nested(text)
    with blaming(text.path):
        rows = interop.from_dict(run)
        arguments = interop.from_named_rows(
            **rows, lists=options.lists, collection=options.collection
        )
        return Ranking(**arguments, origin=Origin(text.path, "json"))


def write_json(ranking: Ranking, format: Format) -> Iterator[Array]:
    rows = (
        f"{json.dumps(query)}: {json.dumps(row)}"
        for query, row in ranking.replace(
            scores=readable_scores(ranking, slice(None), np.float64)[1]
        )
        .to_dict()
        .items()
    )
    yield np.frombuffer(("{\n" + ",\n".join(rows) + "\n}\n").encode(), np.uint8)
