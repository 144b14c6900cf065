"""Ids as Arrow string arrays, and the way between Arrow and NumPy.

`pa.array`, `pa.scalar` and `to_numpy` import pandas wherever it is installed, which would nearly
triple start-up. These functions go through buffers instead.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import RerankError, RowError
from rerank.kernels.types import Array, Bools, Ints, Items

Names: TypeAlias = pa.LargeStringArray
NamesLike: TypeAlias = Iterable[Any]
STRING = pa.large_string()

WHOLE = r"^-?(0|[1-9]\d{0,8})$"
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_MISSING = "an id is missing. Fill it in, or drop its row."


def to_arrow(values: Array) -> pa.Array:
    """A flat NumPy array of numbers or booleans as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(values: pa.Array) -> Array:
    """An Arrow array of numbers or booleans, without nulls, as a read-only NumPy array."""
    if values.type == pa.bool_():
        return np.from_dlpack(values.cast(pa.uint8())).view(bool)
    return np.from_dlpack(values)


def from_bytes(data: bytes | Array, offsets: Ints) -> Names:
    """The strings between consecutive offsets into UTF-8 bytes."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(STRING, len(offsets) - 1, buffers)


def to_bytes(names: Names) -> tuple[Array, Ints]:
    """The inverse of `from_bytes`."""
    _, offset_buffer, data = names.buffers()
    if len(names) == 0:
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    offsets = np.frombuffer(offset_buffer, np.int64, len(names) + 1, 8 * names.offset)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def as_names(ids: NamesLike) -> Names:
    """Any ids as text, so that 42, 42.0 and "42" are one id. A missing one is refused."""
    if isinstance(ids, pa.ChunkedArray):
        ids = ids.combine_chunks()
    if isinstance(ids, pa.DictionaryArray):
        ids = ids.dictionary_decode()
    if isinstance(ids, pa.Array):
        if ids.null_count:
            raise RerankError(_MISSING)
        if not pa.types.is_floating(ids.type):
            return ids.cast(STRING)
        ids = to_numpy(ids)
    if hasattr(ids, "__array__"):
        ids = np.asarray(ids)
        if ids.ndim == 1 and ids.dtype.kind in "iu" and ids.dtype.isnative:
            return to_arrow(ids).cast(STRING)
    try:
        encoded = [(name if type(name) is str else spelled(name)).encode() for name in ids]
    except UnicodeError as error:
        raise RerankError(f"an id is not valid text ({error}). Correct it.") from None
    return from_bytes(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def spelled(name: Any) -> str:
    """One id as text."""
    if isinstance(name, float | np.floating):
        if np.isnan(name):
            raise RerankError(_MISSING)
        if np.isinf(name) or abs(np.spacing(name)) > 1:
            raise RerankError(f"the id {name} is a float, and has lost digits. Give ids as text.")
        return str(int(name) if float(name).is_integer() else name)
    if name is None or type(name).__name__ in ("NAType", "NaTType"):
        raise RerankError(_MISSING)
    if isinstance(name, list | dict | set | np.ndarray):
        raise RerankError(f"an id is text or a number, not {name!r:.40}.")
    return name.decode() if isinstance(name, bytes) else str(name)


def text(value: str) -> pa.Scalar:
    """A string that Arrow's functions take as an argument."""
    return as_names([value])[0]


def take(names: Names | None, numbers: Ints) -> Names:
    """The names of these numbers. Where there are no names, a number is its own name."""
    return as_names(numbers) if names is None else names.take(to_arrow(numbers))


def name_of(names: Names | None, number: int | np.integer[Any]) -> str:
    return str(number if names is None else names[int(number)].as_py())


def positions(wanted: Names, within: Names) -> Items:
    """Where each wanted name first stands in `within`, or -1. Distinct names get distinct places.

    macOS stores é as e and an accent. A name that is not there finds its other spelling, if free.
    """
    found = _exact_positions(wanted, within)
    if found.min(initial=0) == 0 or _is_ascii(wanted) or _is_ascii(within):
        return found
    lost, found = np.flatnonzero(found < 0), found.copy()
    spellings, which = encode(take(wanted, lost))
    places = _exact_positions(_decomposed(spellings), _decomposed(within))
    firsts = np.unique(places, return_index=True)[1]
    others = np.full(len(places), -1)
    others[firsts] = np.where(np.isin(places[firsts], found), -1, places[firsts])
    found[lost] = others[which]
    return found


def _exact_positions(wanted: Names, within: Names) -> Items:
    missing = to_arrow(np.array([-1], np.int32))[0]
    return to_numpy(pc.coalesce(pc.index_in(wanted, value_set=within), missing))


def _is_ascii(names: Names) -> bool:
    return bool(to_bytes(names)[0].max(initial=0) < 128)


def _decomposed(names: Names) -> Names:
    return pc.utf8_normalize(names, "NFD")


def in_one_spelling(labels: Names) -> Names:
    """Each label as it is first spelled, with its accents joined or apart."""
    if _is_ascii(labels):
        return labels
    return take(labels, _exact_positions(plain := _decomposed(labels), plain))


def encode(ids: Any) -> tuple[Names, Items]:
    """The distinct ids in order of first appearance, and each id's number among them."""
    if isinstance(ids, pa.DictionaryArray) and not ids.null_count:  # each is spelled out only once
        used = pc.dictionary_encode(ids.indices)
        names, numbers = encode(ids.dictionary.take(used.dictionary))
        return names, numbers[to_numpy(used.indices)]
    encoded = pc.dictionary_encode(as_names(ids))
    return encoded.dictionary, to_numpy(encoded.indices)


def unite(parts: Sequence[Names]) -> tuple[Names, list[Items]]:
    """The union of several arrays of ids, and the numbers of each one's ids in it."""
    parts = list(parts)
    for count, part in enumerate(parts[1:], 1):
        if not _is_ascii(part):  # a name takes the spelling that an earlier part gave it
            places = positions(part, earlier := pa.concat_arrays(parts[:count]))
            own = np.where(places < 0, len(earlier) + np.arange(len(part)), places)
            parts[count] = take(pa.concat_arrays([earlier, part]), own)
    union, numbers = encode(pa.concat_arrays(parts))
    return union, np.split(numbers, np.cumsum([len(part) for part in parts[:-1]], dtype=int))


def matches(names: Names, pattern: str) -> Bools:
    return to_numpy(pc.match_substring_regex(names, pattern))


def distinct(ids: NamesLike) -> Names:
    """The ids as text, after checking that none is repeated."""
    unique, numbers = encode(ids)
    if len(unique) < len(numbers):
        row = int(np.argmax(numbers != np.arange(len(numbers))))
        name = name_of(unique, numbers[row])
        raise RowError(row, f"the name {name!r} occurs twice. Keep one of them.")
    return ids if isinstance(ids, pa.LargeStringArray) else unique


def split_last(values: Names, mark: str) -> tuple[Names, Names]:
    """What stands before and after each value's last `mark`, trimmed. Every value must hold one."""
    parts = pc.ascii_trim_whitespace(
        pc.split_pattern(values, mark, max_splits=1, reverse=True).values
    )
    return take(parts, np.arange(0, len(parts), 2)), take(parts, np.arange(1, len(parts), 2))


def in_counting_order(ids: Names) -> bool:
    """Whether the ids run like 8.txt, 9.txt, 10.txt, so that rows can be told to match them."""
    longer = np.diff(to_numpy(pc.utf8_length(ids)))
    return bool(((longer > 0) | ((longer == 0) & to_numpy(pc.less(ids[:-1], ids[1:])))).all())
