"""Collections that every install has, made from the data sets that scikit-learn ships."""

from functools import partial

import numpy as np

from rerank.bench.collection import Collection, Source, shuffled
from rerank.kernels.types import Floats

EXAMPLE_COUNT, EXAMPLE_DEPTH = 600, 100


def ink(images: Floats) -> Floats:
    """How much ink each row and each column holds."""
    return np.hstack([images.sum(axis=1), images.sum(axis=2)])


def edges(images: Floats) -> Floats:
    """How strong the edges of four orientations are in each quarter of the image."""
    down, right = np.gradient(images, axis=(1, 2))
    orientation = np.round(np.arctan2(down, right) / (np.pi / 4)) % 4
    strength = np.hypot(down, right)[..., None] * (orientation[..., None] == np.arange(4))
    quarters = strength.reshape(-1, 2, 4, 2, 4, 4).sum(axis=(2, 4))
    return np.asarray(quarters.reshape(len(images), -1))


def sources() -> list[Source]:
    measured = [
        Source(name, ("measurements",), partial(_measured, name))
        for name in ("iris", "wine", "breast_cancer")
    ]
    return [
        Source("examples", ("edges", "ink"), _examples),
        Source("digits", ("pixels",), _digits),
        *measured,
    ]


def _examples(depth: int | None) -> Collection:
    """The collection in the repository's examples folder."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    images, labels = digits.images[:EXAMPLE_COUNT], digits.target[:EXAMPLE_COUNT]
    vectors = {"edges": edges(images), "ink": ink(images)}
    return shuffled(labels, {}, vectors, depth or EXAMPLE_DEPTH)


def _digits(depth: int | None) -> Collection:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return shuffled(digits.target, {}, {"pixels": digits.data}, depth)


def _measured(name: str, depth: int | None) -> Collection:
    """A table whose columns have different units, and so are standardised."""
    from sklearn import datasets, preprocessing

    table = getattr(datasets, f"load_{name}")()
    return shuffled(table.target, {}, {"measurements": preprocessing.scale(table.data)}, depth)
