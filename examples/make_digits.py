"""Make the example collection: 600 handwritten digits, ranked under two descriptors.

The digits are those that scikit-learn ships: Alpaydin and Kaynak, "Optical Recognition of
Handwritten Digits", UCI Machine Learning Repository, CC BY 4.0.

Usage: python examples/make_digits.py
"""

from pathlib import Path

from sklearn.datasets import load_digits

import rerank
from rerank.bench.bundled import EXAMPLE_COUNT as COUNT
from rerank.bench.bundled import EXAMPLE_DEPTH as DEPTH
from rerank.bench.bundled import edges, ink

HERE = Path(__file__).parent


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
