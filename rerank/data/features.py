"""Feature vectors."""

import numpy as np
from numpy.typing import ArrayLike

from rerank.errors import RerankError
from rerank.kernels.types import Array
from rerank.ranking import validation
from rerank.ranking.names import Names, NamesLike, distinct, name_of, positions


class Features:
    """One vector for each item, with the items' names if they have any."""

    def __init__(self, vectors: ArrayLike, names: NamesLike | None = None) -> None:
        self.vectors: Array = validation.numbers(vectors, "features")
        self.names = None if names is None else distinct(names)
        if self.vectors.ndim != 2 or self.vectors.size == 0:
            found = f"{self.vectors.dtype} {self.vectors.shape}"
            raise RerankError(f"features are a row of numbers for each item, not {found}.")
        validation.refuse_rows(
            lambda block: ~np.isfinite(self.vectors[block]),
            self.vectors.shape,
            "a value is NaN or infinite. Give it a number.",
        )
        if self.names is not None and len(self.names) != len(self):
            raise RerankError(f"there are {len(self)} vectors but {len(self.names)} names.")

    def __len__(self) -> int:
        return len(self.vectors)

    def named(self, names: Names) -> "Features":
        """The vectors of these items: found by name, or in this order if they have no names."""
        if self.names is None:
            return Features(self.vectors, names)
        rows = positions(names, self.names)
        if rows.min(initial=0) < 0:
            raise RerankError(f"there is no feature vector for {name_of(names, rows.argmin())!r}.")
        return Features(self.vectors[rows], names)

    def __repr__(self) -> str:
        return f"Features: {len(self):,} vectors of {self.vectors.shape[1]:,} values"


def as_features(given: Features | ArrayLike) -> Features:
    return given if isinstance(given, Features) else Features(given)
