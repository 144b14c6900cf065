"""Every row of UDLF's table of results, repeated with rerank on shuffled items.

Usage: python -m benchmarks.quality [WORD ...]    (only the rows that hold every word)
"""

import csv
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import rerank
from benchmarks.inputs import data
from rerank.bench import Collection, folders

TOLERANCE = 0.003


@cache
def shuffled(collection: str, depth: str) -> Collection:
    [source] = folders.sources([data("collections") / collection])
    if depth != "all":
        return source.load(int(depth))
    found = source.load(None)
    lists = {v: rerank.knn(x, distance="euclidean", depth="all") for v, x in found.vectors.items()}
    return replace(found, views=lists)


def rows(*words: str) -> Iterator[dict[str, str]]:
    for row in csv.DictReader(
        data("collections/udlf.tsv").read_text().splitlines(), delimiter="\t"
    ):
        if all(word in row.values() for word in words):
            yield row


def our_map(row: dict[str, str]) -> float:
    collection = shuffled(row["collection"], row["input_depth"])
    rankings = [collection.views[name] for name in row["inputs"].split("+")]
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
    return rerank.evaluate(result, collection.classes, "map")["map"]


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
