"""Opening files, gzip and the standard streams. Output appears whole or not at all."""

import gzip
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from rerank.errors import FileError

PathLike = str | os.PathLike[str]


def label(path: PathLike) -> str:
    """The path as messages show it."""
    return "stdin" if path == "-" else os.fspath(path)


@contextmanager
def reading(path: PathLike) -> Iterator[BufferedReader]:
    """The file's bytes, unpacked if they are gzip. `-` is standard input."""
    try:
        with ExitStack() as stack:
            stream = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            if cast(BufferedReader, stream).peek(2).startswith(b"\x1f\x8b"):
                stream = cast(BufferedReader, stack.enter_context(gzip.GzipFile(fileobj=stream)))
            yield cast(BufferedReader, stream)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileError(label(path), None, f"it is damaged or cut short ({error}).") from None
    except OSError as error:
        raise FileError(label(path), None, f"cannot read it: {error.strerror or error}.") from None


@contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """A stream that replaces the file once it is complete. `-` is standard output."""
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(_replacing(Path(path)))
            if os.fspath(path).lower().endswith(".gz"):
                packer = gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0)
                stream = cast(IO[bytes], stack.enter_context(packer))
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(label(path), None, f"cannot write it: {error.strerror or error}.") from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
