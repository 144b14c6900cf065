"""Make the example collection: 600 handwritten digits, ranked under two descriptors.

The digits are those that scikit-learn ships: Alpaydin and Kaynak, "Optical Recognition of
Handwritten Digits", UCI Machine Learning Repository, CC BY 4.0.

Usage: python examples/make_digits.py    (needs scikit-learn)
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import rerank

COUNT, DEPTH = 600, 100
HERE = Path(__file__).parent


def ink(images: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much ink each row and each column holds."""
    return np.hstack([images.sum(axis=1), images.sum(axis=2)])


def edges(images: NDArray[np.float64]) -> NDArray[np.float64]:
    """How strong the edges of four orientations are in each quarter of the image."""
    down, right = np.gradient(images, axis=(1, 2))
    orientation = np.round(np.arctan2(down, right) / (np.pi / 4)) % 4
    strength = np.hypot(down, right)[..., None] * (orientation[..., None] == np.arange(4))
    return strength.reshape(-1, 2, 4, 2, 4, 4).sum(axis=(2, 4)).reshape(len(images), -1)


def main() -> None:
    digits = load_digits()
    names = [f"d{number:03}" for number in range(COUNT)]
    rerank.write_lists(names, HERE / "lists.txt")
    rerank.write_classes(rerank.Classes(names, digits.target[:COUNT]), HERE / "classes.txt")
    for descriptor in (ink, edges):
        features = rerank.Features(descriptor(digits.images[:COUNT]), names)
        ranking = rerank.knn(features, distance="euclidean", depth=DEPTH)
        rerank.write(ranking, HERE / f"{descriptor.__name__}.txt", "named")
    rows = zip(names, ink(digits.images[:COUNT]).astype(int), strict=True)
    (HERE / "ink.csv").write_text("".join(f"{n},{','.join(map(str, v))}\n" for n, v in rows))


if __name__ == "__main__":
    main()
