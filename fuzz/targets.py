"""The fuzzers' entry points. Each takes bytes, works in the current folder, and may raise only
RerankError. They need no atheris, so the tests run them too.
"""

import gzip
import io
import json
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile, write_table

import rerank
from fuzz import checks, seeds
from fuzz.choices import REAL, WHOLE, WORDS, Choices
from rerank import Ranking, udlf
from rerank.formats import npz
from rerank.ranking.options import Format, Layout

FORMATS = get_args(Format)
LISTS = [None, None, None, list("abcd"), ["2", "0", "3", "1"], ["a"]]
ITEMS = [[0, 1, 2], [1, 0, 3], [2, 3, -1], [3, 2, 1]]
SCORES = [[3.0, 2, 1], [3, 3, 0], [2, -1, -np.inf], [0, 0, 0]]
MATRIX = [[0.0, 1, 2, 3], [1, 0, 2, 2], [2, 2, 0, 1], [3, 2, 1, 0]]
SOUND = Ranking(ITEMS, SCORES, item_names=list("abcd"))


def _options(choose):
    return {
        "format": choose.one([None] * 22 + list(FORMATS)),
        "layout": choose.one([None] * 5 + list(get_args(Layout))),
        "lists": choose.one(LISTS),
        "query_lists": choose.one([None] * 6 + LISTS),
        "depth": choose.one([None, None, 1, 2]),
    }


def _saved(data, path="file"):
    Path(path).write_bytes(data)
    return path


def rankings(data):
    """Ranked lists, matrices, TREC runs, submissions and JSON, and writing what was read."""
    choose = Choices(data)
    options, format = _options(choose), choose.one(FORMATS)
    found = rerank.read(_saved(choose.rest()), **options)
    checks.ranking(found)
    checks.round_trip(found, format)


def truths(data):
    """Lists files, classes, qrels, answers, feature tables and models, and using each."""
    choose = Choices(data)
    kind, named, path = choose.below(6), choose.one([None, True, False]), _saved(choose.rest())
    if kind == 0:
        names = rerank.read_lists(path)
        checks.names(names, len(names))
    elif kind == 1:
        checks.features(rerank.read_features(path, named=named))
    elif kind == 2:
        checks.model(rerank.read_model(path), [SOUND, SOUND.cut(2)])
    else:
        truth = [rerank.read_classes, rerank.read_qrels, rerank.read_answers][kind - 3](path)
        if kind > 3:
            checks.qrels(truth)
        assert all(0 <= value <= 1 + 1e-9 for value in rerank.evaluate(SOUND, truth).values())


def folders(data):
    """A contest's folder or a UDLF configuration, with one of its files replaced."""
    choose = Choices(data)
    path = choose.one(list(seeds.FOLDER))
    if not Path("config.ini").exists():
        for name, content in seeds.FOLDER.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            _saved(content.encode(), name)
    content = choose.rest()
    try:
        if path.startswith("set"):
            _saved(content, path)
            dataset = rerank.read_dataset("set")
            for images in (dataset.examples.images, dataset.gallery):
                assert len(set(images.names)) == len(images) > 0
                assert all(np.isfinite(table).all() for table in images.features.values())
            checks.round_trip(rerank.rank(dataset, "tags"), "submission")
        else:
            _run_udlf(path, content)
    finally:
        _saved(seeds.FOLDER[path].encode(), path)
        shutil.rmtree("out", ignore_errors=True)


def _run_udlf(path, content):
    Path("out").mkdir(exist_ok=True)
    # A later key wins, so a mutated configuration names no file outside this folder.
    pinned = seeds.PATHS.encode() if path == "config.ini" else b""
    _saved(content + pinned, path)
    config = udlf.Config("config.ini")
    inside = all(config.values.get(key) == value for key, value in seeds.PINNED.items())
    if (
        inside
        and config.method in ("NONE", "CPRR")
        and len(config.values.get("PARAM_CPRR_T", "")) < 3
    ):
        udlf.run("config.ini")


def binary(data):
    """npy, npz, indexes, Parquet and parts: built wrongly, damaged, and perhaps gzipped."""
    choose, file = Choices(data), io.BytesIO()
    kind = choose.below(5)
    if kind == 4:
        return _parts(choose)
    if kind == 0:
        np.save(file, choose.spoiled(choose.one([ITEMS, MATRIX])))
    elif kind == 1:
        write_table(_table(choose), file, compression=choose.one(["none", "snappy", "zstd"]))
    else:
        arrays = npz.to_arrays(choose.one([SOUND, Ranking(ITEMS), Ranking.from_dict(seeds.RUN)]))
        arrays |= {"rerank_version": 1} if kind == 2 else {"rerank_index_version": 1, "method": "x"}
        for _ in range(choose.below(4)):
            key = choose.one(list(arrays))
            arrays[key] = choose.spoiled(arrays[key])
            if choose.rarely():
                del arrays[key]
        choose.one([np.savez, np.savez_compressed])(file, **arrays)
    content = choose.damaged(file.getvalue())
    path = _saved(choose.damaged(gzip.compress(content, mtime=0)) if choose.rarely() else content)
    if choose.rarely():
        kind, path = choose.below(4), _saved(choose.rest() or content)
    if kind == 3:
        checks.index(rerank.GalleryIndex.load(path))
    elif kind == 0 and choose.below(3) == 2:
        checks.features(rerank.read_features(path))
    elif kind == 1 and choose.below(3) == 2:
        checks.qrels(rerank.read_qrels(path))
    else:
        found = rerank.read(path, **_options(choose))
        checks.ranking(found)
        checks.round_trip(found, choose.one(FORMATS))
    return None


