from typing import get_args

import formulas
import fuser_formulas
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
    ("rfe", {"k": 6, "perform_ccs": False}),
    ("rfe", {"k": 6}),
    ("rdpac", {"k": 6}),
    ("bfstree", {"k": 6}),
    ("reciprocal-graph:epsilon=1", {"k": 6}),
    ("rkgraph", {"k": 6}),
    ("corgraph", {"k": 7}),
    ("rlrecom:epsilon=1", {"k": 5}),
    *[("rlsim:t=1", {"k": 6, "measure": measure}) for measure in MEASURES],
    ("contextrr:t=2", {"k": 3, "side": 8}),
    ("ecn", {"k": 8}),
    ("gnn", {"k1": 9}),
    ("rdp", {"k": 6}),
    ("cas", {"k2": 8, "k5": 36}),
]


FUSER_CASES = [
    ("cprr", {"k": 6}),
    ("cprr", {"k": 20}),
    ("lhrr", {"k": 9}),
    ("rfe", {"k": 6}),
    ("rdpac", {"k": 6}),
    ("reciprocal-graph:epsilon=1", {"k": 6}),
    ("rkgraph", {"k": 6}),
    ("corgraph", {"k": 7}),
    ("rlsim:t=1", {"k": 6, "measure": "intersection"}),
    ("contextrr:t=1", {"k": 3, "side": 8}),
]


def formula(module, method):
    return getattr(module, method.split(":")[0].replace("-", "_"))


def assert_falling(scores, ranking):
    found = np.take_along_axis(scores, ranking.items[:, 1:], 1)
    assert np.ptp(found) > 0
    np.testing.assert_allclose(found, -np.sort(-found), rtol=1e-4, atol=1e-6)


def views(seed, count, depth="all"):
    """Noisy views of the same 36 items."""
    vectors, noises = blobs(seed, classes=6, size=6)[0], np.random.default_rng(seed + 9)
    noisy = noises.normal(vectors, 0.7, (count, *vectors.shape))
    return [rerank.knn(view, distance="euclidean", depth=depth).items for view in noisy]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("method", "settings"), CASES)
def test_lists_fall_in_the_order_of_the_dense_formula(method, settings, seed):
    lists = collection(seed, classes=6, size=6).items
    result = rerank.refine(Ranking(lists), method, **settings)
    assert not np.array_equal(result.items, lists)
    assert_falling(formula(formulas, method)(lists, **settings), result)


@pytest.mark.parametrize(("seed", "count"), [(0, 2), (3, 3)])
@pytest.mark.parametrize(("method", "settings"), FUSER_CASES)
def test_fused_lists_fall_in_the_order_of_the_dense_formula(method, settings, seed, count):
    inputs = views(seed, count)
    result = rerank.fuse([Ranking(lists) for lists in inputs], method, **settings)
    assert_falling(formula(fuser_formulas, method)(inputs, **settings), result)


@pytest.mark.parametrize("method", ["rdpac", "rkgraph"])
def test_without_the_union_only_the_last_inputs_items_are_candidates(method):
    inputs = [Ranking(lists) for lists in views(0, 2, depth=12)]
    last = np.sort(inputs[-1].items)
    assert np.array_equal(np.sort(rerank.fuse(inputs, method, k=5, union=False).items), last)
    assert not np.array_equal(np.sort(rerank.fuse(inputs, method, k=5).items), last)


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
