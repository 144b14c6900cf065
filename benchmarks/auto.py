"""How well `auto` ranks: the tables of docs/auto.md, each made by `rerank.bench`.

Usage: python -m benchmarks.auto [PART ...]    (see PARTS; by default all)
"""

import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import rerank
from benchmarks.inputs import data, fashion, robust03
from rerank import Ranking, bench
from rerank.bench import INPUT, Collection, Source, folders

HELD_OUT = ("bursts", "cora", "lymphoma", "msrc", "prokaryotic")
"""Drawn from the suite before the design began. Use them to confirm a design, never to make one."""

Targets = dict[str, bool]


def suite(held_out: bool | None = None) -> list[Source]:
    """The suite as lists without scores, so that ties do not show."""
    load = runpy.run_path(str(data("suite") / "suite.py"))["load"]

    def collection(path, depth: None) -> Collection:
        labels, views = load(path)
        return bench.shuffled(
            labels, {v: Ranking(x, collection=True) for v, x in views.items()}, {}
        )

    return [
        Source(path.stem, tuple(sorted({*np.load(path)} - {"labels"})), partial(collection, path))
        for path in sorted(data("suite").glob("*.npz"))
        if held_out in (None, path.stem in HELD_OUT)
    ]


def collections() -> list[Source]:
    return folders.sources([data("collections")])


def shown(sources: list[Source], views: float = 0, fusions: float = 0) -> Targets:
    """Print MAP and P@5 before and after, and check the means and that no row is harmed."""
    results = bench.run(sources, ["auto", "gnn", "rrf+gnn"], metrics=["map@400", "p@6"])
    tables, targets = results.comparisons(), {}
    for maps, tops in zip(tables[::2], tables[1::2], strict=True):
        plain = "rrf+gnn" if maps.fused else "gnn"
        # The query is its own first hit, and is not to count.
        before, after = ((6 * tops.scores[method] - 1) / 5 for method in (INPUT, "auto"))
        figures = np.c_[maps.scores[INPUT], maps.scores[plain], maps.scores["auto"], before, after]
        print(f"\n| | MAP | `{plain}` | `auto` | P@5 | with `auto` |\n|{'---|' * 6}")
        for case, row in zip([*maps.cases, ["mean"]], [*figures, figures.mean(0)], strict=True):
            print(
                f"| {' '.join(case).strip()} | {' | '.join(f'{x:.3f}' for x in row)} |", flush=True
            )
        kind, least = ("fusions", fusions) if maps.fused else ("views", views)
        summary = maps.summaries["auto"]
        targets[f"the mean MAP of {kind} is at least {least}"] = summary.mean >= least
        targets[f"no MAP of {kind} falls by 0.01"] = summary.worst >= -0.01
        targets[f"no P@5 of {kind} falls by 0.01"] = min(after - before) >= -0.01
    return targets


def _random(first: Ranking) -> Ranking:
    random = np.random.default_rng(0)
    items = [random.choice(len(first), first.depth, replace=False) for _ in first.items]
    return Ranking(items, collection=True).with_query_first().cut(first.depth)


def _with_extra(source: Source, make: Callable[[Ranking], Ranking]) -> Source:
    def load(depth: None) -> Collection:
        found = source.load(depth)
        return replace(found, views={"extra": make(found.views[source.views[0]]), **found.views})

    return Source(source.name, ("extra", *source.views), load)


def extras() -> Targets:
    """What a further input costs that says nothing new."""

    def fused(sources: list[Source]) -> np.ndarray:
        return bench.run(sources, "auto").comparisons()[-1].scores["auto"]

    sources = [source for source in suite() + collections() if len(source.views) > 1]
    added = {"random lists": _random, "a copy": lambda r: r, "a shallow copy": lambda r: r.cut(5)}
    plain, targets = fused(sources), {}
    for name, make in added.items():
        cost = max(plain - fused([_with_extra(source, make) for source in sources]))
        print(f"Adding {name} costs at most {cost:.4f}")
        targets[f"adding {name} costs under 0.005"] = cost < 0.005
    return targets


