"""What people see: tables, notes and progress. Rich loads only when there is something to draw."""

from __future__ import annotations

import io
import logging
import shutil
import sys
import textwrap
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rerank.cli.flags import translated
from rerank.formats.terminal import LENIENT
from rerank.formats.terminal import printable as printable
from rerank.kernels.blocks import on_progress

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.table import Table

_PATIENCE = 0.7  # seconds before progress is worth showing


class _Status:
    """One transient line on a terminal, which appears only if the work takes a while."""

    def __init__(self, flags: set[str]) -> None:
        self.label, self.open, self.flags = "Working", True, flags
        self.said: set[str] = set()
        self._bar: Progress | None = None
        self._lock = threading.Lock()

    def show(self) -> None:
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        with self._lock:
            if self.open:
                label = TextColumn("{task.description}", markup=False)
                screen = console(stderr=True)
                spinner = SpinnerColumn("line" if screen.options.ascii_only else "dots")
                columns = spinner, label, BarColumn(), TimeElapsedColumn()
                bar = Progress(*columns, console=screen, transient=True, redirect_stdout=False)
                bar.add_task(self.label, total=None)
                bar.start()
                self._bar = bar

    def update(self, done: int, total: int) -> None:
        if self._bar is not None:  # one short of the total, since a finished task stops its clock
            [task] = self._bar.task_ids
            self._bar.update(task, description=self.label, completed=done, total=total + 1)

    def close(self) -> None:
        with self._lock:
            if self.open and self._bar is not None:
                self._bar.stop()
            self.open = False


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


_status = _Status(set())


def as_options(message: str) -> str:
    return translated(message, _status.flags)


@contextmanager
def progress(flags: set[str]) -> Iterator[None]:
    """Show the progress and the messages of a command that has these options."""
    global _status
    status = _status = _Status(flags)
    logger = logging.getLogger("rerank")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    timer = threading.Timer(_PATIENCE, status.show)
    token = on_progress.set(status.update)
    if sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
        status.close()
        on_progress.reset(token)


def stage(label: str, *, visible: bool = True) -> None:
    """Name the work under way, or end the progress line before data reaches the terminal."""
    _status.label = label
    _status.update(0, 1)
    if not visible:
        _status.close()


def notes(lines: Iterable[str]) -> None:
    _status.close()
    say_once(lines)


def say_once(lines: Iterable[str]) -> None:
    """Say what this command has not said yet."""
    for line in lines:
        if line not in _status.said:
            _status.said.add(line)
            say(line)


def survive_any_encoding() -> None:
    """Have the standard streams spell out the signs that their encoding lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=LENIENT)


def echo(text: str) -> None:
    """Print to stdout what may hold users' ids or file names."""
    print(printable(text), flush=True)


def say(message: str) -> None:
    """Print to stderr. On a terminal lines break between words; elsewhere they stay whole."""
    message = printable(as_options(message))
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        message = "\n".join(map(wrapper.fill, message.splitlines()))
    print(message, file=sys.stderr, flush=True)


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    # Users' text is never markup, and what goes to a file or a pipe is not squeezed to fit.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1000
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def table(*headings: str) -> Table:
    from rich import box
    from rich.table import Table

    _status.close()
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        result.add_column(printable(heading), overflow="fold")
    return result
