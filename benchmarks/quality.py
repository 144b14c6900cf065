"""Every row of UDLF's table of results, repeated with rerank on shuffled items.

Usage: python -m benchmarks.quality [WORD ...]    (only the rows that hold every word)
"""

import csv
import sys
from collections.abc import Iterator
from functools import cache

import numpy as np

import rerank
from benchmarks.inputs import data
from rerank import Classes, Ranking

TOLERANCE = 0.003


@cache
def view(collection: str, name: str, depth: str) -> tuple[Ranking, Classes]:
    """The items are shuffled, since they are sorted by class and ties could profit from that."""
    folder = data("collections") / collection
    if depth == "all":
        ranking = rerank.knn(np.load(folder / f"{name}.npy"), distance="euclidean", depth="all")
    else:
        ranking = rerank.read(folder / f"{name}.txt", depth=int(depth))
    old = np.random.default_rng(0).permutation(len(ranking))
    names = np.array(rerank.read_lists(folder / "lists.txt").to_pylist())[old]
    shuffled = Ranking(np.argsort(old)[ranking.items[old]], item_names=names)
    return shuffled, rerank.read_classes(folder / "classes.txt")


def rows(*words: str) -> Iterator[dict[str, str]]:
    for row in csv.DictReader(
        data("collections/udlf.tsv").read_text().splitlines(), delimiter="\t"
    ):
        if all(word in row.values() for word in words):
            yield row


def our_map(row: dict[str, str]) -> float:
    views = [view(row["collection"], name, row["input_depth"]) for name in row["inputs"].split("+")]
    rankings, classes = [ranking for ranking, _ in views], views[0][1]
    method = row["method"].lower().replace("recknngraph", "reciprocal-graph")
    settings = {} if row["k"] == "default" else {"k": int(row["k"])}
    if method == "rlsim":
        settings["ck"] = 400
    if len(rankings) > 1 and method in ("rdpac", "rkgraph"):
        settings["union"] = False  # as `rerank udlf` runs them
    if len(rankings) == 1:
        result = rerank.refine(rankings[0], method, **settings)
    else:
        result = rerank.fuse(rankings, method, **settings)
    return rerank.evaluate(result, classes, "map")["map"]


def main() -> int:
    missed = 0
    for row in rows(*sys.argv[1:]):
        gain = our_map(row) - float(row["map"])
        missed += gain < -TOLERANCE
        key = [row[column] for column in ("collection", "inputs", "method", "k", "map")]
        print(*key, f"{gain:+.4f}", "MISSED" * (gain < -TOLERANCE), sep="\t", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
