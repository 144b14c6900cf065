"""Text-to-image data: described images to learn from, then texts to match with other images."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from rerank.data.training import Model
from rerank.errors import RerankError
from rerank.evaluation.qrels import Answers
from rerank.kernels.blocks import blas_threads, stream_blocks, threads
from rerank.kernels.rows import renumber, top_columns
from rerank.kernels.types import Array, Ints
from rerank.ranking import Ranking
from rerank.ranking.origin import Origin

T = TypeVar("T")


@dataclass(frozen=True)
class Images:
    """Images as rankers know them.

    Attributes:
        names: Their ids.
        tags: Each image's tags, as `category` or `supercategory:category`; None if unknown.
        features: Kinds of feature vector by name, each with a row for each image.
    """

    names: Sequence[str]
    tags: Sequence[Sequence[str]] | None = None
    features: Mapping[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        parts = [*self.features.values(), *([] if self.tags is None else [self.tags])]
        if any(len(part) != len(self) for part in parts):
            raise RerankError(f"tags and features need one entry for each of {len(self)} images.")

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: Sequence[int] | Ints) -> "Images":
        tags = None if self.tags is None else [self.tags[row] for row in rows]
        features = {kind: vectors[np.asarray(rows)] for kind, vectors in self.features.items()}
        return Images([self.names[row] for row in rows], tags, features)

    def content(self, row: int) -> tuple[list[bytes], list[str]]:
        """A sort key that neither names nor the order of rows can change."""
        vectors = [self.features[kind][row].tobytes() for kind in sorted(self.features)]
        return vectors, sorted(self.tags[row]) if self.tags else []


@dataclass(frozen=True)
class Examples:
    """Training pairs: text i describes image i. A text has one sentence a line."""

    texts: Sequence[str]
    images: Images
    text_names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if len(self.texts) != len(self.images):
            raise RerankError(f"there are {len(self.texts)} texts for {len(self.images)} images.")

    def take(self, rows: Sequence[int] | Ints) -> "Examples":
        names = None if self.text_names is None else [self.text_names[row] for row in rows]
        return Examples([self.texts[row] for row in rows], self.images.take(rows), names)


class Store(Protocol):
    """Keeps fitted models between runs."""

    def __call__(
        self, fit: Callable[..., Model], settings: Any, make: Callable[[], Model]
    ) -> Model: ...


def _lazy(part: T | Callable[[], T]) -> Callable[[], T]:
    return cache(part) if callable(part) else lambda: part


class Dataset:
    """Examples to learn from, queries by name, and the gallery of images to rank for them.

    Each part may be given as a function, which is called only if the part is needed.
    """

    def __init__(
        self,
        examples: Examples | Callable[[], Examples],
        queries: Mapping[str, str] | Callable[[], Mapping[str, str]],
        gallery: Images | Callable[[], Images],
        *,
        header: str | None = None,
        store: Store | None = None,
    ) -> None:
        self._examples: Callable[[], Examples] = _lazy(examples)
        self._queries: Callable[[], Mapping[str, str]] = _lazy(queries)
        self._gallery: Callable[[], Images] = _lazy(gallery)
        self._header, self._store = header, store
        self._depth: int | None = None

    @property
    def examples(self) -> Examples:
        return self._examples()

    @property
    def queries(self) -> Mapping[str, str]:
        return self._queries()

    @property
    def gallery(self) -> Images:
        return self._gallery()

    def holdout(self, count: int) -> tuple["Dataset", Answers]:
        """A task made of the last examples, with the rest to learn from, and its answers."""
        size = len(self.examples.texts)
        if not 1 <= count <= size - 2:
            raise RerankError(f"of {size} training items, hold out from 1 to {size - 2}.")
        rest, held = (
            self.examples.take(range(size - count)),
            self.examples.take(range(size - count, size)),
        )
        names = held.text_names or [str(row) for row in range(size - count, size)]
        task = Dataset(
            rest, dict(zip(names, held.texts, strict=True)), held.images, header=self._header
        )
        return task, Answers(names, held.images.names)

    def asking(self, queries: Mapping[str, str] | None = None, depth: int | None = None) -> Self:
        """The same data with other queries, or with a limit on the depth of `ranking`."""
        result = copy.copy(self)
        result._queries, result._depth = self._queries if queries is None else _lazy(queries), depth
        return result

    def ranking(
        self,
        fit: Callable[..., Model],
        score: Callable[[Model, Sequence[str]], Array],
        *,
        learns: bool = True,
        **settings: Any,
    ) -> Ranking:
        """Rank the gallery for each query.

        Images reach `fit` in an order that follows from their content, so that names and the order
        of rows change neither scores nor ties.

        Args:
            fit: `fit(examples, gallery, **settings)` returns a model, which may be cached.
            score: `score(model, texts)` returns texts × gallery similarities.
            learns: If False, `fit` gets no examples, and the data set needs none.
            settings: Passed to `fit`.
        """

        def make() -> Model:
            order = sorted(range(len(self.gallery)), key=self.gallery.content)
            gallery = self.gallery.take(order)
            inputs = _in_common(self.examples, gallery) if learns else (gallery,)
            return {
                **fit(*inputs, **settings),
                ".order": np.array(order),
                ".names": np.array(list(self.gallery.names)),
            }

        def best(block: slice) -> tuple[Array, Array]:
            # Rounding to float32 drops the last digits, which depend on the size of the batch.
            scores = np.asarray(score(model, texts[block]), np.float32).astype(np.float64)
            return top_columns(scores, self._depth or scores.shape[1])

        texts = list(self.queries.values())
        with blas_threads():
            model = make() if self._store is None else self._store(fit, settings, make)
            with threads(1):  # the products inside are parallel already
                blocks = list(stream_blocks(best, (len(texts), len(model[".order"])), 1 << 20))
        items, scores = map(np.concatenate, zip(*blocks, strict=True))
        ranking = Ranking(
            renumber(items, model[".order"]),
            scores,
            score_kind="similarity",
            query_names=self.queries,
            item_names=model[".names"],
            collection=False,
            origin=Origin(format="submission", header=self._header),
        )
        # A text in which the model knows no word scores just as an empty one does.
        nothing = top_columns(
            np.asarray(score(model, [""]), np.float32).astype(float), scores.shape[1]
        )
        if unknown := int(np.isclose(scores, nothing[1], rtol=1e-6, atol=0).all(axis=1).sum()):
            which = "The text has" if len(texts) == 1 else f"{unknown:,} of the texts have"
            return ranking.noted(
                f"{which} no word that the ranker knows, so the order is arbitrary."
            )
        return ranking


def _in_common(examples: Examples, gallery: Images) -> tuple[Examples, Images]:
    """Both with only the tags and features that both have, and the examples in content order."""
    known = examples.images
    kinds = sorted(known.features.keys() & gallery.features.keys())
    tagged = any(known.tags or ()) and any(gallery.tags or ())
    if not kinds and not tagged:
        raise RerankError("the training and test images have neither tags nor features in common.")
    if len(known) < 2:
        raise RerankError(
            "learning takes at least two described images. Without them, use the ranker tags."
        )
    for kind in kinds:
        if known.features[kind].shape[1] != gallery.features[kind].shape[1]:
            raise RerankError(f"the training and test features {kind!r} differ in length.")
    known, gallery = (
        Images(
            own.names, own.tags if tagged else None, {kind: own.features[kind] for kind in kinds}
        )
        for own in (known, gallery)
    )
    order = sorted(range(len(known)), key=lambda row: (examples.texts[row], known.content(row)))
    return Examples(examples.texts, known).take(order), gallery
