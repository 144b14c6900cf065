"""Runs and judgments as records in Parquet files."""

from collections.abc import Iterator
from io import BufferedReader

import numpy as np
import pyarrow as pa

from rerank import interop
from rerank.errors import FileError, blaming
from rerank.formats.options import Format, Options
from rerank.formats.trec import readable_scores
from rerank.kernels.types import Array
from rerank.ranking import Origin, Ranking

PARQUET_MAGIC = b"PAR1\x15"  # with the first byte of what follows, since a name may start so too


def load_parquet(path: str, stream: BufferedReader) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    try:
        return ParquetFile(pa.BufferReader(stream.read()), page_checksum_verification=True).read()
    except (pa.ArrowException, OSError) as error:
        raise FileError(path, None, f"it is damaged or cut short ({error}).") from None


def read_parquet(path: str, stream: BufferedReader, options: Options) -> Ranking:
    return from_table(path, load_parquet(path, stream), options)


def from_table(path: str, table: pa.Table, options: Options) -> Ranking:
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


def write_parquet(ranking: Ranking, format: Format) -> Iterator[Array]:
    from pyarrow.parquet import write_table

    sink = pa.BufferOutputStream()
    table = interop.to_table(_separated(ranking))
    write_table(table.rename_columns(["q_id", "doc_id", "rank", "score"]), sink)  # ranx's names
    yield np.frombuffer(sink.getvalue(), np.uint8)
