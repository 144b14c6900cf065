"""Nearest neighbours against faiss and scikit-learn, and k-reciprocal against its authors' code."""

import runpy
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Comparison, Work, from_environment, in_process
from benchmarks.inputs import fashion

_APPROXIMATE = [
    ("pixels", 784, 10),
    ("pixels", 784, 100),
    ("pixels", 784, 1000),
    ("pooled", 49, 10),
    ("pooled", 49, 100),
]


def rerank_knn(path: str, depth: int) -> Work:
    import numpy as np

    import rerank

    vectors = np.load(path)
    return lambda: rerank.knn(vectors, distance="euclidean", depth=depth)


def rerank_approximate(path: str, depth: int) -> Work:
    import numpy as np

    import rerank

    vectors = np.load(path)
    return lambda: rerank.knn(vectors, distance="euclidean", depth=depth, approximate=True)


def faiss_knn(path: str, depth: int) -> Work:
    import faiss
    import numpy as np

    vectors = np.load(path)
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    return lambda: index.search(vectors, depth)


def sklearn_knn(path: str, depth: int) -> Work:
    import numpy as np
    from sklearn.neighbors import NearestNeighbors

    vectors = np.load(path)
    index = NearestNeighbors(n_neighbors=depth, algorithm="brute").fit(vectors)
    return lambda: index.kneighbors(vectors)


def rerank_refine(path: str, method: str) -> Work:
    import rerank

    ranking = rerank.read(path)
    return lambda: rerank.refine(ranking, method)


def authors_k_reciprocal(script: str, folder: str) -> Work:
    import numpy as np

    vectors = np.load(Path(folder) / "pixels.npy")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    distances = 1 - vectors @ vectors.T.copy()
    re_ranking = runpy.run_path(script)["re_ranking"]
    return lambda: re_ranking(distances[:, :0], distances, distances[:0, :0])  # all are queries


def _knn(count: int, view: str, width: int, depth: int) -> Comparison:
    def job() -> tuple[Path, int]:
        return fashion(count) / f"{view}.npy", depth

    return Comparison(
        f"knn: {count:,} × {width} values, depth {depth}, in process",
        lambda: in_process(rerank_knn, *job()),
        {
            "faiss": lambda: in_process(faiss_knn, *job(), needs="faiss"),
            "scikit-learn": lambda: in_process(sklearn_knn, *job(), needs="sklearn"),
        },
        faster=1,
    )


def _approximate(count: int, view: str, width: int, depth: int) -> Comparison:
    def job() -> tuple[Path, int]:
        return fashion(count) / f"{view}.npy", depth

    return Comparison(
        f"knn --approximate: {count:,} × {width} values, depth {depth}, in process",
        lambda: in_process(rerank_approximate, *job(), needs="faiss"),
        {"exact knn": lambda: in_process(rerank_knn, *job())},
        faster=1,
    )


def recalls(count: int = 60_000) -> None:
    """Print what approximate search loses on Fashion-MNIST, and the CPU time that it saves."""
    import numpy as np

    import rerank
    from rerank.kernels.rows import ranks_in
    from rerank.kernels.types import ABSENT

    names = rerank.read_lists(fashion(count) / "lists.txt")
    classes = rerank.read_classes(fashion(count) / "classes.txt")
    print(
        "| values | depth | exact | approximate | recall, reported | recall, all queries ", end=""
    )
    print("| P@10, exact | P@10, approximate |\n" + "|---" * 8 + "|")
    for view, width, depth in _APPROXIMATE:
        features = rerank.Features(np.load(fashion(count) / f"{view}.npy"), names)
        rerank.knn(features.vectors[:600], depth=depth)  # loads the kernels
        seconds, found = [], []
        for approximate in (False, True):
            start = time.process_time()
            found.append(
                rerank.knn(features, distance="euclidean", depth=depth, approximate=approximate)
            )
            seconds.append(f"{time.process_time() - start:.1f} s")
        recall = (ranks_in(found[1].items, found[0].items[:, 1:]) != ABSENT).mean()
        precisions = [f"{rerank.evaluate(one, classes, 'p@10')['p@10']:.4f}" for one in found]
        shares = f"{found[1].products['recall']:.1%}", f"{recall:.1%}"
        print("|", " | ".join(map(str, (width, depth, *seconds, *shares, *precisions))), "|")


def comparisons() -> Iterator[Comparison]:
    yield Comparison(
        "k-reciprocal: 20,000 items, in process",
        lambda: in_process(rerank_refine, fashion(20_000) / "pixels.npz", "k-reciprocal"),
        {
            "authors' code": lambda: in_process(
                authors_k_reciprocal, from_environment("K_RECIPROCAL"), fashion(20_000), least=1
            )
        },
        faster=10,
        leaner=10,
    )
    yield _knn(20_000, "pixels", 784, 400)
    yield _knn(20_000, "pixels", 784, 10)
    yield _knn(20_000, "pooled", 49, 400)
    yield _knn(20_000, "pooled", 49, 10)
    yield _knn(1_400, "pixels", 784, 100)
    for case in _APPROXIMATE:
        yield _approximate(60_000, *case)


if __name__ == "__main__":
    recalls()
