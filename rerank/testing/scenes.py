"""Generated inputs for rankers: described pictures of a few things each."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from rerank.datasets.dataset import Dataset, Examples, Images
from rerank.evaluation import evaluate
from rerank.evaluation.qrels import Answers
from rerank.kernels.types import Ints
from rerank.ranking import Ranking

_THINGS = ["dog", "cat", "horse", "bird", "bus", "boat", "bicycle", "kite", "bench", "umbrella"]
_PLACES = ["beach", "street", "park", "field", "harbour", "garden"]


@dataclass(frozen=True)
class Scenes:
    """Examples to learn from, and texts of which the i-th describes the i-th image of a gallery."""

    examples: Examples
    texts: dict[str, str]
    gallery: Images
    collection = False

    @property
    def size(self) -> tuple[int, int]:
        return len(self.texts), len(self.gallery)

    def dataset(self) -> Dataset:
        return Dataset(self.examples, self.texts, self.gallery)

    def map(self, ranking: Ranking) -> float:
        answers = Answers(list(self.texts), self.gallery.names[: len(self.texts)])
        return evaluate(ranking, answers, "map")["map"]

    def parts(self) -> dict[str, Any]:
        return {
            "data.queries": self.texts,
            "data.gallery": vars(self.gallery),
            "data.examples": [self.examples.texts, vars(self.examples.images)],
        }

    def copy(self) -> Scenes:
        return copy.deepcopy(self)

    def queries(self, rows: Ints) -> Scenes:
        pairs = list(self.texts.items())
        return replace(self, texts=dict(pairs[row] for row in rows))

    def renumbered(self, new: Ints) -> Scenes:
        """The same gallery, with image i in row `new[i]` and under that row's name."""
        moved = replace(self.gallery.take(np.argsort(new)), names=self.gallery.names)
        return replace(self, gallery=moved)


def _described(count: int, seed: int) -> Examples:
    """Tags tell the things, and only the features tell the place."""
    looks = np.random.default_rng(0).normal(size=(len(_THINGS) + len(_PLACES), 24))
    random = np.random.default_rng(seed)
    things = np.argsort(random.random((count, len(_THINGS))))[:, :2]
    places = random.integers(len(_PLACES), size=count)
    vectors = looks[things].sum(axis=1) + looks[len(_THINGS) + places]
    vectors += random.normal(size=vectors.shape)
    texts = [
        f"A {_THINGS[a]} and a {_THINGS[b]}.\nA {_THINGS[a]} at the {_PLACES[place]}."
        for (a, b), place in zip(things, places, strict=True)
    ]
    names = [f"{number}.jpg" for number in range(count)]
    tags = [[f"thing:{_THINGS[thing]}" for thing in pair] for pair in things]
    return Examples(texts, Images(names, tags, {"looks": vectors.astype(np.float32)}))


@cache
def scenes(images: int = 60) -> Scenes:
    asked = _described(images, 2)
    texts = {f"{number}.txt": text for number, text in enumerate(asked.texts[:60])}
    return Scenes(_described(150, 1), texts, asked.images)


@cache
def odd() -> dict[str, Scenes]:
    whole = scenes(12)
    tags = [own[: row % 3] for row, own in enumerate(whole.gallery.tags or ())]
    return {
        "images with few or no tags": replace(whole, gallery=replace(whole.gallery, tags=tags)),
        "empty texts and unknown words": replace(whole, texts={"a": "", "b": "xyzzy", "c": "dog"}),
        "two examples": replace(whole, examples=whole.examples.take([0, 1])),
        "a gallery of one image": replace(whole, gallery=whole.gallery.take([0])),
        "a single query": whole.queries(np.array([3])),
    }
