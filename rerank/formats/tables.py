"""Runs and judgments as records in Parquet files, a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rerank import limits
from rerank.errors import FileError, RerankError, blaming
from rerank.formats.options import Options
from rerank.formats.streams import file_size, read_all
from rerank.formats.text import IN_PARTS
from rerank.formats.trec import readable_scores
from rerank.kernels.blocks import map_ordered, stream_blocks
from rerank.kernels.rows import Growing
from rerank.kernels.types import PADDING, Floats, Items
from rerank.ranking import Origin, Ranking, interop
from rerank.ranking.names import STRING, Names, encode, take, to_arrow
from rerank.ranking.runs import RECORD_BYTES, Run
from rerank.ranking.vocabulary import Vocabulary

PARQUET_MAGIC = b"PAR1\x15"  # with the first byte of what follows, since a name may start so too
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


class _Ids:
    """A column of ids. A batch's ids are spelled out only once each, however often they occur."""

    def __init__(self, batch: int) -> None:
        self._names, self._codes, self._count = Vocabulary(batch), Growing(np.int32), 0

    def add(self, names: Names, numbers: Items) -> None:
        self._names.add(names)
        self._codes.add(numbers + self._count)
        self._count += len(names)

    def finish(self) -> tuple[Names, Items]:
        names, numbers = self._names.finish()
        return names, numbers[self._codes.view()]


def _encoded(
    columns: list[str], batch: pa.RecordBatch
) -> tuple[tuple[Names, Items], tuple[Names, Items], Floats]:
    batch.validate(full=True)
    with interop.typed_columns(batch, columns) as (queries, items, scores):
        return encode(queries), encode(items), scores


class Records:
    """The records of some files. With `ranks`, those serve where scores are missing."""

    def __init__(self, *, ranks: bool = True) -> None:
        self._queries, self._items, self._scores = _Ids(1 << 18), _Ids(1 << 23), Growing(float)
        self._ranks = ranks

    def add(self, path: str, stream: BufferedReader) -> None:
        with _opened(path, stream) as file:
            columns = interop.column_names(file.schema_arrow.names, ranks=self._ranks)
            batches = file.iter_batches(_BATCH, columns=columns, use_threads=False)
            for queries, items, scores in map_ordered(partial(_encoded, columns), batches):
                self._queries.add(*queries)
                self._items.add(*items)
                self._scores.add(scores)
                count = len(self._scores)
                limits.check_memory(RECORD_BYTES * count, f"{count:,} records", IN_PARTS)

    def run(self) -> Run:
        return Run(*self._queries.finish(), *self._items.finish(), self._scores.view())


def read(path: str, files: Iterable[tuple[str, BufferedReader]], options: Options) -> Ranking:
    """The run in a file, or in all the files of a folder."""
    records = Records()
    for name, stream in files:
        records.add(name, stream)
    with blaming(path):
        arguments = interop.from_named_rows(
            **records.run().sorted(), lists=options.lists, collection=options.collection
        )
        return Ranking(**arguments, origin=Origin(path, "parquet"), copy=False)


def write(ranking: Ranking, stream: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    def records(block: slice) -> pa.Table:
        rows, ranks = np.nonzero(ranking.items[block] != PADDING)
        documents, scores = readable_scores(ranking, block, np.float64)
        queries = take(ranking.query_names, rows + block.start)
        columns = [queries, documents, to_arrow(ranks + 1), to_arrow(scores[rows, ranks])]
        return pa.table(columns, names=list(_SCHEMA))

    # Ids that overflow a dictionary page are spelled out each time, and are slow to read.
    how = {"write_page_checksum": True, "dictionary_pagesize_limit": 1 << 24}
    with ParquetWriter(stream, pa.schema(_SCHEMA), **how) as writer:
        for table in stream_blocks(records, ranking.items.shape, _BATCH):
            writer.write_table(table)