def runs() -> Targets:
    inputs = [rerank.read(path) for path in robust03()]
    qrels = rerank.read_qrels(next(data("robust03").glob("qrels*")))
    rrf, auto = (rerank.evaluate(rerank.fuse(inputs, m), qrels)["map"] for m in ("rrf", "auto"))
    print(f"\nTREC 2003 Robust: rrf {rrf:.4f}, auto {auto:.4f}")
    return {"runs fuse at least as well as by RRF": auto >= rrf}


def _source(title: str, vectors: np.ndarray, labels: np.ndarray, depth: int) -> Source:
    return Source(title, ("",), lambda _: bench.shuffled(labels, {}, {"": vectors}, depth))


def _vectors(case: str) -> tuple[np.ndarray, np.ndarray]:
    """The collections are sorted by class, and their classes are of one size."""
    collection, name = case.split()
    vectors = np.load(data("collections") / collection / f"{name}.npy").astype(np.float32)
    count = {"orl": 40, "mpeg7": 70, "flowers17": 17, "mfeat": 10}[collection]
    return vectors, np.arange(len(vectors)) // (len(vectors) // count)


def uneven() -> Iterator[Source]:
    random = np.random.default_rng(1)
    for case in ("mpeg7 resnet50", "flowers17 resnet50", "mfeat fou"):
        vectors, labels = _vectors(case)
        kept = random.random(len(labels)) < 20 ** -random.random(labels.max() + 1)[labels]
        yield _source(f"{case}, uneven classes", vectors[kept], labels[kept], 200)
    (vectors, labels), (shapes, _) = _vectors("flowers17 resnet50"), _vectors("mpeg7 resnet50")
    blends = (vectors[random.permutation(len(vectors))] + vectors) / 2
    for name, extra in {"shapes": shapes, "blends of two flowers": blends}.items():
        alone = np.append(labels, 100 + np.arange(len(extra)))
        yield _source(f"flowers17 among {name}", np.vstack([vectors, extra]), alone, 400)
    for count in (1_400, 5_000, 20_000):
        yield Source(f"Fashion-MNIST, {count:,}", ("",), partial(_fashion, count))


def _fashion(count: int, depth: None) -> Collection:
    labels = rerank.read_classes(fashion(count) / "classes.txt").labels.to_pylist()
    return bench.shuffled(labels, {"": rerank.read(fashion(count) / "pixels.txt")}, {})


def pairs() -> Iterator[Source]:
    """Collections in which each item has one match."""
    random, labels = np.random.default_rng(1), np.arange(2000) // 2
    for size, spread in ((2, 0.02), (6, 0.25), (16, 0.6), (128, 1.5)):
        vectors = random.normal(random.normal(size=(1000, size))[labels], spread)
        yield _source(f"noisy twins, {size} dimensions", vectors, labels, 100)
    for case in ("orl pixels", "mpeg7 resnet50", "mpeg7 dinov2"):
        vectors, labels = _vectors(case)
        kept = np.concatenate(
            [random.choice(np.flatnonzero(labels == c), 2, False) for c in set(labels)]
        )
        yield _source(f"{case}, two of each class", vectors[kept], labels[kept], 50)
    for name in ("voc", "hsv"):
        yield Source(f"ukbench {name}, two of each class", ("",), partial(_half_of_ukbench, name))


def _half_of_ukbench(name: str, depth: None) -> Collection:
    items = rerank.read(data("collections") / "ukbench" / f"{name}.txt").items[::2]
    half = Ranking(items, collection=False).replace(items=np.where(items % 2, -1, items // 2))
    lists = Ranking(half.compacted().items, collection=True)
    return bench.shuffled(np.arange(len(items)) // 2, {"": lists}, {})


PARTS: dict[str, Callable[[], Targets]] = {
    "design": lambda: shown(suite(held_out=False)),
    "held-out": lambda: shown(suite(held_out=True)),
    "suite": lambda: shown(suite(), views=0.58, fusions=0.685),
    "collections": lambda: shown(collections(), views=0.73, fusions=0.87),
    "extras": extras,
    "runs": runs,
    "uneven": lambda: shown(list(uneven())),
    "pairs": lambda: shown(list(pairs())),
}

if __name__ == "__main__":
    missed = [
        f"{part}: {target}"
        for part in sys.argv[1:] or PARTS
        for target, met in PARTS[part]().items()
        if not met
    ]
    sys.exit("MISSED " + "; ".join(missed) if missed else 0)
