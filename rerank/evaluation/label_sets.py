"""A set of labels for each of some items, in flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.kernels.types import Bools, Ints
from rerank.ranking.names import Names, take, text, to_arrow


@dataclass(frozen=True, eq=False)
class LabelSets:
    """The sets, one after another.

    Attributes:
        labels: The label that each code stands for.
        codes: The members of set 0, then those of set 1, and so on.
        sizes: How many members each set has.
    """

    labels: Names
    codes: Ints
    sizes: Ints

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def single(self) -> bool:
        """Whether every set has exactly one member."""
        return bool((self.sizes == 1).all())

    @cached_property
    def starts(self) -> Ints:
        """Where each set starts in `codes`, and where the last one ends."""
        return np.append(0, np.cumsum(self.sizes))

    @property
    def owners(self) -> Ints:
        """The set that each of `codes` belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, rows: Ints) -> Self:
        """Those sets, in that order."""
        sizes = self.sizes[rows]
        if self.single:
            return replace(self, codes=self.codes[rows], sizes=sizes)
        shifts = np.repeat(self.starts[rows] - (np.cumsum(sizes) - sizes), sizes)
        return replace(self, codes=self.codes[np.arange(len(shifts)) + shifts], sizes=sizes)

    def only(self, kept: Bools) -> Self:
        """The sets with just the members that are marked, in the order of `codes`."""
        sizes = np.bincount(self.owners[kept], minlength=len(self))
        return replace(self, codes=self.codes[kept], sizes=sizes)

    def joined(self) -> Names:
        """A name for each set, such as `cat+dog`."""
        members = take(self.labels, self.codes)
        if self.single:
            return members
        lists = pa.LargeListArray.from_arrays(to_arrow(self.starts), members)
        return pc.binary_join(lists, text("+"))
