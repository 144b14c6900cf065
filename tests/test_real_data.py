"""Figures that peers and papers report on real files."""

import csv
import os
import runpy

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rerank
from benchmarks import quality
from rerank import Ranking, RerankError


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def view(data, collection, name):
    folder = data / "collections" / collection
    ranking = rerank.read(folder / f"{name}.txt", lists=folder / "lists.txt")
    return ranking, rerank.read_classes(folder / "classes.txt")


def test_map_equals_udlf(data):
    expected = {
        (row["collection"], row["inputs"]): float(row["map_before"])
        for row in table(data / "collections/udlf.tsv")
        if row["input_depth"] != "all" and row["map_before"] != "-"
    }
    found = {key: rerank.evaluate(*view(data, *key), "map")["map"] for key in expected}
    assert len(found) == 10
    assert found == pytest.approx(expected, abs=1e-4)


def test_robust03_equals_trec_eval(data, tmp_path):
    folder = data / "robust03"
    runs = {path.name.split(".")[1]: rerank.read(path) for path in sorted(folder.glob("runs/*"))}
    rerank.write(rerank.fuse(list(runs.values())), tmp_path / "fused")
    runs["rrf"] = rerank.read(tmp_path / "fused")
    qrels = rerank.read_qrels(folder / "qrels.txt")
    for row in table(folder / "expected.tsv"):
        found = rerank.evaluate(runs[row["run"]], qrels, "map,p@10,ndcg@10,mrr,bpref")
        assert dict(found) == pytest.approx({key: float(row[key]) for key in found}, abs=1e-4)


@pytest.mark.parametrize("method", ["k-reciprocal", "diffusion"])
@pytest.mark.parametrize(
    "key", [("orl", "pixels"), ("mpeg7", "resnet50"), ("flowers17", "resnet50")]
)
def test_defaults_raise_map(data, method, key):
    ranking, classes = view(data, *key)
    after = rerank.evaluate(rerank.refine(ranking, method), classes)
    assert after["map"] >= rerank.evaluate(ranking, classes)["map"] + 0.05


@pytest.mark.parametrize(
    ("name", "layout", "expected"),
    [
        ("rank_voc", None, 0.8843),
        ("rerank_voc", None, 0.9185),
        ("graph_fusion_results", "unordered", 0.9448),
    ],
)
def test_ukbench_as_saved(data, name, layout, expected):
    folder, path = data / "collections/ukbench", data / f"as-saved/ukbench_{name}.txt"
    ranking = rerank.read(path, lists=folder / "lists.txt", layout=layout)
    found = rerank.evaluate(ranking, rerank.read_classes(folder / "classes.txt"), "p@4")
    assert found["p@4"] == pytest.approx(expected, abs=1e-4)
    if layout:
        with pytest.raises(RerankError, match=f"out of query order. Give `layout=.{layout}"):
            rerank.read(path, lists=folder / "lists.txt")


def test_submissions_fuse_by_query_id(data):
    runs = [rerank.read(path) for path in sorted(data.glob("as-saved/submission_*.csv"))]
    fused = rerank.fuse(runs, depth="all").to_dict()
    lists = [run.to_dict() for run in runs]
    assert (len(runs), len(fused)) == (3, 2000)
    assert all(set(row) == set().union(*(own[q] for own in lists)) for q, row in fused.items())


@pytest.mark.skipif(
    "K_RECIPROCAL" not in os.environ, reason="set K_RECIPROCAL to the authors' script"
)
@pytest.mark.parametrize(
    "key", [("orl", "pixels"), ("mpeg7", "resnet50"), ("flowers17", "resnet50")]
)
def test_k_reciprocal_agrees_with_its_authors(data, key):
    ranking, classes = view(data, *key)
    vectors = np.load(data / "collections" / key[0] / f"{key[1]}.npy")
    distances = cdist(vectors, vectors)
    ours = rerank.refine(Ranking.from_distances(distances), "k-reciprocal", depth="all")
    # Their script ranks a gallery for queries, so every fifth item asks and the rest answer.
    asks = np.arange(len(vectors)) % 5 == 0
    blocks = [distances[np.ix_(*pair)] for pair in [(asks, ~asks), (asks, asks), (~asks, ~asks)]]
    theirs = runpy.run_path(os.environ["K_RECIPROCAL"])["re_ranking"](*blocks)
    names = np.array(ranking.item_names.to_pylist())
    ids = {"query_names": names[asks], "item_names": names[~asks]}
    found, expected = (
        rerank.evaluate(Ranking.from_distances(matrix, **ids), classes)["map"]
        for matrix in (ours.to_distances()[np.ix_(asks, ~asks)], theirs)
    )
    assert found == pytest.approx(expected, abs=1e-4)


def test_udlfs_table_is_matched(data):
    """A sample of each method's rows. `python -m benchmarks.quality` runs them all."""
    rows = [
        *quality.rows("orl"),
        *quality.rows("hsv+resnet50", "default"),
        *quality.rows("hsv+voc", "4"),
    ]
    assert len(rows) > 30
    assert [
        row for row in rows if quality.our_map(row) < float(row["map"]) - quality.TOLERANCE
    ] == []


def test_published_ns_scores_on_ukbench(data):
    (voc, classes), (hsv, _) = (view(data, "ukbench", name) for name in ("voc", "hsv"))
    assert 4 * rerank.evaluate(rerank.refine(voc, "cprr:k=4"), classes)["p@4"] >= 3.71
    assert 4 * rerank.evaluate(rerank.fuse([voc, hsv], "graph"), classes)["p@4"] >= 3.77


TREC_EVAL_NAMES = {
    "map": "map",
    "Rprec": "r-precision",
    "bpref": "bpref",
    "recip_rank": "mrr",
    "ndcg": "ndcg",
    "num_rel_ret": "hits",
    "set_P": "precision",
    "set_recall": "recall",
    "set_F": "f1",
    "rbp": "rbp",
    "P_": "p@",
    "recall_": "recall@",
    "ndcg_cut_": "ndcg@",
    "map_cut_": "map@",
    "success_": "success@",
    "iprec_at_recall_": "iprec:recall=",
}


@pytest.mark.parametrize(
    ("output", "run", "qrels", "level"),
    [("aq", "test", "test", 1), ("aqc", "trunc", "test", 1), ("aql", "test", "rel_level", 2)],
)
def test_every_query_equals_trec_evals_own_tests(data, output, run, qrels, level):
    folder, expected = data / "trec_eval", {}
    for name, query, value in map(
        str.split, (folder / f"out.test.{output}").read_text().splitlines()
    ):
        stem = name.rstrip("0123456789.")
        if stem in TREC_EVAL_NAMES and query != "all":
            expected[query, TREC_EVAL_NAMES[stem] + name[len(stem) :]] = float(value)
    truth, metrics = rerank.read_qrels(folder / f"qrels.{qrels}"), sorted({m for _, m in expected})
    found = rerank.evaluate(
        rerank.read(folder / f"results.{run}"), truth, metrics, relevance_level=level
    ).by_query()
    assert len(expected) > 150
    assert {(q, m): found[q][m] for q, m in expected} == pytest.approx(expected, abs=1e-4)
