"""Refusing, before any work, an output that would destroy an input or another output."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rerank.errors import FileError
from rerank.formats.streams import PathLike, label

PICTURES = r".*\.(avif|bmp|gif|jpe?g|p[bgnp]m|png|tiff?|webp)"
NOT_A_PAGE = r"(?!.*\.html?(\.gz)?$).*"
"""What a report may read from a folder of images or texts, in which the page itself may lie."""


@dataclass(frozen=True)
class Input:
    """A file or folder that a job reads.

    Attributes:
        role: What it is to the user, such as "the lists file".
        path: Where it is.
        reads: If it is a folder, a pattern for the names of the files in it that matter.
        replaceable: Whether an output may take its place as a whole.
    """

    role: str
    path: PathLike
    reads: str = ".*"
    replaceable: bool = False


def check_overwrites(outputs: Sequence[tuple[str, PathLike]], inputs: Sequence[Input]) -> None:
    """Raise if an output is an input or another output, under any name, or is part of one.

    Each output is a path, after the option or key that gave it.
    """
    taken = list(inputs)
    for option, path in outputs:
        if path == "-" or _is_device(Path(path)):
            continue
        for other in taken:
            if clash := _clash(Path(path), other):
                cause = f"{clash} {other.role}. Give {option} another name."
                raise FileError(label(path), None, cause)
        taken.append(Input(f"written for {option}", path))


def _is_device(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()


def _clash(output: Path, other: Input) -> str | None:
    """How writing the output would harm the other, as the start of a sentence."""
    source = Path("/dev/stdin" if other.path == "-" else other.path)  # a shell may feed it a file
    if _same(output, source):
        return None if other.replaceable else "it is also"
    if _lies_in(source, output):
        return f"it holds {source}, which is"
    if source.is_dir() and _is_read_from(output, source, other.reads):
        return f"it is also part of {source}, which is"
    return None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it takes links that loop


def _same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return _real(one) == _real(other)


def _lies_in(path: Path, folder: Path) -> bool:
    return any(_same(parent, folder) for parent in _real(path).parents)


def _is_read_from(output: Path, folder: Path, reads: str) -> bool:
    matters = re.compile(reads, re.IGNORECASE | re.DOTALL).fullmatch
    if _lies_in(output, folder) and matters(_real(output).name):
        return True
    if not output.exists():
        return False
    with os.scandir(folder) as entries:  # a folder may hold links to files that lie elsewhere
        links = [Path(entry) for entry in entries if entry.is_symlink() and matters(entry.name)]
    return any(_same(link, output) for link in links)
