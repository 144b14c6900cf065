"""What a user can say about a file that its content may not."""

from dataclasses import dataclass
from typing import Literal

from rerank.ranking.names import Names

Format = Literal[
    "named",
    "numeric",
    "numeric1",
    "distance",
    "similarity",
    "trec",
    "submission",
    "json",
    "parquet",
    "npz",
]
Layout = Literal["collection", "unordered", "gallery"]


@dataclass(frozen=True)
class Options:
    """The arguments of `rerank.read`, with the lists files loaded."""

    format: Format | None = None
    lists: Names | None = None
    query_lists: Names | None = None
    layout: Layout | None = None
    depth: int | None = None

    @property
    def collection(self) -> bool | None:
        """Whether the user said that the queries are the items."""
        return None if self.layout is None else self.layout != "gallery"