def _parts(choose):
    shutil.rmtree("x.parts", ignore_errors=True)
    rerank.write(choose.one([SOUND, Ranking(ITEMS), Ranking.from_dict(seeds.RUN)]), "x.parts")
    path = choose.one(sorted(Path("x.parts").iterdir()))
    if choose.below(2):
        path.write_bytes(choose.damaged(path.read_bytes()))
    elif path.suffix == ".json":
        manifest = json.loads(path.read_text())
        holder = choose.one([manifest, *manifest["parts"]])
        holder[choose.one(list(holder))] = choose.one(choose.one([WHOLE, REAL, WORDS, [None, []]]))
        path.write_text(json.dumps(manifest))
    else:
        columns = ParquetFile(path).read().to_pydict()
        key = choose.one(list(columns))
        values = choose.spoiled(columns[key])
        if values.ndim:
            with suppress(pa.ArrowException, OverflowError):
                write_table(pa.table(columns | {key: values.tolist()}), path)
    checks.ranking(rerank.read("x.parts", **_options(choose)))


def _table(choose):
    columns = [["a", "a", "b", "b"], ["a", "b", "c", "b"], [2.0, 1.0, 1.0, 3.0]]
    names = ["q_id", "doc_id", "score"]
    for _ in range(choose.below(3)):
        at = choose.below(3)
        values = choose.one([WHOLE, REAL, WORDS, [b"\xff", b"a"], [True, False], [[1], []]])
        columns[at] = pa.array([None if choose.rarely() else choose.one(values) for _ in range(4)])
        if choose.rarely() and columns[at].type in (pa.string(), pa.int64()):
            columns[at] = columns[at].dictionary_encode()
        if choose.rarely():
            names[at] = choose.one(["rank", "qid", "score", "doc_id", "x"])
    table = pa.table(columns, names=names)
    return table.slice(0, choose.below(4)) if choose.rarely() else table


def arrays(data):
    """Arrays given in Python, and then a method on whatever was accepted."""
    choose = Choices(data)
    method = choose.one(_methods())
    found = from_python(choose)
    checks.ranking(found)
    if choose.rarely():
        found = found.cut(choose.one(WHOLE))
    if choose.rarely():
        found.reverse_ranks(choose.one(WHOLE))
    settings = {}
    if "k" in method.parameters and choose.below(2):
        settings["k"] = choose.one([1, 2, 3, 5, 100])
    if "features" in method.parameters:
        settings["features"] = rerank.Features(choose.spoiled(MATRIX))
    other = from_python(choose) if choose.below(2) else found
    with np.errstate(all="ignore"):  # scores near 1e300 may overflow, if the result is sound
        if method.kind == "fuser":
            checks.ranking(rerank.fuse([found, other], method.name, **settings))
        else:
            checks.ranking(rerank.refine(found, method.name, **settings))


@cache
def _methods():
    found = [*rerank.methods("reranker"), *rerank.methods("fuser")]
    return [method for method in found if method.fit is None]


def from_python(choose):
    count = 1 + choose.below(6)
    rows = [
        list(dict.fromkeys([row, *(choose.below(count) for _ in range(choose.below(7)))]))
        for row in range(count)
    ]
    rows = [row[choose.one([0, 0, 0, 0, 0, 1, 9]) :] for row in rows]
    width = max(map(len, rows))
    items = choose.spoiled(np.array([row + [-1] * (width - len(row)) for row in rows], int))
    distances = choose.spoiled(np.tile(np.arange(float(width)), (count, 1)))
    ids = {
        "collection": choose.one([None, True, False]),
        "item_names": choose.one([None] * 9 + LISTS),
    }
    match choose.below(7):
        case 0 | 1:
            return Ranking.from_indices(items, distances=distances, **ids)
        case 2:
            return Ranking(items, n_items=choose.one([None, None, *WHOLE, 2.5, "3"]), **ids)
        case 3:
            depth = choose.one([None, *WHOLE])
            return Ranking.from_distances(choose.spoiled(MATRIX), depth=depth, **ids)
        case 4:
            return Ranking.from_lists([[choose.one(WORDS[:6]) for _ in row] for row in rows])
        case 5:
            scores = [*REAL, None, "x", [1], 10**400]
            return Ranking.from_dict(
                {
                    query: {item: choose.one(scores) for item in row}
                    for query, row in enumerate(rows)
                }
            )
    return Ranking.from_frame(_table(choose))


TARGETS = {target.__name__: target for target in (rankings, truths, folders, binary, arrays)}
