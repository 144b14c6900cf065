"""Labels by name: the classes of items or, in re-identification, their cameras."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rerank.errors import RerankError
from rerank.evaluation.label_arrays import NO_LABEL, label_records
from rerank.evaluation.label_sets import LabelSets
from rerank.ranking.names import (
    Names,
    NamesLike,
    as_names,
    encode,
    in_one_spelling,
    matches,
    name_of,
    positions,
    split_last,
    take,
    text,
    to_arrow,
    to_numpy,
)


class Labels:
    """Records of a name and a label. A name in several records has all their labels.

    Attributes:
        names: Each record's name.
        labels: Each record's label. The empty text stands for none.
        path: What messages call the source.
    """

    def __init__(self, names: NamesLike, labels: Any, *, path: str = "the classes") -> None:
        given, self.path = as_names(names), path
        owners, self.labels = label_records(labels, one_item=len(given) == 1)
        if len(given) != (count := owners.max(initial=-1) + 1):
            raise RerankError(f"there are {len(given)} names and {count} classes.")
        self.names: Names = given if len(owners) == count else take(given, owners)

    @cached_property
    def _sets(self) -> LabelSets:
        """A set for each record, in which a name's first record has all of that name's labels."""
        labels, codes = encode(in_one_spelling(self.labels))
        order = to_numpy(pc.sort_indices(labels)).astype(np.int64)
        first = positions(self.names, self.names).astype(np.int64)
        real = to_numpy(pc.not_equal(self.labels, text(NO_LABEL)))
        pairs = np.sort((first * len(labels) + np.argsort(order)[codes])[real])
        owners, codes = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(labels))
        return LabelSets(take(labels, order), codes, np.bincount(owners, minlength=len(first)))

    @property
    def several(self) -> bool:
        """Whether any name has more than one label."""
        return bool(self._sets.sizes.max(initial=0) > 1)

    def sets_of(self, names: Names) -> LabelSets:
        """The labels of each name."""
        known = self.split_for(names)
        rows = positions(names, known.names)
        if rows.min(initial=0) < 0:
            name = name_of(names, rows.argmin())
            raise RerankError(
                f"{name!r} is not in {self.path}. Add it, or correct the name. Queries may have "
                "files of their own: `query_classes=`, `query_cameras=`."
            )
        return known._sets.take(rows)

    def of(self, names: Names) -> Names:
        """The one label of each name, such as its camera."""
        sets = self.sets_of(names)
        if (odd := sets.sizes != 1).any():
            has = "two values" if sets.sizes[odd.argmax()] else "no value"
            name = name_of(names, odd.argmax())
            raise RerankError(f"{name!r} has {has} in {self.path}. Give it one.")
        return take(sets.labels, sets.codes)

    def numbers(self, option: str) -> Names:
        """For lists without names: the names 0, 1, 2 and so on, if those are the ones here."""
        numbers = as_names(np.arange(len(encode(self.names)[0])))
        if positions(numbers, self.names).min() < 0:
            raise RerankError(
                f"the lists have only numbers, but {self.path} has names. Give `{option}=`. "
                "A classes file serves as one, in its own order."
            )
        return numbers

    def split_for(self, wanted: Names) -> "Labels":
        """Where a class holds colons, the wanted names tell at which colon its line splits."""
        names, labels = self.names, self.labels
        while (unknown := (positions(names, wanted) < 0) & matches(names, ":")).any():
            if positions(wanted, names).min() >= 0:
                break
            mask = to_arrow(unknown)
            shorter, moved = split_last(names.filter(mask), ":")
            longer = pc.binary_join_element_wise(moved, labels.filter(mask), text(":"))
            names = pc.replace_with_mask(names, mask, shorter)
            labels = pc.replace_with_mask(labels, mask, longer)
        return self if names is self.names else Labels(names, labels, path=self.path)
