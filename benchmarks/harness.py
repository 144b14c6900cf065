"""Timing contenders, each in a process of its own so that its peak memory is its own too."""

import importlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
ENOUGH_SECONDS = 2.5

Work = Callable[[], object]


class Absent(Exception):
    """A peer or an input is not on this machine."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


Contender = Callable[[], Cost]


@dataclass(frozen=True)
class Comparison:
    """rerank against the best of some peers, and the ratios that it should reach."""

    title: str
    ours: Contender
    peers: dict[str, Contender]
    faster: float | None = None
    leaner: float | None = None
    group: tuple[str, float] | None = None
    """The title of some comparisons, and the target for the geometric mean of their speed."""


def require(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise Absent(f"{module} is not installed")


def from_environment(variable: str) -> Path:
    if variable not in os.environ:
        raise Absent(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


def run(command: Sequence[Any], folder: Path = ROOT, patience: float = 3600) -> tuple[Cost, str]:
    """What a command costs, and what it prints. It is stopped after `patience` seconds."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, stdout=output, stderr=output
        )
        timer = threading.Timer(patience, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        seconds = time.perf_counter() - start
        process.returncode = status
        output.seek(0)
        printed = output.read()
    if status != 0 and seconds < patience:
        raise RuntimeError(f"{command} failed:\n{printed[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)), printed


def best_of(measure: Callable[[], Cost], least: int = 2) -> Cost:
    """The fastest of several runs, so that a first one may warm the caches."""
    costs: list[Cost] = []
    start = time.perf_counter()
    while len(costs) < least or (time.perf_counter() - start < ENOUGH_SECONDS and len(costs) < 20):
        costs.append(measure())
    return min(costs)


def command(*arguments: Any) -> Cost:
    """The cost of a whole command."""
    return best_of(lambda: run(arguments)[0])


def rerank_command(*arguments: Any) -> Cost:
    return command(Path(sys.executable).with_name("rerank"), *arguments)


def in_process(
    prepare: Callable[..., Work], *arguments: Any, needs: str = "rerank", least: int = 2
) -> Cost:
    """The time of the work that `prepare(*arguments)` returns, and its process's peak memory."""
    require(needs)
    job = [sys.modules[prepare.__module__].__spec__.name, prepare.__name__, least, *arguments]
    cost, printed = run([sys.executable, "-m", __name__, json.dumps(job, default=str)])
    return Cost(float(printed.rpartition("seconds:")[2].split()[0]), cost.megabytes)


def _child(module: str, name: str, least: int, *arguments: Any) -> None:
    work = getattr(importlib.import_module(module), name)(*arguments)

    def once() -> Cost:
        start = time.perf_counter()
        work()
        return Cost(time.perf_counter() - start, 0)

    print("seconds:", best_of(once, least).seconds)


if __name__ == "__main__":
    _child(*json.loads(sys.argv[1]))
