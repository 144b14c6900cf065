"""Small inputs, and ways to make and rearrange them."""

import os
from pathlib import Path

import numpy as np

import rerank
from rerank import Ranking

NAMES = ["apple1.png", "apple2.png", "bird1.png", "bird2.png", "bat1.png", "bat2.png"]
ITEMS = [
    [0, 1, 2, 4, 5, 3],
    [1, 0, 3, 2, 4, 5],
    [2, 3, 5, 1, 0, 4],
    [3, 2, 5, 0, 1, 4],
    [4, 5, 0, 1, 3, 2],
    [5, 0, 1, 4, 3, 2],
]
DISTANCES = [
    [0.0, 6.1, 1.0, 9.6, 5.6, 4.5],
    [6.1, 0.0, 4.8, 5.1, 7.6, 3.5],
    [1.0, 4.8, 0.0, 7.2, 3.1, 7.1],
    [9.6, 5.1, 7.2, 0.0, 2.5, 9.6],
    [5.6, 7.6, 3.1, 2.5, 0.0, 1.1],
    [4.5, 3.5, 7.3, 9.6, 1.1, 0.0],
]


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


SIX = {
    "named": lines([NAMES[i] for i in row] for row in ITEMS),
    "numeric": lines(ITEMS),
    "distance": lines(DISTANCES),
    "lists": lines([name] for name in NAMES),
    "classes": lines([f"{name}:{name[:-5]}"] for name in NAMES),
}


def blobs(seed=0, classes=8, size=10, spread=0.9):
    """Vectors around a few centres, in random order, and their classes."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(classes), size))
    return rng.normal(size=(classes, 8))[labels] + spread * rng.normal(
        size=(len(labels), 8)
    ), labels


def collection(seed=0, depth="all", **shape):
    return rerank.knn(blobs(seed, **shape)[0], distance="euclidean", depth=depth)


def ragged(ranking, seed=0):
    lengths = np.random.default_rng(seed).integers(1, ranking.depth + 1, (len(ranking), 1))
    return Ranking(np.where(np.arange(ranking.depth) < lengths, ranking.items, -1), collection=True)


def renumbered(ranking, new):
    """The same collection with item i called new[i]."""
    old = np.argsort(new)
    scores = None if ranking.scores is None else ranking.scores[old]
    items = np.append(new, -1)[ranking.items[old]]
    return Ranking(items, scores, score_kind=ranking.score_kind, collection=True)


def dense(ranking, values, fill=0.0):
    """Queries × items, with each listed item's value in its column."""
    matrix = np.full((len(ranking), ranking.n_items + 1), fill, float)
    np.put_along_axis(matrix, ranking.items, np.broadcast_to(values, ranking.items.shape), axis=1)
    return matrix[:, :-1]


def random_run(rng, queries=6, pool=30, depth=12):
    """A run with missing queries, lists of any length, and many tied scores."""
    return {
        f"q{q}": {
            f"d{d}": float(rng.integers(8))
            for d in rng.choice(pool, rng.integers(1, depth + 1), replace=False)
        }
        for q in rng.permutation(queries)[: rng.integers(queries - 2, queries + 1)]
    }


def child_environment():
    return os.environ | {
        "PYTHONPATH": str(Path(rerank.__file__).parent.parent),
        "OPENBLAS_NUM_THREADS": "1",
    }
