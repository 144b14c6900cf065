"""Opening files and the standard streams, compressed or not. Output is whole or not at all."""

import errno
import gzip
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path, PurePath
from typing import IO, Any, BinaryIO, cast

import pyarrow as pa

from rerank import limits
from rerank.errors import FileError
from rerank.formats.terminal import Screen

PathLike = str | os.PathLike[str]

_SAMPLE_BYTES = 1 << 24  # enough of a file to judge the rest by
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".br": "brotli"}
_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY&SY",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
}
_FOREIGN = (
    ".7z .arrow .avro .db .docx .feather .h5 .hdf5 .joblib .jsonl .mat .ndjson .npy .ods .orc .pdf "
    ".pickle .pkl .pt .pth .rds .safetensors .sqlite .tar .tgz .xls .xlsx .xml .xz .yaml .yml .zip"
)


def extension(path: PathLike) -> str:
    """A path's extension in lower case, after that of any compression is taken off."""
    name = PurePath(os.fspath(path).lower())
    return PurePath(name.stem).suffix if name.suffix in _CODECS else name.suffix


def check_writable(path: PathLike, *, text: bool = False) -> None:
    """Refuse a name that promises a format that we do not write."""
    if (found := extension(path)) in _FOREIGN.split() + [".json", ".npz", ".parquet"] * text:
        cure = "Name it .txt." if text else "For NumPy, name it .npz; for a spreadsheet, .csv."
        raise FileError(label(path), None, f"this cannot be written as a {found} file. {cure}")


def label(path: PathLike) -> str:
    """The path as messages show it."""
    return "stdin" if path == "-" else os.fspath(path)


class _Counted(io.RawIOBase):
    """A stream of `size` bytes, if that is known. Unlike a pipe, it fills every request."""

    def __init__(self, source: Any, size: int | None) -> None:
        self._source, self.size, self.count = source, size, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.count += (count := int(self._source.readinto(buffer)))
        return count


class _Unpacked(_Counted):
    """What a compressed stream holds, unless that is far more than it should."""

    def __init__(self, packed: _Counted, codec: str) -> None:
        if codec == "gzip":  # Python's reader also takes the padding of tapes and disks
            super().__init__(gzip.GzipFile(fileobj=cast(BinaryIO, packed)), None)
        else:
            super().__init__(pa.CompressedInputStream(packed, codec), None)
        self.packed, self.trusted = packed, False

    def readinto(self, buffer: Any) -> int:
        if self.count > _SAMPLE_BYTES and not self.trusted:
            size = self.packed.size or self.packed.count
            expected = self.count * size / self.packed.count
            limits.check_unpacked(size, expected, "unpack it first.")
        try:
            return super().readinto(buffer)
        except (OSError, zlib.error) as error:
            raise EOFError(error) from None


def file_size(stream: BinaryIO) -> int | None:
    """The size of the ordinary file that a stream reads directly, or None."""
    if not isinstance(getattr(stream, "raw", None), io.FileIO):
        return None
    status = os.fstat(stream.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def allow_repetition(stream: BufferedReader) -> None:
    """Let a stream unpack to any size. A matrix of short lists is one value, nearly all over."""
    if isinstance(stream.raw, _Unpacked):
        stream.raw.trusted = True


def check_fits(stream: BinaryIO, needed: int, way_out: str) -> None:
    """Refuse a file early, judging by the memory `needed` for what has been read of it."""
    if needed < _SAMPLE_BYTES:
        return
    raw = getattr(stream, "raw", None)
    if isinstance(raw, _Unpacked):
        size, done = raw.packed.size, raw.packed.count
    else:
        done = stream.tell() if (size := file_size(stream)) else 1
    job = "reading it" if size else "reading it any further"
    limits.check_memory(needed * (size or done) / done, job, way_out)


def read_all(stream: BinaryIO) -> bytes:
    """The rest of a stream, if it fits in memory."""
    data = io.BytesIO()
    while data.write(stream.read(_SAMPLE_BYTES)):
        check_fits(stream, 2 * data.tell(), "Give it as a file that is not compressed.")
    return data.getvalue()


@contextmanager
def reading(path: PathLike) -> Iterator[BufferedReader]:
    """The file's bytes, unpacked if they are compressed. `-` is standard input."""
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            size = None if path == "-" else file_size(file)
            stream: Any = file if size else BufferedReader(_Counted(file, None))
            codecs = [codec for codec, magic in _MAGIC.items() if re.match(magic, stream.peek(10))]
            if Path(path).suffix.lower() == ".br":  # Brotli has no mark of its own
                codecs = ["brotli"]
            if codecs:
                stream = BufferedReader(_Unpacked(_Counted(stream, size), codecs[0]), 1 << 16)
            elif stream.peek(6).startswith(b"\xfd7zXZ"):
                raise FileError(label(path), None, "it is compressed with xz. Unpack it first.")
            yield stream
    except limits.TooLarge as error:
        raise FileError(label(path), None, str(error)) from None
    except (EOFError, zlib.error) as error:
        raise FileError(label(path), None, f"it is damaged or cut short ({error}).") from None
    except OSError as error:
        raise FileError(label(path), None, f"cannot read it: {error.strerror or error}.") from None


@contextmanager
def writing(path: PathLike, *, text: bool = False) -> Iterator[IO[bytes]]:
    """A stream that replaces the file once it is complete. `-` is standard output.

    With `text`, only plain lines will be written, which the name must not contradict.
    """
    if path == "-":
        sys.stdout.flush()
        yield _guarded(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    check_writable(path, text=text)
    try:
        with ExitStack() as stack:
            stream: Any = _guarded(stack.enter_context(_replacing(Path(path))))
            if (codec := _CODECS.get(Path(path).suffix.lower())) == "gzip":  # Arrow's is slow
                stream = stack.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
            elif codec is not None:  # Arrow closes what it writes to, so it gets a copy
                copy = os.fdopen(os.dup(stream.fileno()), "wb")
                stream = stack.enter_context(pa.CompressedOutputStream(copy, codec))
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(label(path), None, f"cannot write it: {error.strerror or error}.") from None


def _guarded(stream: IO[bytes]) -> IO[bytes]:
    """Files and pipes get the bytes as they are, but a terminal would obey some of them."""
    return cast(IO[bytes], Screen(stream, sys.stdout.encoding)) if stream.isatty() else stream


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    # Devices and pipes cannot be replaced, and /dev/stdout may stand for a file that is added to.
    if path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))):
        with path.open("ab") as stream:
            yield stream
        return
    path = Path(os.path.realpath(path))
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
