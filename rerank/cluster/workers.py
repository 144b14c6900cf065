"""Running a job's pieces on Dask's workers.

A job is an object that each worker builds once for itself from the same recipe, such as some
aligned inputs. A piece is a function of that object, and may run again if its worker dies.
"""

import logging
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, Generic, TypeVar

from rerank.errors import RerankError, require
from rerank.kernels.blocks import on_progress, threads
from rerank.registry import Method, Step
from rerank.registry.faults import package_of

T = TypeVar("T")
A = TypeVar("A")
R = TypeVar("R")

PATIENCE = 3
"""Seconds that a scheduler has to answer in."""

_log = logging.getLogger("rerank")


def connect(address: str) -> Any:
    """A Dask client of the scheduler at this address."""
    dask = require("distributed", extra="cluster")
    example = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
    try:
        if not address.strip():  # Dask would look for an address in its settings
            raise ValueError("it is empty")
        with warnings.catch_warnings():  # `check_installed` says which differences matter
            warnings.filterwarnings("ignore", "Mismatched versions")
            return dask.Client(address, timeout=PATIENCE, set_as_default=False)
    except OSError:
        raise RerankError(f"no Dask scheduler answers at {address}. {example}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise RerankError(f"{address!r} is not an address ({error}). {example}") from None


def check_installed(client: Any) -> None:
    """Refuse a cluster whose Python, Dask or rerank is not ours, before Dask fails less clearly."""
    _check_can_run_our_code(client)

    def version() -> str:  # an inner function travels as code, and so needs no rerank there
        try:
            return f"rerank {__import__('rerank').__version__}"
        except ImportError:
            return "no rerank"

    found = {"the scheduler": client.run_on_scheduler(version)}
    found |= {f"the worker {at}": v for at, v in client.run(version, on_error="ignore").items()}
    for who, theirs in found.items():
        if theirs != version():
            raise RerankError(f"{who} has {theirs}. Install {version()} there, as it is here.")


def _check_can_run_our_code(client: Any) -> None:
    """Another Python may crash on our bytecode, so this asks in a way that sends no code."""

    def essentials(report: dict[str, Any]) -> list[str]:
        major, minor, *_ = report["packages"]["python"].split(".")
        return [f"Python {major}.{minor}", f"Dask {report['packages']['distributed']}"]

    reports = client.get_versions()
    found = {"the scheduler": reports["scheduler"]}
    found |= {f"the worker {at}": report for at, report in reports["workers"].items()}
    for who, report in found.items():
        for theirs, ours in zip(essentials(report), essentials(reports["client"]), strict=True):
            if theirs != ours:
                raise RerankError(f"{who} has {theirs}, and here it is {ours}. Use one everywhere.")


class Job(Generic[T]):
    """The object that `make()` returns, built on the workers and never here.

    Args:
        client: A Dask client.
        make: What builds it.
        steps: The methods that it uses, so that the code of plugins is sent along.
        given: Results of `keep`, which become further arguments of `make`.
    """

    def __init__(
        self, client: Any, make: Callable[..., T], steps: Iterable[Step], *given: Any
    ) -> None:
        self._client = client
        with warnings.catch_warnings():  # Dask would have us scatter, but that dies with a worker
            warnings.filterwarnings("ignore", "Sending large graph")
            self._held = client.submit(_Held, _packed(make, steps), *given, pure=False)

    def keep(self, piece: Callable[[T], Any]) -> Any:
        """Have one worker run a piece, and leave the result on the cluster."""
        return self._client.submit(_run, self._held, piece, pure=False)

    def ask(self, piece: Callable[[T], R]) -> R:
        """Have one worker run a piece."""
        result: R = self._gather([self.keep(piece)])[0]
        return result

    def map(self, piece: Callable[[T, A], R], inputs: Sequence[A]) -> list[R]:
        """Share out a piece for each input."""
        count = len(inputs)
        return self._gather(
            self._client.map(_run, [self._held] * count, [piece] * count, inputs, pure=False)
        )

    def _gather(self, futures: list[Any]) -> list[Any]:
        from distributed import KilledWorker

        try:
            results = []
            for done, future in enumerate(futures, 1):
                results.append(self._wait_for(future))
                if report := on_progress.get():
                    report(done, len(futures))
            return results
        except KilledWorker:
            raise RerankError(
                "one piece of work ended several workers in turn. They may be short of memory, "
                "or a plugin may crash: see their logs."
            ) from None
        except CancelledError:
            raise RerankError("the scheduler went away, or the work was cancelled.") from None
        finally:
            for future in futures:  # after a fault or Ctrl-C, the others need not run
                future.release()

    def _wait_for(self, future: Any) -> Any:
        warned = False
        while True:
            try:
                return future.result(timeout=PATIENCE)
            except TimeoutError:
                if future.status == "error":  # it is the piece's own
                    raise
                if not warned and (warned := not self._client.nthreads()):
                    _log.warning("the cluster has no workers. Waiting for one; Ctrl-C stops.")


class _Held:
    """A job on one worker. Between workers only its recipe travels."""

    def __init__(self, recipe: bytes, *given: Any) -> None:
        self._recipe, self._given = recipe, given
        self._built: Any = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Held, (self._recipe, *self._given)

    def built(self) -> Any:
        with self._lock:
            if self._built is None:
                self._built = pickle.loads(self._recipe)(*self._given)
            return self._built


def _run(held: _Held, piece: Callable[..., R], *arguments: Any) -> R:
    try:
        with threads(1):  # Dask already runs a piece on each of a worker's threads
            return piece(held.built(), *arguments)
    except ModuleNotFoundError as error:
        raise RerankError(
            f"a worker lacks the module {error.name!r}, which a method needs. "
            "Install it on every worker."
        ) from None


_packing = threading.Lock()


def _packed(make: Callable[..., Any], steps: Iterable[Step]) -> bytes:
    """The recipe, with the code of plugins that are not installed."""
    import cloudpickle

    plugins = [step.method for step in steps if not step.method.built_in]
    with _packing, _by_value(cloudpickle, plugins):
        try:
            return bytes(cloudpickle.dumps(make))
        except (pickle.PicklingError, TypeError) as error:
            if not plugins:
                raise
            raise RerankError(
                f"{' or '.join(method.name for method in plugins)} cannot be sent to the workers "
                f"({error}). Install it as a package, not editable, here and on every worker."
            ) from None


@contextmanager
def _by_value(cloudpickle: Any, plugins: Sequence[Method]) -> Iterator[None]:
    packages = {sys.modules.get(package_of(method.function.__module__)) for method in plugins}
    files = [
        module
        for module in packages
        if (file := getattr(module, "__file__", None))
        and not {"site-packages", "dist-packages"} & set(PurePath(file).parts)
    ]
    for module in files:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in files:
            cloudpickle.unregister_pickle_by_value(module)
