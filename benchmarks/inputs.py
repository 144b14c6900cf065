"""The benchmarks' inputs. Large ones are made once, and kept in the user's cache folder."""

import gzip
import os
import sys
from pathlib import Path

from benchmarks.harness import ROOT, Absent, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rerank-benchmarks"
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
DEPTH = 400


def data(part: str) -> Path:
    path = Path(os.environ.get("RERANK_DATA", ROOT.parent / "shared" / "data")) / part
    if not path.exists():
        raise Absent(f"RERANK_DATA has no {part}")
    return path


def fashion(count: int) -> Path:
    """A folder with the first Fashion-MNIST images as features and as ranked lists."""
    folder = CACHE / f"fashion-{count}"
    if not (folder / "classes.txt").exists():
        if not FASHION.is_dir():
            raise Absent("Fashion-MNIST is not installed (Debian: dataset-fashion-mnist)")
        run(
            [sys.executable, "-m", __name__, "fashion", count]
        )  # a child would inherit our peak memory
    return folder


def fashion_full(count: int) -> Path:
    """Numeric lists of the same images that hold every item."""
    path = fashion(count) / "full.txt"
    if not path.exists():
        run(
            [
                sys.executable,
                "-m",
                "rerank",
                "knn",
                path.with_name("pixels.npy"),
                "--depth",
                "all",
                "-o",
                path,
            ]
        )
    return path


def synthetic(count: int) -> Path:
    """A folder with two noisy views of a collection, `a` and `b`, of depth 100 and shuffled."""
    folder = CACHE / f"synthetic-{count}"
    if not (folder / "classes.txt").exists():
        run([sys.executable, "-m", __name__, "synthetic", count])
    return folder


def robust03() -> list[Path]:
    return sorted(data("robust03/runs").iterdir())


def large_runs() -> list[Path]:
    """Three synthetic runs of 7,000 queries × 1,000 results, beside `0.trec` and `qrels.txt`."""
    folder = CACHE / "large"
    if not (folder / "qrels.txt").exists():
        run([sys.executable, "-m", __name__, "large"])
    return [folder / f"{number}.npz" for number in range(3)]


def _make_large_runs(queries: int = 7000, depth: int = 1000, documents: int = 8_800_000) -> None:
    """The size of MS MARCO's development set: noisy views of 2,500 candidates for each query."""
    import numpy as np

    import rerank

    folder, random = CACHE / "large", np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    pools = (random.integers(documents, size=(queries, 1)) + 3511 * np.arange(2500)) % documents
    merit = random.normal(size=pools.shape)
    for number in range(3):
        best = rerank.Ranking.from_similarities(
            merit + random.normal(size=pools.shape), depth=depth
        )
        items = np.take_along_axis(pools, best.items, 1)
        rerank.write(rerank.Ranking(items, 10 + best.scores), folder / f"{number}.npz")
    rerank.write(rerank.read(folder / "0.npz"), folder / "0.trec")
    rows, places = np.nonzero(merit > 2.9)
    rerank.write_qrels(
        rerank.Qrels(rows, pools[rows, places], np.ones(len(rows))), folder / "qrels.txt"
    )


def _make_synthetic(count: int) -> None:
    """Classes of 50. Neighbours are sought among 5,000 items at a time, to keep this linear."""
    import numpy as np

    import rerank

    folder, random = CACHE / f"synthetic-{count}", np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    numbers, labels = random.permutation(count).astype(np.int32), np.arange(count) // 50
    places = np.argsort(numbers)
    for name in "ab":
        vectors = random.normal(random.normal(size=(count // 50, 24))[labels], 1).astype(np.float32)
        items = np.empty((count, 100), np.int32)
        for start in range(0, count, 5000):
            own = numbers[start : start + 5000]
            items[own] = own[rerank.knn(vectors[start : start + 5000], depth=100).items]
        np.save(folder / f"{name}.npy", vectors[places])
        ranking = rerank.Ranking(items)
        for extension in ("txt", "npz"):
            rerank.write(ranking, folder / f"{name}.{extension}")
    rerank.write_classes(rerank.Classes(range(count), labels[places]), folder / "classes.txt")


def _make_fashion(count: int) -> None:
    import numpy as np

    import rerank

    def load(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes())[header:], np.uint8)

    folder = CACHE / f"fashion-{count}"
    folder.mkdir(parents=True, exist_ok=True)
    pixels = (
        load("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:count].astype(np.float32) / 255
    )
    pooled = pixels.reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)).reshape(count, -1)
    for name, vectors in {"pixels": pixels, "pooled": pooled}.items():
        np.save(folder / f"{name}.npy", vectors)
        ranking = rerank.knn(vectors, depth=DEPTH)
        rerank.write(ranking, folder / f"{name}.txt", "numeric")
        rerank.write(ranking, folder / f"{name}.npz")
    names = [f"{number}.png" for number in range(count)]
    rerank.write_lists(names, folder / "lists.txt")
    labels = load("train-labels-idx1-ubyte.gz", 8)[:count]
    rerank.write_classes(rerank.Classes(names, labels), folder / "classes.txt")


if __name__ == "__main__":
    makers = {"large": _make_large_runs, "fashion": _make_fashion, "synthetic": _make_synthetic}
    makers[sys.argv[1]](*map(int, sys.argv[2:]))
