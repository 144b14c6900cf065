"""Where a Ranking came from, and what its source was taken to mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, NamedTuple

Topic = Literal["format", "columns", "order", "items", "queries", "collection"]


class Fact(NamedTuple):
    """One thing that a source was taken to mean.

    Attributes:
        topic: What it is about.
        text: What holds, and how that is known.
        stated: Whether an option or the source said so. If not, it was inferred.
        told: Whether users hear of it without asking, since it may surprise them.
    """

    topic: Topic
    text: str
    stated: bool
    told: bool = False


@dataclass(frozen=True)
class Origin:
    """The source of a Ranking, for messages and for writing it back in kind.

    Attributes:
        path: The file. For one of several inputs in a file, `file:name`.
        format: Its format.
        header: A submission's header.
        facts: What it was taken to mean.
        labelled: Whether it numbers its items, and has a label before each row.
        first_entries: Whether each list's first entry was inferred to be its query.
        query_lists: Whether the queries' ids were given apart from the source.
        repeats: For each query whose list repeated items: the places that the repeats took.
    """

    path: str | None = None
    format: str | None = None
    header: str | None = None
    facts: tuple[Fact, ...] = ()
    labelled: bool = False
    first_entries: bool = False
    query_lists: bool = False
    repeats: Mapping[str, Sequence[int]] | None = None

    @property
    def file_name(self) -> str | None:
        return self.path and PurePath(self.path).name

    @property
    def is_matrix(self) -> bool:
        return self.format in ("distance", "similarity")

    @property
    def is_collection(self) -> bool:
        """Whether the source alone was taken for a collection."""
        return any(fact.topic == "collection" and fact.text[:3] == "yes" for fact in self.facts)

    @property
    def notes(self) -> tuple[str, ...]:
        """The facts that users are told."""
        place = f"{self.path}: " if self.path else ""
        return tuple(place + fact.text for fact in self.facts if fact.told)
