"""Keeping compiled kernels on disk, for as long as the code that they came from is the same.

Numba's own files go by the date of a kernel's file alone, so they outlive a change to a helper in
another file, and a damaged one ends every later run. Here each file starts with a checksum of the
sources and of its own content. If that does not match, the kernel is compiled again.
"""

import functools
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import is_jitted

# Any kernel may hold constants, intrinsics and compiler options from these files.
_SHARED = frozenset(Path(__file__).parent.glob("*.py"))
_CHECKSUM_BYTES = sha256().digest_size


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba still chooses the folder, and turns machine code into bytes and back."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _Files(stem, _stamp(function))


class _Files:
    """A file for each key, which stands for the arguments' types and the processor."""

    def __init__(self, stem: Path, stamp: bytes) -> None:
        self._stem, self._stamp = stem, stamp

    def load(self, key: Any) -> Any:
        try:
            saved = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, code = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
        return pickle.loads(code) if checksum == self._checksum(code) else None

    def save(self, key: Any, compiled: Any) -> None:
        code, path = dumps(compiled), self._path(key)
        partial = Path(f"{path}.{os.urandom(4).hex()}.part")
        with suppress(OSError):  # a full disk only makes the next start slower
            try:
                partial.write_bytes(self._checksum(code) + code)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        return sha256(self._stamp + code).digest()


def _stamp(function: Callable[..., Any]) -> bytes:
    """The versions, and the content of every file that the function's code may come from."""
    versions = f"{sys.modules['rerank'].__version__} {numba.__version__}"
    files: set[Path] = set()
    _add_sources(function, files)
    return versions.encode() + b"".join(map(_digest, sorted(files | _SHARED)))


def _add_sources(function: Callable[..., Any], files: set[Path]) -> None:
    """Add the function's file, and in turn those of the helpers that this file imports."""
    file = Path(function.__code__.co_filename)
    if file not in files:
        files.add(file)
        for helper in filter(is_jitted, list(function.__globals__.values())):
            _add_sources(helper.py_func, files)


@functools.cache
def _digest(file: Path) -> bytes:
    return sha256(file.read_bytes()).digest()
