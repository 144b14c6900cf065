"""What a ground truth has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from rerank.data.judged import Judged
from rerank.errors import RerankError
from rerank.evaluation.label_sets import LabelSets
from rerank.evaluation.labels import Labels
from rerank.kernels.types import Bools, Ints, Items
from rerank.ranking import Ranking
from rerank.ranking.names import Names

UNJUDGED = -1


@dataclass(frozen=True)
class Rules:
    """What `evaluate` was told besides the truth."""

    exclude_self: bool = False
    relevance_level: float | None = None
    query_classes: Labels | None = None
    cameras: Labels | None = None
    query_cameras: Labels | None = None

    def __post_init__(self) -> None:
        for name in ("query_classes", "cameras", "query_cameras"):
            if not isinstance(getattr(self, name), Labels | None):
                reader = "read_classes" if name == "query_classes" else "read_cameras"
                raise RerankError(f"`{name}=` takes what rerank.{reader} returns, or Classes.")


@dataclass(frozen=True)
class Judge:
    """A ground truth lined up with one Ranking's outline.

    Both functions take some judged queries' numbers and their lists, of any width. A -1 amid a
    list is a place that is taken and earns nothing.

    Attributes:
        judged: Judges the lists, after closing them up over what is ignored.
        ignored: Marks the results that count neither way.
        queries: The ids of the judged queries.
        rows: Each one's row in the Ranking, or -1.
        convention: How the figures are defined.
        classes: The queries' classes, if those are the truth.
        notes: What the user should know, such as how many queries were left out.
        label_sets: The queries' labels, where an item may have several.
    """

    judged: Callable[[Ints, Items], Judged]
    ignored: Callable[[Ints, Items], Bools]
    queries: Names
    rows: Ints
    convention: str
    classes: Names | None = None
    notes: tuple[str, ...] = ()
    label_sets: LabelSets | None = None


class Truth(Protocol):
    """Classes, Qrels or Answers."""

    @property
    def default_metrics(self) -> tuple[str, ...]: ...

    def judge(self, ranking: Ranking, rules: Rules) -> Judge:
        """Line up with a Ranking's queries and items. Its lists need not be there."""
