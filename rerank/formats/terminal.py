"""Text for a terminal, which would obey the control characters in an id or a file's name."""

import codecs
import io
import json
import re
from typing import IO, Any

LENIENT = "rerank.lenient"
"""An error handler for `encode` and for streams. It spells out what an encoding lacks."""

# C0 but for tabs and line ends, C1, Unicode's line breaks, and the marks that turn text round.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_IN_ASCII = {"→": "->", "±": "+/-", "×": "x", "−": "-", "…": "...", "≤": "<=", "≥": ">="}


def printable(text: str) -> str:
    r"""The text with its control characters spelled out, as in `\u001b`. Tabs and lines stay."""
    return _CONTROLS.sub(lambda found: _escaped(found[0]), text)


def _escaped(character: str) -> str:
    """In JSON's spelling, so that JSON stays valid."""
    return json.dumps(character)[1:-1]


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end]
    return "".join(_IN_ASCII.get(sign) or _escaped(sign) for sign in lacking), error.end


codecs.register_error(LENIENT, _spell_out)


class Screen(io.RawIOBase):
    """Takes UTF-8, and passes it to a terminal as printable text in the terminal's encoding."""

    def __init__(self, terminal: IO[bytes], encoding: str) -> None:
        self._terminal, self._encoding = terminal, encoding
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        chunk = bytes(data)
        self._terminal.write(printable(self._decoder.decode(chunk)).encode(self._encoding, LENIENT))
        return len(chunk)
