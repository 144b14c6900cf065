"""An open file, as the formats' tests and readers get it."""

from functools import cached_property
from io import BufferedReader

import numpy as np

from rerank.formats.text import IN_PARTS, Block, Text
from rerank.kernels.types import Ints
from rerank.ranking.options import Options
from rerank.ranking.origin import Fact, Origin

HEAD_LINES = 64


class Source:
    """A file's stream, with what the user said about it. `source[i]` is the line of its row i.

    Attributes:
        start: Its first bytes.
        facts: What its format and its columns were taken for.
        gap: The first blank line amid its rows.
    """

    def __init__(self, path: str, stream: BufferedReader, options: Options) -> None:
        self.path, self.stream, self.options = path, stream, options
        self.start = stream.peek(8)[:8]
        self.facts: list[Fact] = []
        self.gap: int | None = None
        self._lines: list[Ints | range] = []

    @cached_property
    def text(self) -> Text:
        return Text(self.path, self.stream)

    @cached_property
    def top(self) -> Block:
        """Its first lines."""
        return self.text.head.head(HEAD_LINES)

    def keep(self, lines: Ints, needed: int, way_out: str = IN_PARTS) -> None:
        """Note the lines of some more rows, and refuse early if all rows cannot fit in memory."""
        self.text.keep(needed, way_out)
        if len(lines):
            before = self._lines[-1][-1] if self._lines else lines[0] - 1
            jumps = np.diff(lines, prepend=before) > 1
            if jumps.any() and self.gap is None:
                self.gap = int(lines[jumps.argmax()]) - 1
            self._lines.append(lines if jumps.any() else range(lines[0], lines[-1] + 1))

    def __getitem__(self, row: int) -> int | None:
        for lines in self._lines:
            if row < len(lines):
                return int(lines[row])
            row -= len(lines)
        return None

    def origin(self, format: str | None, header: str | None = None) -> Origin:
        return Origin(self.path, format, header, tuple(self.facts))
