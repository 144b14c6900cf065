from typing import get_args

import formulas
import numpy as np
import pytest
from samples import blobs, collection, ragged

import rerank
from rerank import Ranking
from rerank.rerankers.rlsim import Measure
from rerank.toolbox import unit

MEASURES = get_args(Measure)
CASES = [
    ("cprr", {"k": 6}),
    ("lhrr", {"k": 9}),
    ("rfe:perform_ccs=false", {"k": 6}),
    ("rdpac", {"k": 6}),
    ("bfstree", {"k": 6}),
    ("reciprocal-graph:epsilon=1", {"k": 6}),
    ("rkgraph", {"k": 6}),
    ("corgraph", {"k": 7}),
    ("rlrecom:epsilon=1", {"k": 5}),
    *[("rlsim:t=1", {"k": 6, "measure": measure}) for measure in MEASURES],
    ("contextrr:t=1", {"k": 3, "side": 8}),
    ("ecn", {"k": 8}),
    ("gnn", {"k1": 9}),
    ("rdp", {"k": 6}),
    ("cas", {"k2": 8, "k5": 36}),
]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("method", "settings"), CASES)
def test_lists_fall_in_the_order_of_the_dense_formula(method, settings, seed):
    lists = collection(seed, classes=6, size=6).items
    scores = getattr(formulas, method.split(":")[0].replace("-", "_"))(lists, **settings)
    result = rerank.refine(Ranking(lists), method, **settings)
    found = np.take_along_axis(scores, result.items[:, 1:], 1)
    assert not np.array_equal(result.items, lists)
    np.testing.assert_allclose(found, -np.sort(-found), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("exhaustive", [80, 0])
def test_expansion(exhaustive, monkeypatch):
    monkeypatch.setattr("rerank.rerankers.expansion.EXHAUSTIVE", exhaustive)
    vectors = unit(blobs()[0])
    ranking = rerank.knn(vectors)
    near = formulas.top(ranking.items, np.ones(10))
    queries = unit(near * (vectors @ vectors.T).clip(0) ** 3 @ vectors)
    augmented = unit(formulas.top(ranking.items, 1 - np.arange(10) / 10) @ vectors)
    for method, cosines in {
        "alpha-qe": queries @ vectors.T,
        "dba": augmented @ augmented.T,
    }.items():
        result = rerank.refine(ranking, method, features=vectors)
        expected = np.take_along_axis(cosines, result.items, 1)
        assert result.scores[:, 1:] == pytest.approx(expected[:, 1:], abs=1e-5)


def test_expansion_within_the_nearest_lists_finds_nearly_the_same(monkeypatch):
    vectors = blobs(classes=20)[0]
    ranking = rerank.knn(vectors, depth=30)
    exact = rerank.refine(ranking, "alpha-qe", features=vectors)
    monkeypatch.setattr("rerank.rerankers.expansion.EXHAUSTIVE", 0)
    found = rerank.refine(ranking, "alpha-qe", features=vectors)
    assert (found.items[:, :10] == exact.items[:, :10]).mean() > 0.99
    rerank.refine(ragged(ranking), "dba", features=vectors).check()


def test_graph_fusion_prefers_what_both_graphs_reach():
    a = Ranking([[0, 1, 2], [1, 0, 2], [2, 0, 1], [3, 4, 0], [4, 3, 0]])
    b = Ranking([[0, 3, 2], [1, 4, 3], [2, 0, 3], [3, 4, 1], [4, 1, 3]])
    # 3 and 1 each come second for query 0, but 3 does not return the favour; 2 is mutual twice.
    assert rerank.fuse([b, a], "graph", k=3, depth="all").to_lists()[0][:3] == ["0", "2", "1"]


def test_rfe_exports_components_and_their_embeddings():
    vectors, labels = blobs(spread=0.1)
    found = rerank.refine(rerank.knn(vectors), "rfe", k=10, th_cc=0.9, export=True).products
    assert np.array_equal(
        found["components"][:, None] == found["components"], labels[:, None] == labels
    )
    assert np.array_equal(found["embeddings"].toarray().argmax(axis=1), found["components"])
