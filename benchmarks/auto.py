"""How well `auto` ranks, beside every other method: the tables of docs/auto.md.

Usage: python -m benchmarks.auto [views] [fusions] [own] [pairs] [held-out] [methods]
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import product
from unittest.mock import patch

import numpy as np

import rerank
from benchmarks.inputs import data, fashion, robust03
from benchmarks.quality import rows, view
from rerank import Classes, Ranking

VIEWS = {
    "orl": "pixels",
    "mpeg7": "resnet50 dinov2",
    "flowers17": "resnet50 hsv",
    "mfeat": "fac fou zer",
    "ukbench": "voc hsv",
}
SINGLES = [f"{name} {one}" for name, views in VIEWS.items() for one in views.split()]
FUSIONS = [f"{name} {views}" for name, views in VIEWS.items() if " " in views]
Case = tuple[str, Ranking, Classes]


def labelled(case: str) -> tuple[list[Ranking], Classes]:
    collection, *names = case.split()
    found = [view(collection, name, "400") for name in names]
    return [ranking for ranking, _ in found], found[0][1]


def score(ranking: Ranking, classes: Classes, metric: str = "map") -> float:
    return rerank.evaluate(ranking, classes, metric)[metric]


def hindsight(case: str) -> float:
    """UDLF's best method and k, of those that read the same lists."""
    collection, *names = case.split()
    found = (row for row in rows(collection) if set(row["inputs"].split("+")) == set(names))
    return max(float(row["map"]) for row in found if row["input_depth"] != "all")


def table(headings: str, lines: Iterable[tuple], *, mean: bool = True) -> np.ndarray:
    print(f"\n| {headings} |\n|{'---|' * (headings.count('|') + 1)}")
    values = []
    for title, *figures in lines:
        values.append(figures)
        print(f"| {title} | {' | '.join(f'{x:.3f}' for x in figures)} |", flush=True)
    if mean:
        print(f"| mean | {' | '.join(f'{x:.3f}' for x in np.mean(values, axis=0))} |")
    return np.array(values).T


def _effect(title: str, ranking: Ranking, classes: Classes) -> tuple:
    both = ranking, rerank.refine(ranking)
    return title, *(score(r, classes, metric) for metric in ("map", "p@4") for r in both)


def _harmless(before: np.ndarray, after: np.ndarray, *at_four: np.ndarray) -> dict[str, bool]:
    return {
        "MAP falls by at most 0.002": min(after - before) >= -0.002,
        "P@4 falls by at most 0.01": min(at_four[1] - at_four[0]) >= -0.01,
    }


def views() -> dict[str, bool]:
    lines = (
        (*_effect(case, labelled(case)[0][0], labelled(case)[1]), hindsight(case))
        for case in SINGLES
    )
    *effects, udlf = table("view | MAP | with `auto` | P@4 | with `auto` | UDLF, tuned", lines)
    return _harmless(*effects) | {
        "mean MAP is at least 0.735": effects[1].mean() >= 0.735,
        "no view is 0.03 below UDLF": min(effects[1] - udlf) >= -0.03,
    }


def fusions() -> dict[str, bool]:
    def line(case: str) -> tuple:
        rankings, classes = labelled(case)
        first, random = rankings[0], np.random.default_rng(0)
        noise = [random.choice(len(first), first.depth, replace=False) for _ in first.items]
        noise = Ranking(noise, item_names=first.item_names, collection=True).with_query_first()
        fused = [[*rankings, *more] for more in ([], [noise.cut(first.depth)], rankings[-1:])]
        return (
            case,
            max(score(ranking, classes) for ranking in rankings),
            hindsight(case),
            max(score(rerank.refine(ranking), classes) for ranking in rankings),
            *(score(rerank.fuse(inputs, "auto"), classes) for inputs in fused),
        )

    headings = "inputs | best input | UDLF, tuned | best, refined | `auto` | + random | + a copy"
    _, _, refined, fused, *more = table(headings, map(line, FUSIONS))
    runs = [rerank.read(path) for path in robust03()]
    qrels = rerank.read_qrels(next(data("robust03").glob("qrels*")))
    rrf, auto = (score(rerank.fuse(runs, method), qrels) for method in ("rrf", "auto"))
    print(f"\nTREC 2003 Robust: rrf {rrf:.4f}, auto {auto:.4f}")
    return {
        "mean MAP is at least 0.85": fused.mean() >= 0.85,
        "none is 0.005 below its best input, refined": min(fused - refined) >= -0.005,
        "random lists and copies cost under 0.005": (fused - np.array(more)).max() < 0.005,
        "runs fuse at least as well as by RRF": auto >= rrf,
    }


def _of_vectors(title: str, vectors: np.ndarray, labels: np.ndarray, depth: int) -> Case:
    order = np.random.default_rng(0).permutation(len(labels))
    ranking = rerank.knn(vectors[order], distance="euclidean", depth=depth)
    return title, ranking, Classes(range(len(labels)), labels[order])


