"""Numbering names as a file streams by, without keeping its text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.kernels.rows import Growing
from rerank.kernels.types import Array, Items
from rerank.ranking.names import Names, as_names, encode, take, to_arrow, to_bytes, to_numpy

_PROBES = 8
_HASHED_BYTES = 256
_ODD = 0x9E3779B97F4A7C15
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


class Vocabulary:
    """`names.encode` for ids that come in blocks. New ids wait until `batch` have gathered."""

    def __init__(self, batch: int = 1 << 23) -> None:
        self._batch, self._names = batch, as_names([])
        self._table: _Table | None = None
        self._numbers = Growing(np.int32)
        self._waiting: list[tuple[slice, Names]] = []
        self._n_waiting = 0
        self._repeated: list[tuple[int, int, Items]] = []

    def add(self, ids: Names | pa.DictionaryArray) -> None:
        if isinstance(ids, pa.DictionaryArray):  # each id is spelled out only once
            ids, codes = encode(ids)
            self._repeated.append((len(self._numbers), len(ids), codes))
        numbers = np.full(len(ids), -1, np.int32) if self._table is None else self._table.find(ids)
        place = slice(len(self._numbers), len(self._numbers) + len(ids))
        self._numbers.add(numbers)
        if (new := numbers < 0).any():
            self._waiting.append((place, ids if new.all() else ids.filter(to_arrow(new))))
            self._n_waiting += int(np.count_nonzero(new))
        if self._n_waiting > max(self._batch, 2 * len(self._names)):
            self._number_waiting()
            self._table = _Table(self._names)

    def finish(self) -> tuple[Names, Items]:
        """The distinct ids in order of first appearance, and each id's number among them."""
        self._table = None
        self._number_waiting()
        numbers, parts, done = self._numbers.view(), [], 0
        for start, count, codes in self._repeated:
            parts += [numbers[done:start], numbers[start + codes]]
            done = start + count
        return self._names, np.concatenate([*parts, numbers[done:]]) if parts else numbers

    def _number_waiting(self) -> None:
        if self._waiting:
            known = [self._names] if len(self._names) else []
            parts = pa.chunked_array(known + [ids for _, ids in self._waiting])
            coded = pc.dictionary_encode(parts).chunks[len(known) :]
            for (place, _), chunk in zip(self._waiting, coded, strict=True):
                numbers = self._numbers.view()[place]
                numbers[numbers < 0] = to_numpy(chunk.indices)
            self._names, self._waiting, self._n_waiting = coded[-1].dictionary, [], 0


class _Table:
    """A hash table that finds a whole block of names at once. It may miss one, but never errs.

    Arrow builds its table anew in every call, and waits for memory once for each name, which
    makes it four times as slow on a million names as on a hundred thousand.
    """

    def __init__(self, names: Names) -> None:
        self._names, self._bits = names, len(names).bit_length() + 1
        # A cell holds the low half of a name's hash, and then its number.
        self._cells = np.full((1 << self._bits) + _PROBES, -1, np.int64)
        slots, tags = self._places(names)
        cells = tags << 32 | np.arange(len(names))
        for _ in range(_PROBES):
            free = self._cells[slots] < 0
            self._cells[slots[free]] = cells[free]
            left = self._cells[slots] != cells
            slots, cells = slots[left] + 1, cells[left]

    def _places(self, ids: Names) -> tuple[Array, Array]:
        hashes = _hashes(ids)
        return (hashes >> (64 - self._bits)).view(np.int64), (hashes & 2**31 - 1).view(np.int64)

    def find(self, ids: Names) -> Items:
        """Each id's number, or -1."""
        slots, tags = self._places(ids)
        cells = self._cells.take(slots)
        left = np.flatnonzero((cells >> 32 != tags) & (cells >= 0))
        for step in range(1, _PROBES):
            cells[left] = tried = self._cells.take(slots[left] + step)
            left = left[(tried >> 32 != tags[left]) & (tried >= 0)]
        numbers: Items = cells.astype(np.int32)
        numbers[to_numpy(pc.not_equal(take(self._names, numbers.clip(0)), ids))] = -1
        return numbers


def _hashes(ids: Names) -> Array:
    data, offsets = to_bytes(ids)
    padded = np.concatenate([data, np.zeros(_HASHED_BYTES + 8, np.uint8)])
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))  # one from every byte on
    lengths, hashes = np.diff(offsets), np.zeros(len(ids), np.uint64)
    for start in range(0, min(lengths.max(initial=0), _HASHED_BYTES), 8):
        word = words[start:][offsets[:-1]] & _FIRST_BYTES.take(lengths - start, mode="clip")
        word ^= word >> 29
        word *= np.uint64(pow(_ODD, start + 1, 2**64))
        hashes += word ^ word >> 32
    return hashes * np.uint64(_ODD)
