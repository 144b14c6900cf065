"""Which items share a label with a query, and how many do, without a queries × items table.

The commonest labels are handled as bits. Each of the others has few items, which are listed.
"""

from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from rerank.evaluation.label_sets import LabelSets
from rerank.kernels.types import Array, Bools, Ints, Items

_COMMON = 256


class Sharing:
    """Tells hits in lists of items. Both sides must number their labels alike."""

    def __init__(self, items: LabelSets, queries: LabelSets) -> None:
        self._items, self._queries = items, queries
        self._single = items.single and queries.single
        if not self._single:
            bits = _common_numbers(items.codes, len(items.labels))
            self._item_words, self._query_words = _words(items, bits), _words(queries, bits)
            self._items = items.only(bits[items.codes] < 0)
            self._queries = queries.only(bits[queries.codes] < 0)

    def hits(self, queries: Ints, lists: Items) -> Bools:
        """For each cell of these queries' lists, whether its item shares a label. -1 may do so."""
        if self._single:
            own = self._queries.codes[queries, None]
            return np.asarray(self._items.codes.take(lists, mode="wrap") == own)
        hits = np.zeros(lists.shape, bool)
        for of_items, of_queries in zip(self._item_words, self._query_words, strict=True):
            hits |= (of_items.take(lists, mode="wrap") & of_queries[queries, None]) != 0
        asked = self._queries.take(queries)
        if len(asked.codes):  # the rare labels: compare pairs of a row and a label
            found, count = self._items.take(lists.ravel().clip(min=0)), len(asked.labels)
            cells = found.owners
            pairs = cells // max(1, lists.shape[1]) * count + found.codes
            hits.flat[cells[np.isin(pairs, asked.owners * count + asked.codes)]] = True
        return hits


def count_sharing(
    items: LabelSets, queries: LabelSets, groups: tuple[Ints, Ints] | None = None
) -> Ints:
    """Per query: how many items share a label with it.

    With a group for each item and each query, such as its camera, only its own group counts.
    """
    item_codes, query_codes, count = items.codes, queries.codes, len(items.labels)
    if groups is not None:  # a label in another group becomes another label
        group = np.append(groups[0][items.owners], groups[1][queries.owners]).astype(np.int64)
        pairs = group * count + np.append(item_codes, query_codes)
        distinct, codes = np.unique(pairs, return_inverse=True)
        (item_codes, query_codes), count = np.split(codes, [len(item_codes)]), len(distinct)
    sizes = np.bincount(item_codes, minlength=count)
    if queries.single:
        return sizes[query_codes]

    carriers, ends = items.owners[np.argsort(item_codes, kind="stable")], np.cumsum(sizes)
    common = np.flatnonzero(_common_numbers(item_codes, count) >= 0).tolist()

    def items_of(label: int) -> Ints:
        return carriers[ends[label] - sizes[label] : ends[label]]

    bitmaps = {label: _bitmap(items_of(label), len(items)) for label in common}

    @lru_cache(_COMMON)
    def covered(labels: tuple[int, ...]) -> tuple[Array, int]:
        union = np.zeros(-(-len(items) // 64), np.uint64)
        for label in labels:
            union |= bitmaps[label]
        return union.view(np.uint8), int(np.bitwise_count(union).sum())

    @cache  # many queries have the same labels
    def matching(labels: tuple[int, ...]) -> int:
        union, total = covered(tuple(label for label in labels if label in bitmaps))
        if rare := [items_of(label) for label in labels if label not in bitmaps]:
            others = rare[0] if len(rare) == 1 else np.unique(np.concatenate(rare))
            total += len(others) - int(np.count_nonzero(union[others // 8] >> (others % 8) & 1))
        return total

    flat = query_codes.tolist()
    return np.array([matching(tuple(flat[a:b])) for a, b in pairwise(queries.starts.tolist())])


def _common_numbers(codes: Ints, count: int) -> Ints:
    """For each label its place among the commonest ones, or -1."""
    commonest = np.argsort(-np.bincount(codes, minlength=count))[:_COMMON]
    numbers = np.full(count, -1)
    numbers[commonest] = np.arange(len(commonest))
    return numbers


def _words(sets: LabelSets, bits: Ints) -> Array:
    """Words × sets: each set's common labels, 64 to a word."""
    words = np.zeros((bits.max() // 64 + 1, len(sets)), np.uint64)
    own = bits[sets.codes]
    own, owners = own[own >= 0], sets.owners[own >= 0]
    np.bitwise_or.at(words, (own // 64, owners), np.uint64(1) << (own % 64).astype(np.uint64))
    return words


def _bitmap(members: Ints, size: int) -> Array:
    """A bit for each of so many items, in whole words."""
    marks = np.zeros(-(-size // 64) * 64, bool)
    marks[members] = True
    return np.packbits(marks, bitorder="little").view(np.uint64)
