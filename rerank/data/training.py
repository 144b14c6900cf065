"""What a trained fuser learns from, and what it keeps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rerank.data.judged import Judged
from rerank.errors import RerankError
from rerank.kernels.types import Array, Floats, Ints
from rerank.ranking import Ranking

Model = Mapping[str, Array]
"""What a ranker learned, as plain arrays, so that it can be cached."""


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
    """What `tune` found: a chain with its settings, and what its fuser learned, if anything.

    Attributes:
        chain: The methods with their settings, weights included.
        values: Some numbers for each input, in order. They are empty unless the fuser is trained.
        inputs: The inputs' file names, where they had any.
    """

    chain: Sequence[str]
    values: Sequence[Floats]
    inputs: Sequence[str | None]

    @property
    def method(self) -> str:
        return self.chain[0].partition(":")[0]

    @property
    def learned(self) -> bool:
        return any(len(row) for row in self.values)

    def filled_in(self, specs: Sequence[str]) -> list[str]:
        """A chain that starts as the model's does, with the model's settings for its bare names."""
        if specs[0] not in (self.method, self.chain[0]):
            raise RerankError(f"the model is for {self.chain[0]}. Leave out `method=` to run that.")
        tuned = zip(specs, self.chain, strict=False)
        head = [own if spec == own.partition(":")[0] else spec for spec, own in tuned]
        return [*head, *specs[len(head) :]]
