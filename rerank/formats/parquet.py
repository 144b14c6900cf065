"""Runs and judgments as records in Parquet files, a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rerank import limits
from rerank.errors import FileError, RerankError, blaming
from rerank.formats.source import Source
from rerank.formats.streams import file_size, read_all
from rerank.formats.text import IN_PARTS
from rerank.formats.trec import readable_scores
from rerank.kernels.types import PADDING
from rerank.ranking import Ranking, records
from rerank.ranking.names import STRING, take, to_arrow
from rerank.ranking.options import ColumnsLike
from rerank.ranking.paged import Paged
from rerank.ranking.records import Records
from rerank.ranking.said import Said

MAGIC = b"PAR1\x15"  # with the first byte of what follows, since a name may start so too
_BATCH = 1 << 20  # each brings its row group's whole dictionary along
_SCHEMA = {"q_id": STRING, "doc_id": STRING, "rank": pa.int64(), "score": pa.float64()}  # ranx's


@contextmanager
def _opened(path: str, stream: BufferedReader) -> Iterator[Any]:
    """The file, if what it says of itself fits. Text that it stores once is read once."""
    from pyarrow.parquet import ParquetFile

    data = None if (size := file_size(stream)) else read_all(stream)
    source = stream if data is None else pa.BufferReader(data)
    try:
        with blaming(path):
            # A column's own figures would say more, but asking a damaged file for them aborts.
            about = ParquetFile(source).metadata
            groups = [about.row_group(number) for number in range(about.num_row_groups)]
            # Repeated values take next to no room in the file, and some bytes each in memory.
            values = about.num_columns * sum(max(0, group.num_rows) for group in groups)
            unpacked = max(8 * values, sum(max(0, group.total_byte_size) for group in groups))
            way_out = "save it in several smaller files."
            limits.check_unpacked(size or len(data or b""), unpacked, way_out)
            limits.check_memory(16 * values, "reading it", IN_PARTS)
            texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
            file = ParquetFile(source, read_dictionary=texts, page_checksum_verification=True)
            try:
                next(file.iter_batches(1, use_threads=False), None)
            except (OSError, pa.ArrowNotImplementedError):  # as with text stored as differences
                file = ParquetFile(source, page_checksum_verification=True)
            yield file
    except RerankError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise FileError(path, None, f"it is damaged or cut short ({error}).") from None


def load_parquet(path: str, stream: BufferedReader) -> pa.Table:
    with _opened(path, stream) as file:
        table = file.read(use_threads=False)
        table.validate(full=True)
        return table


def load(
    files: Iterable[tuple[str, BufferedReader]], given: ColumnsLike | None, truth: bool
) -> Records:
    """The records in a file, or in all the files of a folder."""
    found = None
    for path, stream in files:
        with _opened(path, stream) as file:
            found = found or records.of_schema(file.schema_arrow, given, truth=truth)
            names = [found.header[column] for column in found.used]
            for batch in file.iter_batches(_BATCH, columns=names, use_threads=False):
                batch.validate(full=True)
                found.add(records.typed(found, [batch[name] for name in names]))
    assert found is not None
    return found


def read(source: Source) -> list[Said]:
    found = load([(source.path, source.stream)], source.options.columns, truth=False)
    return found.inputs(source.origin("parquet"))


def write(lists: Paged, stream: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    def table_of(piece: Ranking) -> pa.Table:
        rows, ranks = np.nonzero(piece.items != PADDING)
        documents, scores = readable_scores(piece, np.float64)
        queries = take(piece.query_names, rows)
        columns = [queries, documents, to_arrow(ranks + 1), to_arrow(scores[rows, ranks])]
        return pa.table(columns, names=list(_SCHEMA))

    # Ids that overflow a dictionary page are spelled out each time, and are slow to read.
    how = {"write_page_checksum": True, "dictionary_pagesize_limit": 1 << 24}
    with ParquetWriter(stream, pa.schema(_SCHEMA), **how) as writer:
        for table in lists.map(table_of, _BATCH):
            writer.write_table(table)
