"""Random rankings, truths and vectors, saved by other people's writers.

Each function writes the file `a`, and yields a `Saved` for every way in which it does so.
"""

import json
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

SEPARATORS = [",", "\t", ";"]
PANDAS = [
    {"header": header, "index": index, "sep": sep}
    for header, index, sep in product([True, False], [True, False], SEPARATORS)
]


@dataclass
class Saved:
    """What the file means. An ordinary one must be read; any other may be refused."""

    how: str
    meaning: object
    ordinary: bool = True
    options: dict = field(default_factory=dict)


def ids(rng, count, prefix):
    """Distinct ids in one of the usual spellings."""
    numbers = rng.choice(rng.choice([count, 10 * count, 10**6]), count, replace=False)
    style = rng.choice(["{}", f"{prefix}{{}}", f"{prefix}_{{:04}}.jpg"])
    return [style.format(number) for number in numbers]


def run(rng):
    """A long table of results, best first, with ranks from 0 or 1."""
    queries, items = ids(rng, rng.integers(3, 12), "q"), ids(rng, 60, "d")
    first, rows = rng.integers(2), []
    for query in queries:
        found = rng.choice(items, rng.integers(3, 12), replace=False)
        scores = np.sort(rng.normal(size=len(found)) * 5)[::-1]
        rows += [
            (query, d, r + first, s) for r, (d, s) in enumerate(zip(found, scores, strict=True))
        ]
    return pd.DataFrame(rows, columns=["q", "d", "rank", "score"])


def lists_of(frame):
    return {query: list(rows["d"]) for query, rows in frame.groupby("q", sort=False)}


def names(rng):
    query = rng.choice(["qid", "query_id", "Query", "q_id", "topic", "query-id", "user_id"])
    item = rng.choice(["docno", "doc_id", "docid", "item", "Document", "corpus-id", "pid"])
    return {"q": query, "d": item}


def long_tables(rng):
    frame = run(rng)
    frame["distance"], frame["relevance"] = 99 - frame["score"], rng.integers(3, size=len(frame))
    shapes = [["rank"], ["score"], ["rank", "score"], ["score", "rank"], ["distance"], []]
    for how, values in product(PANDAS, [*shapes, ["relevance", "rank"], ["rank", "distance"]]):
        columns = ["q", "d", *values]
        shuffled = bool(values and rng.random() < 0.3)
        table = frame.sample(frac=1, random_state=0) if shuffled else frame
        order = list(rng.permutation(columns)) if how["header"] else columns
        table[order].rename(columns=names(rng)).to_csv("a", **how)
        settled = values in shapes[:4] and not shuffled and not how["index"]
        yield Saved(f"{how} {order} {shuffled}", lists_of(frame), how["header"] or settled)


def runs(rng):
    frame = run(rng)
    scores = {q: dict(zip(r["d"], r["score"], strict=True)) for q, r in frame.groupby("q")}
    pairs = {query: list(row.items()) for query, row in scores.items()}
    mteb = {"mteb_model_meta": {"model_name": "m"}, "default": {"test": scores}}
    for number, value in enumerate([scores, lists_of(frame), pairs, mteb]):
        Path("a").write_text(json.dumps(value, indent=rng.choice([None, 2])))
        yield Saved(f"json {number}", lists_of(frame))
    for orient in ("columns", "records", "split", "index"):
        frame.rename(columns=names(rng)).to_json("a", orient=orient)
        yield Saved(f"pandas' json {orient}", lists_of(frame), ordinary=False)
    frame.rename(columns=names(rng)).to_parquet("a")
    yield Saved("parquet", lists_of(frame))
    trec = frame.assign(zero="Q0", tag="mine")[["q", "zero", "d", "rank", "score", "tag"]]
    for how in [*PANDAS, {"header": False, "index": False, "sep": " "}]:
        trec.rename(columns=names(rng)).to_csv("a", **how)
        yield Saved(f"trec {how}", lists_of(frame), how["header"] or not how["index"])
    lists = pd.DataFrame([(q, " ".join(d)) for q, d in lists_of(frame).items()])
    for how in PANDAS:
        lists.set_axis(["id", "prediction"], axis=1).to_csv("a", **how)
        yield Saved(f"submission {how}", lists_of(frame), how["header"])


def points(rng, count):
    centres = rng.normal(size=(4, rng.choice([2, 8, 32])))
    return centres[rng.integers(4, size=count)] + rng.normal(size=(count, centres.shape[1])) / 2


def distances(a, b):
    return np.linalg.norm(a[:, None] - b, axis=2)


def by_row(items, queries=None):
    keys = range(len(items)) if queries is None else queries
    return {str(q): [str(d) for d in row] for q, row in zip(keys, items, strict=True)}


def neighbours(rng):
    """Rows of item numbers or names, as faiss and scikit-learn give them."""
    gallery, depth = points(rng, rng.integers(20, 90)), rng.integers(2, 12)
    own = np.argsort(distances(gallery, gallery))
    others = np.argsort(distances(points(rng, rng.integers(5, 40))[:, :1] + gallery[0], gallery))
    kinds = {"own": own[:, :depth], "left out": own[:, 1 : depth + 1], "other": others[:, :depth]}
    for kind, items in kinds.items():
        meaning, sure = by_row(items), kind == "own"
        with Path("a").open("wb") as file:
            np.save(file, items)
        yield Saved(f"npy {kind}", meaning, sure or depth > 8)
        for form, sep in product(["%d", "%.18e"], " ,"):
            np.savetxt("a", items, form, sep)
            yield Saved(f"savetxt {kind} {form}{sep}", meaning, sure or depth > 8)
        Path("a").write_text(json.dumps(items.tolist()))
        yield Saved(f"json {kind}", meaning)
        words = np.char.add("img", items.astype(str))
        labels = [f"q{row}" for row in range(len(items))]
        for how in PANDAS:
            pd.DataFrame(items).to_csv("a", **how)
            whole = how["header"] == how["index"] and (sure or how["header"] or depth > 8)
            # An index before lists that lack their query reads as that query, which is true too.
            if kind != "left out" or how["header"] or not how["index"]:
                yield Saved(f"{kind} {how}", meaning, sure or whole)
            if kind == "other":
                for rows in (items, words):
                    pd.DataFrame(rows, labels).to_csv("a", **how)
                    found = by_row(rows, labels if how["index"] else None)
                    yield Saved(
                        f"labelled {rows.dtype} {how}", found, how["header"] and how["index"]
                    )


