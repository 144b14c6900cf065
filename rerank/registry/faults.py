"""Running a plugin's code, so that a fault points at the author's line and not at the frame."""

import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from contextvars import ContextVar
from traceback import walk_tb

from rerank.errors import FileError, NameTaken, PluginError, RerankError

_stdout_is_data = ContextVar("stdout_is_data", default=False)


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Keep what plugins print out of a command's data."""
    token = _stdout_is_data.set(True)
    try:
        yield
    finally:
        _stdout_is_data.reset(token)


@contextmanager
def authored(heading: str, module: str) -> Iterator[None]:
    """Restate what the code of `module` raises under a heading, with the last line of its own."""
    try:
        with redirect_stdout(sys.stderr) if _stdout_is_data.get() else nullcontext():
            yield
    except (FileError, NameTaken, PluginError):  # these name their culprit already
        raise
    except (RerankError, ImportError) as error:  # the input or the environment is to blame
        raise RerankError(f"{heading}: {error}{_own_line(error, module)}") from error
    except (Exception, SystemExit) as error:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
        cause = type(error).__name__ + (f": {text}" if text else "")
        raise PluginError(f"{heading}: {cause}{_own_line(error, module)}{_hint(text)}") from error


def package_of(module: str) -> str:
    return module.partition(".")[0]


def _own_line(error: BaseException, module: str) -> str:
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in walk_tb(error.__traceback__)
        if package_of(frame.f_globals.get("__name__", "")) == package_of(module)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    for file, line in reversed(places):
        linecache.checkcache(file)
        if source := linecache.getline(file, line).strip():  # evaluated text has none
            return f"\n  {file}, line {line}\n    {source}"
    return ""


def _hint(text: str) -> str:
    if "read-only" in text:
        return "\nA Ranking never changes. Work on a .copy(), and return ranking.with_items(...)."
    return ""