def _vectors(case: str) -> tuple[np.ndarray, np.ndarray]:
    """The collections are sorted by class, and their classes are of one size."""
    collection, name = case.split()
    vectors = np.load(data("collections") / collection / f"{name}.npy").astype(np.float32)
    count = {"orl": 40, "mpeg7": 70, "flowers17": 17, "mfeat": 10}[collection]
    return vectors, np.arange(len(vectors)) // (len(vectors) // count)


def _own_cases() -> Iterator[Case]:
    random = np.random.default_rng(1)
    for case in ("mpeg7 resnet50", "flowers17 resnet50", "mfeat fou"):
        vectors, labels = _vectors(case)
        kept = random.random(len(labels)) < 20 ** -random.random(labels.max() + 1)[labels]
        yield _of_vectors(f"{case}, uneven classes", vectors[kept], labels[kept], 200)
    (vectors, labels), (shapes, _) = _vectors("flowers17 resnet50"), _vectors("mpeg7 resnet50")
    blends = (vectors[random.permutation(len(vectors))] + vectors) / 2
    for name, extra in {"shapes": shapes, "blends of two flowers": blends}.items():
        alone = np.append(labels, 100 + np.arange(len(extra)))
        yield _of_vectors(f"flowers17 among {name}", np.vstack([vectors, extra]), alone, 400)
    for count in (1_400, 5_000, 20_000):
        folder = fashion(count)
        ranking = rerank.read(folder / "pixels.txt", lists=folder / "lists.txt")
        yield f"Fashion-MNIST, {count:,}", ranking, rerank.read_classes(folder / "classes.txt")


def _pair_cases() -> Iterator[Case]:
    random, labels = np.random.default_rng(1), np.arange(2000) // 2
    for size, spread in ((2, 0.02), (6, 0.25), (16, 0.6), (128, 1.5)):
        vectors = random.normal(random.normal(size=(1000, size))[labels], spread)
        yield _of_vectors(f"noisy twins, {size} dimensions", vectors, labels, 100)
    for case in ("orl pixels", "mpeg7 resnet50", "mpeg7 dinov2"):
        vectors, labels = _vectors(case)
        kept = np.concatenate(
            [random.choice(np.flatnonzero(labels == c), 2, False) for c in set(labels)]
        )
        yield _of_vectors(f"{case}, two of each class", vectors[kept], labels[kept], 50)
    for name in VIEWS["ukbench"].split():
        items = rerank.read(data("collections") / "ukbench" / f"{name}.txt").items[::2]
        half = Ranking(items, collection=False).replace(items=np.where(items % 2, -1, items // 2))
        classes = Classes(range(len(items)), np.arange(len(items)) // 2)
        yield f"ukbench {name}, two of each class", Ranking(half.compacted().items), classes


def _effects(cases: Iterable[Case]) -> dict[str, bool]:
    lines = (_effect(*case) for case in cases)
    return _harmless(
        *table("collection | MAP | with `auto` | P@4 | with `auto`", lines, mean=False)
    )


def held_out() -> dict[str, bool]:
    """Each collection scored with the constants that are best on the other four."""
    cases, grid = [labelled(case) for case in SINGLES], []
    for powers, growth in product([(2, 1), (2, 2), (3, 1.5), (4, 1), (4, 3)], [1, 1.3, 2]):
        with patch.multiple("rerank.rerankers.auto", POWERS=powers, GROWTH=growth):
            grid.append([score(rerank.refine(ranking), classes) for [ranking], classes in cases])
    maps, names = np.array(grid), np.array([case.split()[0] for case in SINGLES])
    picks = [maps[:, names != name].mean(axis=1).argmax() for name in names]
    lines = (
        (case, maps[picks[i], i], *np.sort(maps[:, i])[[0, -1]]) for i, case in enumerate(SINGLES)
    )
    found, *_ = table("view | held out | worst constants | best constants", lines)
    return {"mean MAP is at least 0.735": found.mean() >= 0.735}


def methods() -> dict[str, bool]:
    def line(name: str) -> tuple:
        found = [score(rerank.refine(r, name), c) for [r], c in map(labelled, SINGLES)]
        return f"`{name}`", *found, np.mean(found)

    names = [
        method.name
        for method in rerank.methods("reranker")
        if set(method.needs) == {"collection"} and "features" not in method.parameters
    ]
    *_, means = table(" | ".join(["method", *SINGLES, "mean"]), map(line, names), mean=False)
    return {"auto has the best mean": names[means.argmax()] == "auto"}


PARTS = {
    "views": views,
    "fusions": fusions,
    "own": lambda: _effects(_own_cases()),
    "pairs": lambda: _effects(_pair_cases()),
    "held-out": held_out,
    "methods": methods,
}

if __name__ == "__main__":
    missed = [
        f"{part}: {target}"
        for part in sys.argv[1:] or PARTS
        for target, met in PARTS[part]().items()
        if not met
    ]
    sys.exit("MISSED " + "; ".join(missed) if missed else 0)
