"""Filling the page's template, within its size."""

import base64
import hashlib
import math
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from rerank.errors import RerankError
from rerank.evaluation.qrels import Answers
from rerank.evaluation.significance import Test, describe
from rerank.ranking.names import encode
from rerank.report import thumbnails
from rerank.report.charts import charts
from rerank.report.excerpt import Excerpt, by_interest
from rerank.report.sources import Sources
from rerank.report.study import Study
from rerank.report.summary import summarise

_SPARE = 8000  # bytes for the notes, which are known last
_BYTES_PER_RESULT = 2  # at best, so that a first try is never far too large


def render(
    study: Study, sources: Sources, test: Test | None, title: str | None, size: int
) -> tuple[bytes, list[str]]:
    """The page, of less than `size` bytes, and its notes."""
    template, context = _environment().get_template("page.html"), _context(study, test, title)
    notes = study.notes + [
        f"{label}: {note}"
        for label, evaluation in zip(study.labels, study.evaluations, strict=False)
        for note in evaluation.notes
    ]

    def filled(data: str, pictures: dict[int, str], aspect: float) -> bytes:
        parts = {"data": data, "pictures": _json(pictures), "aspect": aspect, "notes": notes}
        return template.render(context | parts).encode()

    room = size - len(filled("", {}, 1)) - _SPARE
    excerpt, data = _fitting(study, sources, room // 2 if sources.has_images else room)
    wanted = excerpt.wanted() if sources.has_images else []
    made = thumbnails.gather(wanted, excerpt.names, room - len(data))
    notes += [*excerpt.notes, *made.notes]
    return filled(data, made.pictures, made.aspect), notes


def _fitting(study: Study, sources: Sources, room: int) -> tuple[Excerpt, str]:
    """As many of the most telling queries as fit, and their data."""
    order = by_interest(study.values[0])
    count = min(len(order), room // (len(study.labels) * study.top * _BYTES_PER_RESULT))
    while count > 0:
        excerpt = Excerpt(study, sources, order[:count])
        if len(data := _json(excerpt.data)) <= room:
            if left := len(order) - count:
                excerpt.notes.append(
                    f"queries whose lists are left out to keep the page small: {left:,} of "
                    f"{len(order):,}. It has both ends of the order by {study.metrics[0]}, and a "
                    "random sample. Tables and charts count them all."
                )
            return excerpt, data
        count = int(count * 0.95 * room / len(data))
    raise RerankError("not one query fits in the page. Raise `megabytes=`, or lower `top=`.")


def _context(study: Study, test: Test | None, title: str | None) -> dict[str, Any]:
    assets = files(__package__) / "assets"
    script = (assets / "page.js").read_text("utf-8")
    labels = study.labels
    pair = f"{labels[1]} against {labels[0]}" if len(labels) == 2 else None
    return {
        "title": title or pair or (f"{len(labels)} rankings compared" if labels[1:] else labels[0]),
        "study": study,
        "class_count": None if study.classes is None else len(encode(study.classes)[0]),
        "has_unjudged": study.classes is None and not isinstance(study.truth, Answers),
        "summary": summarise(study, test),
        "charts": charts(study),
        "test": test and describe(test),
        "style": (assets / "page.css").read_text("utf-8"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "count": "{:,}".format, "chance": _chance}
    return environment


def _json(value: Any) -> str:
    return htmlsafe_json_dumps(value, separators=(",", ":"))


def _figure(value: float, sign: str = "") -> str:
    return "n/a" if math.isnan(value) else f"{value:{sign}z.4f}".replace("-", "−")


def _chance(p: float) -> str:
    return "< 0.0001" if p < 0.0001 else _figure(p)
