"""Compiling with Numba: on first use, once for each kernel, and cached on disk."""

import functools
import inspect
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import DTypeLike

from rerank.kernels.cache import KernelCache
from rerank.kernels.types import Array

P = ParamSpec("P")
R = TypeVar("R")

# Kernels allocate nothing, so they can do without Numba's reference counting, which is slow.
_OPTIONS = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call."""
    return cast(
        Callable[P, R], numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)
    )


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls, with positional arguments.

    It may write only to parameters named `out…` or `scratch…`. The others arrive read-only, since
    Numba would compile again for each mix of writable and read-only arrays.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable, or the source is in no file
        compiled._cache = KernelCache(function)
    writable = [
        name.startswith(("out", "scratch")) for name in inspect.signature(function).parameters
    ]

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        pairs = zip(arguments, writable, strict=True)
        return compiled(*(value if written else _read_only(value) for value, written in pairs))

    vars(call)["compiled"] = compiled
    return cast(Callable[P, R], call)


def _read_only(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_read_only, value))
    if isinstance(value, np.ndarray):
        value = np.ascontiguousarray(value).view()
        value.flags.writeable = False
    return value


class Scratch(threading.local):
    """A zeroed array for each thread. Kernels zero what they used, so it serves every block."""

    def __init__(self, size: int, dtype: DTypeLike) -> None:
        self.array: Array = np.zeros(size, dtype)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause that the first use of a method brings."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("rerank."):
            self.said = True
            logging.getLogger("rerank").info("Compiling for first use; later runs start at once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
