"""Where a page's pictures and its queries' texts come from."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rerank.errors import FileError
from rerank.formats.lists import read_lines
from rerank.formats.streams import PathLike, label, reading
from rerank.formats.text import decode
from rerank.report.paths import Folder, Outside

_LONGEST_TEXT = 2000


class Sources:
    def __init__(
        self,
        images: PathLike | None,
        query_images: PathLike | None,
        descriptions: PathLike | Mapping[Any, str] | None,
    ) -> None:
        self.images = None if images is None else Folder(images)
        self.query_images = None if query_images is None else Folder(query_images)
        self.has_images = bool(self.images or self.query_images)
        self.has_descriptions = descriptions is not None
        self._folder: Folder | None = None
        self._texts: dict[str, str] = {}
        if isinstance(descriptions, Mapping):
            self._texts = {str(query): str(text) for query, text in descriptions.items()}
        elif descriptions is not None and Path(descriptions).is_dir():
            self._folder = Folder(descriptions)
        elif descriptions is not None:
            self._texts = _read_table(descriptions)

    def description(self, query: str) -> str:
        """A query's text without its blank lines, or nothing."""
        if self._folder is not None and query not in self._texts:
            self._texts[query] = _read_file(self._folder, query)
        text = "\n".join(filter(None, map(str.strip, self._texts.get(query, "").splitlines())))
        return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _read_file(folder: Folder, query: str) -> str:
    with suppress(Outside):
        if path := folder.find(query, [".txt"]):
            with reading(path) as stream:
                return decode(stream.read(), str(path), 1).decode()
    return ""


def _read_table(path: PathLike) -> dict[str, str]:
    """Lines of a query and its text, as MS MARCO and Anserini keep topics."""
    lines, numbers = read_lines(path)
    if len(lines) and "\t" not in lines[0].as_py():
        cause = "expected a query, a tab and its text. Or give a folder with a file for each query."
        raise FileError(label(path), int(numbers[0]), cause)
    texts: dict[str, str] = {}
    for line in lines.to_pylist():
        query, _, text = line.partition("\t")
        texts[query.strip()] = f"{texts.get(query.strip(), '')}\n{text}"
    return texts
