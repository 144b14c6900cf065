"""What goes wrong with a user's input, said with its place, cause and cure."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, SupportsIndex


class RerankError(ValueError):
    """Input that cannot be used. The command line prints it and exits with status 2."""


class FileError(RerankError):
    """A fault in a file, at a line if one is to blame."""

    def __init__(self, path: str, line: int | None, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.cause}"


class RowError(RerankError):
    """A fault in one row of an array, which a reader restates as a line of its file."""

    def __init__(self, row: SupportsIndex, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = int(row), cause

    def __str__(self) -> str:
        return f"row {self.row}: {self.cause}"


@contextmanager
def rows_as_lines(path: str, lines: Any) -> Iterator[None]:
    """Restate errors as faults of a file, in which row i stood on `lines[i]`, if it has lines."""
    with blaming(path):
        try:
            yield
        except RowError as error:
            line = None if lines is None else lines[error.row]
            raise FileError(path, line and int(line), error.cause) from None


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Restate errors as faults of a file that has no lines to point to."""
    try:
        yield
    except FileError:
        raise
    except RerankError as error:
        raise FileError(
            path, None, error.cause if isinstance(error, RowError) else str(error)
        ) from None


class NameTaken(RerankError):
    """A plugin's method has the name of another."""


class PluginError(Exception):
    """A fault in a plugin's code. It is no RerankError, which `tune` takes for a refusal."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """The end of a message about a wrong name: the nearest right one, or all of them."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in sorted(known)}
    if len(longer := [name for name in spellings.values() if name[:-1] == typed]) > 1:
        return f"Did you mean {' or '.join(map(repr, longer))}?"
    if nearest := get_close_matches(typed.lower(), spellings, n=1):
        return f"Did you mean {spellings[nearest[0]]!r}?"
    return f"Choose from: {', '.join(spellings.values())}." if spellings else "There are none."


def require(module: str, *, extra: str) -> Any:
    """Import a module that only an optional extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise RerankError(
            f"this needs {error.name}. In rerank's folder, run: pip install '.[{extra}]'"
        ) from None
