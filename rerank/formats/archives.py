"""Archives of named arrays, as `np.savez` writes them. Nothing in them is taken on trust."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np

from rerank import limits
from rerank.errors import RerankError, blaming
from rerank.formats import npy
from rerank.formats.streams import file_size, read_all
from rerank.kernels.types import Array

MAGIC = b"PK\x03\x04"


@contextmanager
def loading(path: str, stream: BinaryIO) -> Iterator[dict[str, Array]]:
    """The arrays by name. Whatever then goes wrong is put down to the file."""
    with blaming(path):
        file = io.BytesIO(read_all(stream)) if file_size(stream) is None else stream
        try:
            yield dict(_arrays(file))
        except RerankError:
            raise
        except KeyError as error:
            raise npy.damaged(f"it lacks {error}") from None
        except (ValueError, TypeError, OverflowError, RuntimeError, BadZipFile) as error:
            raise npy.damaged(error) from None


def _arrays(file: BinaryIO) -> Iterator[tuple[str, Array]]:
    size = file.seek(0, io.SEEK_END)
    with ZipFile(file) as archive:
        entries = archive.infolist()
        if not all(entry.filename.endswith(".npy") for entry in entries):
            raise RerankError(
                "it is a zip archive or a workbook. Unpack it, or save the sheet as CSV."
            )
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise ValueError("NumPy does not compress like this")
        unpacked = sum(entry.file_size for entry in entries)
        limits.check_unpacked(size, unpacked, "save it without compression.")
        for entry in entries:
            with cast(BinaryIO, archive.open(entry)) as member:
                array = npy.read_values(member, npy.read_header(member, entry.file_size))
                member.read(1)  # the checksum is compared at the end
            yield entry.filename.removesuffix(".npy"), array


def save(stream: IO[bytes], **arrays: Any) -> None:
    """ZIP goes back to fill in sizes, which only an ordinary file allows."""
    direct = isinstance(stream, io.BufferedWriter) and stream.seekable() and stream.tell() == 0
    file = stream if direct else io.BytesIO()
    np.savez(file, **arrays)
    if isinstance(file, io.BytesIO):
        stream.write(file.getbuffer())
