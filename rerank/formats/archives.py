"""Archives of named arrays, as `np.savez` writes them. Large arrays stay on disk."""

import io
import mmap
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import GzipFile
from typing import IO, Any, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from rerank import limits
from rerank.errors import RerankError, blaming
from rerank.formats import npy
from rerank.formats.streams import file_size, read_all
from rerank.kernels.types import Array

MAGIC = b"PK\x03\x04"
_ALIGNMENT = 64
_ENTRY = struct.Struct("<26xHH")  # an entry's header, which ends with two lengths
_ZIP64_BYTES, _PADDING_ID = 20, 0xD935


@contextmanager
def loading(path: str, stream: BinaryIO) -> Iterator[dict[str, Array]]:
    """The arrays by name. Whatever then goes wrong is put down to the file."""
    maps: list[mmap.mmap] = []
    with blaming(path):
        file = io.BytesIO(read_all(stream)) if file_size(stream) is None else stream
        try:
            yield dict(_arrays(file, maps))
        except RerankError:
            raise
        except KeyError as error:
            raise npy.damaged(f"it lacks {error}") from None
        except (ValueError, TypeError, OverflowError, RuntimeError, BadZipFile) as error:
            raise npy.damaged(error) from None
    for memory in maps:  # checking them drew them in, and they may never be needed again
        memory.madvise(mmap.MADV_DONTNEED)


def _arrays(file: BinaryIO, maps: list[mmap.mmap]) -> Iterator[tuple[str, Array]]:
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
        packed = sum(entry.file_size for entry in entries if entry.compress_type != ZIP_STORED)
        limits.check_memory(packed, "unpacking it", "Save it without compression, or in parts.")
        for entry in entries:
            with cast(BinaryIO, archive.open(entry)) as member:
                header = npy.read_header(member, entry.file_size)
                array = _in_place(file, entry, header, member.tell(), maps)
                if array is None:
                    array = npy.read_values(member, header)
                    member.read(1)  # the checksum is compared at the end
            yield entry.filename.removesuffix(".npy"), array


def _in_place(
    file: BinaryIO, entry: ZipInfo, header: npy.Header, skip: int, maps: list[mmap.mmap]
) -> Array | None:
    if entry.compress_type != ZIP_STORED:
        return None
    file.seek(entry.header_offset)
    start = entry.header_offset + _ENTRY.size + sum(_ENTRY.unpack(file.read(_ENTRY.size)))
    if (memory := npy.mapped(file, header, start + skip)) is None:
        return None
    if zlib.crc32(memoryview(memory)[start : start + entry.file_size]) != entry.CRC:
        raise ValueError(f"Bad CRC-32 for file {entry.filename!r}")
    maps.append(memory)
    return header.view(memory, start + skip)


class _Forward(io.RawIOBase):
    """Counts what it writes, and cannot seek: gzip claims that it can, but cannot go back."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._count = stream, 0

    def write(self, data: Any) -> int:
        self._count += (count := self._stream.write(data))
        return count

    def tell(self) -> int:
        return self._count


def save(stream: IO[bytes], **arrays: Any) -> None:
    """Like `np.savez`, but each array starts where it can be mapped."""
    direct = not isinstance(stream, GzipFile) and stream.seekable() and stream.tell() == 0
    file = stream if direct else cast(IO[bytes], _Forward(stream))
    with ZipFile(file, "w") as archive:
        for name, value in arrays.items():
            entry = ZipInfo(f"{name}.npy")
            used = file.tell() + _ENTRY.size + len(entry.filename.encode()) + _ZIP64_BYTES + 4
            entry.extra = struct.pack("<HH", _PADDING_ID, gap := -used % _ALIGNMENT) + bytes(gap)
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
