"""What a user can say about a file that its content may not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from rerank.errors import RerankError, suggest
from rerank.ranking.names import Names

Format = Literal[
    "named",
    "numeric",
    "numeric1",
    "list",
    "distance",
    "similarity",
    "trec",
    "table",
    "msmarco",
    "submission",
    "json",
    "parquet",
    "npz",
]
Layout = Literal["collection", "unordered", "gallery"]
Order = Literal["score", "rank"]
ColumnsLike = str | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class Options:
    """The arguments of `rerank.read`, with the lists files loaded. None leaves it to the file."""

    format: Format | None = None
    lists: Names | None = None
    query_lists: Names | None = None
    layout: Layout | None = None
    depth: int | None = None
    columns: ColumnsLike | None = None
    header: bool | None = None
    row_labels: bool | None = None
    order: Order | None = None

    def __post_init__(self) -> None:
        check_choice("format", self.format, Format)
        check_choice("layout", self.layout, Layout)
        check_choice("order", self.order, Order)

    @property
    def collection(self) -> bool | None:
        """Whether the user said that the queries are the items."""
        return None if self.layout is None else self.layout != "gallery"


def check_choice(what: str, value: str | None, choices: object) -> None:
    if value is not None and value not in get_args(choices):
        raise RerankError(f"there is no {what} {value!r}. {suggest(value, get_args(choices))}")
