"""Runs and judgments as records in Parquet files."""

from collections.abc import Iterator
from io import BufferedReader, BytesIO

import numpy as np
import pyarrow as pa

from rerank import interop, limits
from rerank.errors import FileError, blaming
from rerank.formats.options import Format, Options
from rerank.formats.trec import readable_scores
from rerank.kernels.blocks import stream_blocks
from rerank.kernels.types import PADDING, Array
from rerank.names import take, to_arrow
from rerank.ranking import Origin, Ranking

PARQUET_MAGIC = b"PAR1\x15"  # with the first byte of what follows, since a name may start so too


def load_parquet(path: str, stream: BufferedReader) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    data = stream.read()
    try:
        file = ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        # Repeated values take next to no room in the file, and some bytes each in memory.
        unpacked = sum(max(c.total_uncompressed_size, 8 * c.num_values) for c in chunks)
        with blaming(path):
            limits.check_unpacked(len(data), unpacked, "save it in several smaller files.")
            limits.check_memory(2 * unpacked, "reading it", "Work on fewer queries at a time.")
        return file.read()
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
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


def write_parquet(ranking: Ranking, format: Format) -> Iterator[Array]:
    """A row group at a time, under ranx's names, with scores that sort back into the same order."""
    from pyarrow.parquet import ParquetWriter

    def records(block: slice) -> pa.Table:
        listed = ranking.items[block] != PADDING
        rows, ranks = np.nonzero(listed)
        documents, scores = readable_scores(ranking, block, np.float64)
        queries = take(ranking.query_names, rows + block.start)
        columns = queries, documents, to_arrow(ranks + 1), to_arrow(scores[listed])
        return pa.table(dict(zip(("q_id", "doc_id", "rank", "score"), columns, strict=True)))

    def drained() -> Array:
        written = np.frombuffer(sink.getvalue(), np.uint8)
        sink.seek(0)
        sink.truncate()
        return written

    sink = BytesIO()
    with ParquetWriter(sink, records(slice(0, 1)).schema) as writer:
        for table in stream_blocks(records, ranking.items.shape, cells=1 << 20):
            writer.write_table(table)
            yield drained()
    yield drained()
