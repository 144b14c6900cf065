"""Refusing a job that cannot fit, before it starts, with the size it needs and the way out.

Linux hands out memory that it does not have, and kills the program minutes later.
"""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from rerank.errors import RerankError

MATRIX_CELLS = 10**10
"""The most values in a matrix that is written: 100,000 × 100,000."""

UNPACKED_BYTES, UNPACKED_RATIO = 10**9, 200
"""A compressed file may exceed either of these, but not both."""

_ALWAYS_FITS = 10**7
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLarge(RerankError):
    """A job that this machine cannot hold."""


def memory() -> float:
    """The bytes that a job may use: the least of the machine's, the container's and `ulimit -v`.

    The variable RERANK_MEMORY, in GB, overrides them.
    """
    if given := os.environ.get("RERANK_MEMORY"):
        with suppress(ValueError):
            if float(given) > 0:
                return float(given) * 1e9
        raise RerankError(f"RERANK_MEMORY must be a number of GB, such as 16, not {given!r}.")
    if sys.platform == "win32":  # it refuses at once what it cannot give
        return 2.0**47
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(_installed(), cap) if cap > 0 else _installed()


@cache
def _installed() -> int:
    found = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            found.append(int(Path(path).read_text()))
    return min(found)


def check_memory(needed: float, job: str, way_out: str) -> None:
    """Refuse a job of `needed` bytes that exceeds the memory. `job` is the sentence's subject."""
    if needed > _ALWAYS_FITS and needed > (there := memory()):
        raise TooLarge(
            f"{job} would need {size(needed)} of memory, and there is {size(there)}. {way_out}"
        )


def check_lists(count: int, depth: int, cell_bytes: int) -> None:
    """Refuse lists that do not fit once each is as long as the longest."""
    check_memory(
        int(count) * int(depth) * cell_bytes,
        f"{count:,} lists of depth {depth:,}",
        "Every list takes the room of the longest: shorten that, or work on fewer queries.",
    )


def check_items(count: int, item_bytes: int = 64) -> None:
    """Refuse work that takes room for every item number, listed or not."""
    check_memory(
        count * item_bytes,
        f"item numbers up to {count - 1:,}",
        'Number the items from 0 without gaps; if the numbers are names, give `format="named"`.',
    )


def check_matrix(rows: int, columns: int) -> None:
    """Refuse to write a matrix that would fill a disk, or take many hours."""
    if rows * columns > MATRIX_CELLS:
        raise TooLarge(
            f"a matrix of {rows:,} × {columns:,} would need at least {size(4 * rows * columns)} "
            f"as text, and the limit is {MATRIX_CELLS:,} values. Write ranked lists: npz keeps "
            "the scores too."
        )


def check_unpacked(packed: float, unpacked: float, way_out: str) -> None:
    """Refuse an archive that unpacks to far more than real data does."""
    if unpacked > UNPACKED_BYTES and unpacked > UNPACKED_RATIO * packed:
        raise TooLarge(
            f"its {size(packed)} would unpack to {size(unpacked)}, over {UNPACKED_RATIO} times "
            f"as much. If that is right, {way_out}"
        )


def size(count: float) -> str:
    """Bytes as people say them."""
    power = sum(count >= 1000**step for step in range(1, 6))
    unit = ("bytes", "kB", "MB", "GB", "TB", "PB")[power]
    return f"{count / 1000**power:,.{1 if power else 0}f} {unit}"
