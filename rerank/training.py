"""What a trained fuser learns from, and what it keeps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rerank.kernels.types import Array, Floats, Ints
from rerank.ranking import Ranking

Model = Mapping[str, Array]
"""What a ranker learned, as plain arrays, so that it can be cached."""

if TYPE_CHECKING:
    from rerank.evaluation.judged import Judged


@dataclass(frozen=True)
class Training:
    """Aligned inputs, and the judgments of some of their queries.

    Attributes:
        rankings: The inputs, with all their queries.
        rows: The rows of the queries to learn from.
        judged: Judges those rows of an input, or of any Ranking made from the inputs.
    """

    rankings: Sequence[Ranking]
    rows: Ints
    judged: Callable[[Ranking], Judged]

    def judged_inputs(self) -> Iterator[Judged]:
        return map(self.judged, self.rankings)


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a fuser learned: some numbers for each input.

    Attributes:
        chain: The fuser with its settings, and any re-rankers that were tuned to follow it.
        values: The numbers, in the order of the inputs.
        inputs: The inputs' file names, where they had any.
    """

    chain: Sequence[str]
    values: Sequence[Floats]
    inputs: Sequence[str | None]

    @property
    def method(self) -> str:
        return self.chain[0].partition(":")[0]
