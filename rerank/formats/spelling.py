"""Spelling ids as text: lines and cells, and the names that would not read back from them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import RerankError
from rerank.formats.text import SKIPPED
from rerank.kernels.types import Array, Ints
from rerank.ranking.names import Names, matches, name_of, text, to_arrow, to_bytes

SPACE = r"[\s\pZ\v\x1c-\x1f\x85]"
NO_LINE = rf"^$|^{SPACE}|{SPACE}$|[\r\n\x00]"
"""Names that would not read back from a line or a cell of their own."""
# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe.
_FORMULA = r"'*(?:[=@]|[-+].*[^\d. ])"


def join_rows(values: Names, lengths: Ints, gap: str = " ") -> Names:
    """Consecutive runs of the values, each joined into one string."""
    offsets = to_arrow(np.append(0, np.cumsum(lengths)))
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, values), text(gap))


def spliced(*parts: Names | str) -> Names:
    """One string for each element, made of these parts with nothing between them."""
    pieces = [text(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*pieces)


def as_lines(*parts: Names | str) -> Array:
    """The bytes of `spliced` parts, a line for each element."""
    return to_bytes(spliced(*parts, "\n"))[0]


def check_names(names: Names | None, forbidden: str, complaint: str) -> None:
    """Refuse to write names that match a pattern, since they would not read back."""
    if names is not None and (faulty := matches(names, rf"{forbidden}|\x{{feff}}")).any():
        raise RerankError(f"the name {name_of(names, faulty.argmax())!r} {complaint}")


def check_words(names: Names | None, format: str) -> None:
    complaint = (
        f"is empty or holds a space, which the {format} format cannot write. Use a table, JSON "
        "or npz, or numeric lists with a lists file."
    )
    check_names(names, rf'^$|^".*"$|\x00|{SPACE}', complaint)


def check_not_comment(first: str) -> None:
    if SKIPPED.match(f"{first}\n"):
        raise RerankError(f"a file that starts with {first!r} would read as a comment. Use npz.")


def as_text_cell(value: str) -> str:
    return f"'{value}" if re.match(_FORMULA, value) else value


def cells(values: Names) -> Names:
    """The values as CSV cells that stay text in a spreadsheet."""
    values = pc.replace_substring_regex(values, f"^({_FORMULA})", r"'\1")
    quoted = spliced('"', pc.replace_substring(values, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(values, '[",\t]'), quoted, values)


def from_cells(values: Names) -> Names:
    """Without the apostrophe that `cells` puts before a formula."""
    return pc.replace_substring_regex(values, f"^'({_FORMULA})", r"\1")