def matrices(rng):
    gallery = points(rng, rng.integers(16, 80))
    square, count = distances(gallery, gallery), len(gallery)
    unit = np.abs(gallery) / np.linalg.norm(gallery, axis=1, keepdims=True)
    cosines, own = unit @ unit.T, np.eye(count, dtype=bool)
    kinds = {
        "distances": (square, square, True),
        "cosines": (cosines, -cosines, True),
        "cosine distances": (np.where(own, 0, 1 - cosines), -cosines, True),
        "negated distances": (-square, square, True),
        "masked by inf": (np.where(own, np.inf, square), square, True),
        "masked by 1e9": (np.where(own, 1e9, square), square, True),
        "masked by -inf": (np.where(own, -np.inf, cosines), -cosines, True),
        "masked by NaN": (np.where(own, np.nan, square), square, False),
        "masked by the most": (np.where(own, square.max() + 1, square), square, count > 24),
        "zeroed cosines": (np.where(own, 0, cosines), -cosines, False),
        "cosines masked by -1": (np.where(own, -1, cosines), -cosines, False),
        "first rows": (square[: count // 2], square[: count // 2], True),
        "other queries": (square[1:6, 6:], square[1:6, 6:], False),
        "whole distances": ((square * 1000).round().astype(int), (square * 1000).round(), True),
    }
    for kind, (matrix, key, sure) in kinds.items():
        meaning = by_row(np.argsort(key, kind="stable"))
        with Path("a").open("wb") as file:
            np.save(file, matrix)
        yield Saved(f"npy {kind}", meaning, sure)
        np.savetxt("a", matrix, delimiter=rng.choice([" ", ","]))
        yield Saved(f"savetxt {kind}", meaning, sure)
        for how in rng.choice(PANDAS, 4, replace=False):
            pd.DataFrame(matrix).to_csv("a", **how)
            yield Saved(f"{kind} {how}", meaning, sure)
    labels = np.array(ids(rng, count, "img"))
    pd.DataFrame(square, labels, labels).to_csv("a", sep=rng.choice(SEPARATORS))
    yield Saved("labelled", by_row(labels[np.argsort(square)], labels))
    np.savetxt("a", np.sort(square)[:, :8])
    yield Saved("the distances that faiss returns", None, False, {"format": "distance"})


def judgments(rng):
    frame = run(rng).assign(zero=0)
    frame["relevance"] = rng.integers(4, size=len(frame))
    meaning = {(q, d): g for q, d, g in frame[["q", "d", "relevance"]].values.tolist()}
    for how, columns in product(PANDAS, [["q", "d", "relevance"], ["q", "zero", "d", "relevance"]]):
        order = list(rng.permutation(columns)) if how["header"] else columns
        headings = names(rng) | {"relevance": rng.choice(["relevance", "label", "score", "rel"])}
        frame[order].rename(columns=headings).to_csv("a", **how)
        yield Saved(f"{how} {order}", meaning)
    nested = {
        q: dict(zip(r["d"], r["relevance"].tolist(), strict=True)) for q, r in frame.groupby("q")
    }
    Path("a").write_text(json.dumps(nested))
    yield Saved("json", meaning)


def classes(rng):
    items = ids(rng, rng.integers(8, 40), "img")
    labels = rng.choice(ids(rng, 3, "kind"), len(items)).tolist()
    meaning = dict(zip(items, labels, strict=True))
    for how in PANDAS:
        header = [rng.choice(["filename", "id", "image", "path"]), rng.choice(["label", "class"])]
        frame = pd.DataFrame(list(meaning.items()), columns=header)
        (frame[header[::-1]] if how["header"] and rng.random() < 0.5 else frame).to_csv("a", **how)
        yield Saved(f"{how} {header}", meaning)
    pd.Series(meaning).to_csv("a")
    yield Saved("a series", meaning)


def vectors(rng):
    values = points(rng, rng.integers(6, 40))
    items, meaning = ids(rng, len(values), "img"), values.tolist()
    headings = [f"f{column}" for column in range(values.shape[1])]
    for form, sep in product(["%.18e", "%.17g"], " ,"):
        np.savetxt("a", values, form, sep, header=rng.choice(["", sep.join(headings)]))
        yield Saved(f"savetxt {form}{sep}", (None, meaning))
    for how, columns in product(PANDAS, [None, headings]):
        frame = pd.DataFrame(values, columns=columns)
        frame.to_csv("a", **how)
        yield Saved(f"{how} {bool(columns)}", (None, meaning))
        frame.assign(label=rng.integers(3, size=len(values))).to_csv("a", **how)
        yield Saved(f"with labels {how} {bool(columns)}", (None, meaning), how["header"])
        frame.insert(0, "id", items)
        frame.to_csv("a", **how)
        plain = not how["index"] and not items[0].isdecimal()
        yield Saved(f"with ids {how} {bool(columns)}", (items, meaning), how["header"] or plain)
