"""Names that are paths: which files they may open, and how much of them a page may show."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rerank.errors import FileError
from rerank.formats.streams import PathLike, label
from rerank.ranking.names import Names, matches


class Outside(Exception):
    """A name leads out of its folder."""


class Folder:
    """A folder that gives up its own files only, whatever the names and links in it say."""

    def __init__(self, path: PathLike) -> None:
        self._root = Path(path).resolve()
        if not self._root.is_dir():
            raise FileError(label(path), None, "there is no such folder. Check the path.")

    def find(self, name: str, suffixes: Sequence[str] = ()) -> Path | None:
        """The file with this name, or with this name and one of the suffixes."""
        if "\0" in name:
            return None
        plain = os.path.join(self._root, name)  # noqa: PTH118
        # Unlike Path's methods, these take names that are too long and links that loop.
        found = next(filter(os.path.isfile, (plain + suffix for suffix in ("", *suffixes))), None)
        if not (real := Path(os.path.realpath(found or plain))).is_relative_to(self._root):
            raise Outside
        return real if found else None


def endings(paths: Sequence[str]) -> list[str]:
    """Each path's file name, with as few of its folders as tell it from the other paths."""
    parts = {path: re.findall(r"[^/\\]+", path) for path in paths}
    found: dict[str, str] = {}
    for count in range(1, max(map(len, parts.values()), default=0) + 1):
        ends = {path: "/".join(own[-count:]) for path, own in parts.items() if path not in found}
        copies = Counter(ends.values())
        found |= {path: end for path, end in ends.items() if end and copies[end] == 1}
    return [found.get(path, "/".join(parts[path][-1:]) or path) for path in paths]


def absolute(names: Names) -> list[int]:
    """Which names are absolute paths, on any system."""
    return list(np.flatnonzero(matches(names, r"^(file:|[A-Za-z]:|~)?[/\\]")).tolist())


def displayed(names: Names) -> list[str]:
    """The names, with absolute paths cut to their endings, since pages get passed around."""
    shown: list[str] = names.to_pylist()
    paths = absolute(names)
    for at, ending in zip(paths, endings([shown[at] for at in paths]), strict=True):
        shown[at] = ending
    return shown
