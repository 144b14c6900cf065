"""Single NumPy arrays, read without trusting their headers. Nothing is unpickled."""

import io
import math
import mmap
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np

from rerank import limits
from rerank.errors import RerankError
from rerank.formats.streams import file_size
from rerank.kernels.blocks import BLOCK_CELLS
from rerank.kernels.types import Array

MAGIC = b"\x93NUMPY"
MAPPED_BYTES = 1 << 28
"""Arrays of this size stay on disk. Smaller ones are read, so that their file may change."""

_CHUNK = 1 << 24
_LONGEST_HEADER = 10_000


def damaged(detail: object) -> RerankError:
    return RerankError(f"it is damaged, or not a file of plain arrays ({detail}).")


@dataclass(frozen=True)
class Header:
    """What an array claims to be."""

    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def view(self, buffer: Any, offset: int = 0) -> Array:
        array = np.ndarray(
            self.shape, self.dtype, buffer, offset, order="F" if self.by_column else "C"
        )
        return array.astype(self.dtype.newbyteorder("="), copy=False)

    def check_size(self, there: int) -> None:
        if self.nbytes > there:
            raise RerankError(
                f"its header claims the shape {self.shape}, which needs "
                f"{limits.size(self.nbytes)}, but only {limits.size(there)} follow. It is damaged "
                "or cut short: copy or save it again."
            )


def read_header(stream: BinaryIO, size: int | None) -> Header:
    """The header at the start of a stream, which has `size` bytes if that is known."""
    try:
        first = np.lib.format.read_magic(stream) == (1, 0)
        prefix = stream.read(2 if first else 4)
        text = stream.read(min(int.from_bytes(prefix, "little"), _LONGEST_HEADER))
        parse = (
            np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        )
        with warnings.catch_warnings(action="ignore"):  # about old spellings
            header = Header(*parse(io.BytesIO(prefix + text)))
    except (ValueError, TypeError, LookupError, SyntaxError, TokenError, RecursionError) as error:
        raise damaged(str(error)[:80]) from None
    if header.dtype.kind not in "biufSU" or header.dtype.itemsize == 0:
        raise damaged(f"it holds {header.dtype}")
    if len(header.shape) > 8 or not all(type(n) is int and 0 <= n < 2**62 for n in header.shape):
        raise damaged(f"its shape is {header.shape}")
    if size is not None:
        header.check_size(size - len(MAGIC) - 2 - len(prefix + text))
    if header.nbytes == 0 and max(header.shape) >= 2**31:
        raise damaged(f"its shape is {header.shape}")
    return header


def read_values(stream: BinaryIO, header: Header) -> Array:
    """The array that follows its header."""
    job = f"an array of the shape {header.shape}"
    limits.check_memory(header.nbytes, job, "Save it uncompressed, or in parts.")
    buffer = np.empty(header.nbytes, np.uint8)
    for start in range(0, len(buffer), _CHUNK):
        part = buffer[start : start + _CHUNK]
        if (count := stream.readinto(part)) < len(part):  # type: ignore[attr-defined]
            header.check_size(start + count)
    return header.view(buffer)


def whole(stream: BinaryIO, header: Header) -> Array:
    """The array of a .npy file, after its header. A large one stays on disk."""
    # Windows cannot replace a file that is mapped, and an output may name an input.
    if header.nbytes >= MAPPED_BYTES and sys.platform != "win32" and file_size(stream):
        with suppress(OSError):  # a cap on memory, or a file system that does not map
            memory = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            return np.require(header.view(memory, stream.tell()), requirements="A")
    return read_values(stream, header)


def row_blocks(stream: BinaryIO, header: Header, least: int) -> Iterator[Array]:
    """A table's rows, a few at a time. The first block has at least `least` of them."""
    rows, width = header.shape
    step, start = max(1, BLOCK_CELLS // width), 0
    array = whole(stream, header) if header.by_column else None
    while start < rows:
        count = min(rows - start, step if start else max(step, least))
        if array is None:
            yield read_values(stream, Header((count, width), False, header.dtype))
        else:
            yield np.ascontiguousarray(array[start : start + count])
        start += count


def load(stream: BinaryIO) -> Array:
    return whole(stream, read_header(stream, file_size(stream)))
