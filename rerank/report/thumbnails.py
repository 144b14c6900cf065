"""Small copies of images, as many as fit."""

import base64
import io
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from rerank.kernels.blocks import stream_blocks
from rerank.report.paths import Folder, Outside

SUFFIXES = [
    spell(f".{suffix}")
    for spell in (str.lower, str.upper)
    for suffix in ("jpg", "png", "jpeg", "webp", "gif", "bmp", "tif", "tiff", "ppm", "pgm")
]
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM")  # EPS would run Ghostscript
_SIDES = (128, 108, 90, 76, 64, 54, 46, 40)  # of a square with a thumbnail's area
_SHARP = 76  # the size at which the page shows them
_MOST_OBLONG = 4
_SAMPLE = 48

Failure = Literal["missing", "outside", "unreadable"]
_FAILURES: dict[Failure, str] = {
    "missing": "without a file in the images folder",
    "outside": "whose names or links lead out of the images folder",
    "unreadable": "whose files cannot be read",
}


class Wanted(NamedTuple):
    """A name's number on the page, and where to look for its image."""

    number: int
    name: str
    folder: Folder
    suffixes: Sequence[str]


class Thumbnail(NamedTuple):
    text: str
    aspect: float


@dataclass(frozen=True)
class Thumbnails:
    """WebP in Base64 by number, the usual ratio of width to height, and what is left out."""

    pictures: dict[int, str]
    aspect: float
    notes: list[str]


def gather(wanted: Sequence[Wanted], names: Sequence[str], room: int) -> Thumbnails:
    """Make thumbnails in this order until they fill `room` bytes. Many are made smaller."""
    side = _fitting_side(wanted, room)
    batches = stream_blocks(
        lambda block: [_attempt(one, side) for one in wanted[block]], (len(wanted), 1), cells=64
    )
    made: dict[int, Thumbnail] = {}
    failed: dict[int, Failure] = {}
    for one, result in zip(wanted, chain.from_iterable(batches), strict=True):
        if not isinstance(result, Thumbnail):
            failed[one.number] = result
        elif (room := room - len(f'"{one.number}":"{result.text}",')) >= 0:
            made[one.number] = result
        else:
            break

    examples = {failure: names[number][:80] for number, failure in reversed(failed.items())}
    notes = [
        f"images {_FAILURES[failure]}, such as {examples[failure]!r}, shown by name: {count:,}"
        for failure, count in Counter(failed.values()).items()
    ]
    if made and side < _SHARP:
        notes.append(f"images are shrunk to about {side} pixels, to keep the page small.")
    if left := len(wanted) - len(made) - len(failed):
        notes.append(
            f"images shown by name to keep the page small: {left:,} of {len(wanted):,}. The "
            "queries at both ends of the order, and a random sample, got theirs first."
        )
    aspect = statistics.median([one.aspect for one in made.values()] or [1])
    return Thumbnails({number: one.text for number, one in made.items()}, aspect, notes)


def _fitting_side(wanted: Sequence[Wanted], room: int) -> int:
    """The largest size at which, going by a sample, all would fit; or else the smallest."""
    sample = wanted[:: len(wanted) // _SAMPLE + 1]
    for side in _SIDES[:-1]:
        results = [_attempt(one, side) for one in sample]
        taken = sum(len(one.text) for one in results if isinstance(one, Thumbnail))
        if taken * len(wanted) <= 0.9 * room * len(sample):
            return side
    return _SIDES[-1]


def _attempt(wanted: Wanted, side: int) -> Thumbnail | Failure:
    try:
        path = wanted.folder.find(wanted.name, wanted.suffixes)
        return "missing" if path is None else _thumbnail(path, side)
    except Outside:
        return "outside"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):  # all are Pillow's
        return "unreadable"


def _thumbnail(path: Path, side: int) -> Thumbnail:
    with Image.open(path, formats=_FORMATS) as file:
        shape = min(max(file.size) / min(file.size), _MOST_OBLONG)
        longest = min(max(file.size), round(side * shape**0.5))
        file.draft("RGB", (longest, longest))  # a JPEG then decodes at a fraction of its size
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith(("I", "F")):  # converting would clip all above 255 to white
        values = np.nan_to_num(np.asarray(image, float))
        shades = np.interp(values, [values.min(), values.max()], [0, 255])
        image = Image.fromarray(shades.astype(np.uint8))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    scale = longest / max(image.size)
    width, height = (max(1, round(length * scale)) for length in image.size)
    image = image.resize((width, height), reducing_gap=2)
    image.info.clear()  # metadata can name people and places
    image.save(
        packed := io.BytesIO(), "WEBP", quality=min(65, side), method=2, lossless=longest <= 16
    )
    return Thumbnail(base64.b64encode(packed.getvalue()).decode(), width / height)
