"""The queries that a page holds, and the data from which its script draws them."""

import base64
import zlib
from typing import Any

import numpy as np
import pyarrow as pa

from rerank.evaluation.classes import Classes
from rerank.kernels.types import PADDING, Array, Floats, Ints
from rerank.ranking.names import Names, encode, positions, take, unite
from rerank.report.paths import absolute, displayed
from rerank.report.sources import Sources
from rerank.report.study import Study
from rerank.report.thumbnails import SUFFIXES, Wanted

_MOST_CLASSES = 5000


def by_interest(values: Floats) -> Ints:
    """The columns of inputs × columns: by turns the most helped, the most hurt and a random one."""
    gains = np.nan_to_num(values[1:] - values[0] if len(values) > 1 else values)
    keys = -gains.max(axis=0), gains.min(axis=0), np.random.default_rng(0).random(gains.shape[1])
    turns = [3 * key.argsort(stable=True).argsort() + turn for turn, key in enumerate(keys)]
    return np.asarray(np.min(turns, axis=0).argsort())


def _packed(values: Array) -> dict[str, str]:
    kind, dtype = ("float", "<f8") if values.dtype.kind == "f" else ("int", "<i4")
    return {kind: base64.b64encode(zlib.compress(values.astype(dtype).tobytes(), 1)).decode()}


class Excerpt:
    """Some queries of a study, with the items that they show numbered afresh.

    The page has one table of names: those items, then the queries unless they are items too.
    """

    def __init__(self, study: Study, sources: Sources, chosen: Ints) -> None:
        self.study, self.sources, self.notes = study, sources, list[str]()
        queries, answers = take(study.queries, chosen), study.answers(chosen)
        self._shared = study.queries_are_items and sources.query_images is None
        lists = study.lists(chosen)
        listed = lists.items != PADDING
        used, items = np.unique(lists.items[listed], return_inverse=True)
        nothing = queries[:0]
        own, right = queries if self._shared else nothing, nothing if answers is None else answers
        self._items, (_, asking, answering) = unite([take(study.item_names, used), own, right])
        self._names = pa.concat_arrays([self._items, nothing if self._shared else queries])
        self._asking = asking if self._shared else np.arange(len(self._items), len(self._names))
        self._answering = np.full(len(chosen), PADDING) if answers is None else answering
        self._shown = lists.items.copy()
        self._shown[listed] = items
        self.names = displayed(self._names)
        if count := len(absolute(self._names)):
            self.notes.append(f"names that are absolute paths, shown by their endings: {count:,}")

        self.data: dict[str, Any] = {
            "names": self.names,
            "descriptions": self._descriptions(queries),
            "classes": self._classes(chosen),
            "position": _packed(chosen),
            "asking": _packed(self._asking),
            "answer": _packed(self._answering),
            "values": _packed(study.values[:, :, chosen].round(9)),
            "items": _packed(self._shown),
            "marks": _packed(lists.marks),
            "before": _packed(lists.before),
            "firstHit": _packed(lists.first_hit),
            "relevant": _packed(lists.relevant.max(axis=0)),
        }

    def wanted(self) -> list[Wanted]:
        """The images to show, in the order in which the queries need them."""
        sources, names = self.sources, self._names.to_pylist()
        needs = np.column_stack([self._asking, self._answering, *self._shown]).reshape(-1)
        numbers, first = np.unique(needs[needs != PADDING], return_index=True)
        # A query that is no item may share its name with one: query 1 is not the image 1.jpg.
        beside_items = sources.images if self.study.rules.query_classes is None else None
        wanted = []
        for number in numbers[first.argsort()].tolist():
            name, folder = names[number], sources.images
            is_file = name.endswith(tuple(SUFFIXES))
            if number >= len(self._items):
                folder = sources.query_images or (beside_items if is_file else None)
            if folder is not None:
                wanted.append(Wanted(number, name, folder, () if is_file else SUFFIXES))
        return wanted

    def _descriptions(self, queries: Names) -> list[str] | None:
        if not self.sources.has_descriptions:
            return None
        texts = [self.sources.description(query) for query in queries.to_pylist()]
        if count := texts.count(""):
            example = self.names[self._asking[texts.index("")]][:80]
            self.notes.append(f"queries without a description, such as {example!r}: {count:,}")
        return texts

    def _classes(self, chosen: Ints) -> dict[str, Any] | None:
        """Each class's means over all its queries, and the class of each name."""
        study = self.study
        if study.classes is None or not isinstance(study.truth, Classes):
            return None
        labels, codes = encode(study.classes)
        means = np.apply_along_axis(_class_means, 2, study.values, codes)
        charted = np.sort(by_interest(means[0])[:_MOST_CLASSES])
        if left := len(labels) - len(charted):
            self.notes.append(f"classes left out of their chart, none at either end: {left:,}")
        of = study.truth.sets_of(self._items).joined()
        names, (_, of_queries, _) = unite([take(labels, charted), take(study.classes, chosen), of])
        of_names = np.resize(positions(of, names), len(self._names))
        of_names[self._asking] = of_queries
        return {
            "names": displayed(names),
            "of": _packed(of_names),
            "sizes": _packed(np.bincount(codes)[charted]),
            "means": _packed(means[:, :, charted].round(9)),
        }


def _class_means(values: Floats, codes: Ints) -> Floats:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(
            np.bincount(codes, np.where(known, values, 0)) / np.bincount(codes, known)
        )
