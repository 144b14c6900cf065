"""Work in blocks on a thread pool. Blocks never depend on the thread count, so nor do results."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from math import prod
from typing import Any, TypeVar

import numpy as np

from rerank.kernels.types import Array

T = TypeVar("T")
R = TypeVar("R")

# A few arrays of this many cells fit in a core's cache, yet outweigh a call's overhead.
BLOCK_CELLS = 1 << 16

_threads: ContextVar[int | None] = ContextVar("threads", default=None)

Progress = Callable[[int, int], None]
on_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
"""Called with (blocks done, blocks in all), in the thread that asked for the work."""


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use at most `count` threads inside a `with` block; None means one per core."""
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or cores or 1


@contextmanager
def blas_threads(count: int | None = None) -> Iterator[None]:
    """Limit the threads of matrix products too, by default to as many as the pool has."""
    libraries = _blas("scipy.linalg" in sys.modules)  # SciPy brings one of its own
    with libraries.limit(limits=count or thread_count(), user_api="blas"):
        yield


@cache
def _blas(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()  # searches the loaded libraries, which takes milliseconds


_pools = threading.local()


def _pool(process: int, count: int, left_over: int) -> ThreadPoolExecutor:
    """Each calling thread and each fork keeps pools of its own, so that none waits for itself.

    Nested calls share the threads that are left over.
    """
    pools: dict[Any, ThreadPoolExecutor] = vars(_pools).setdefault("all", {})
    if (key := (process, count, left_over)) not in pools:
        pools[key] = ThreadPoolExecutor(count, initializer=_threads.set, initargs=(left_over,))
    return pools[key]


def map_ordered(function: Callable[[T], R], inputs: Iterable[T]) -> Iterator[R]:
    """Like `map`, on threads, and only a few inputs ahead of the consumer."""
    inputs = iter(inputs)
    count = thread_count()
    first = list(islice(inputs, count))
    if len(first) < 2:
        yield from map(function, chain(first, inputs))
        return
    pool = _pool(os.getpid(), count, count // len(first))
    pending: deque[Future[R]] = deque()
    try:
        for value in chain(first, inputs):
            pending.append(pool.submit(function, value))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _cut(shape: tuple[int, ...], cells: int) -> list[slice]:
    rows, width = shape
    count = -(-rows // max(1, cells // max(1, width)))
    if count > 1:  # equal blocks, in a number that two or four threads finish together
        count += -count % (2 if count < 3 else 4)
    step = max(1, -(-rows // max(1, count)))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def stream_blocks(
    function: Callable[[slice], R], shape: tuple[int, ...], cells: int = BLOCK_CELLS
) -> Iterator[R]:
    """Yield `function(block)` for consecutive slices of rows, each of up to `cells` cells."""
    blocks, report = _cut(shape, cells), on_progress.get()
    for done, result in enumerate(map_ordered(function, blocks), 1):
        if report:
            report(done, len(blocks))
        yield result


def map_blocks(
    function: Callable[[slice], R], shape: tuple[int, ...], cells: int = BLOCK_CELLS
) -> list[R]:
    """Run `function` on every block of rows, and return its results in order.

    If several blocks fail, the first one's error is raised.
    """
    if shape[0] == 1:  # a service's single query is spared the machinery
        return [function(slice(0, 1))]
    return list(stream_blocks(function, shape, cells))


def by_rows(function: Callable[..., Array], *arrays: Array, out: Array | None = None) -> Array:
    """`function(*arrays)`, if it treats each row alone: on threads, with small temporaries."""
    if out is None:
        first = function(*(array[:1] for array in arrays))
        out = np.empty((len(arrays[0]), *first.shape[1:]), first.dtype)

    def fill(block: slice) -> None:
        out[block] = function(*(array[block] for array in arrays))

    map_blocks(fill, (len(arrays[0]), prod(arrays[0].shape[1:])), 2 * BLOCK_CELLS)
    return out
