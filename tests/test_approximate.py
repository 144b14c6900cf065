import sys

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import rerank

pytest.importorskip("faiss")

rng = np.random.default_rng(0)
SHEET = rng.normal(size=(20_000, 6)) @ rng.normal(size=(6, 12)) + 3  # 6 dimensions within 12


@pytest.mark.parametrize(("distance", "against_gallery"), [("cosine", False), ("euclidean", True)])
def test_the_reported_recall_is_the_true_one(distance, against_gallery):
    gallery, queries = SHEET[:10_000], SHEET[10_000:] if against_gallery else None
    found = rerank.knn(gallery, queries, distance=distance, depth=20, approximate=True)
    found.check()
    asking = gallery if queries is None else queries
    oracle = NearestNeighbors(n_neighbors=20, metric=distance, algorithm="brute").fit(gallery)
    distances, exact = oracle.kneighbors(asking[::4])
    same = found.items[::4, :, None] == exact[:, None, :]
    recall = same.any(axis=2)[:, 0 if against_gallery else 1 :].mean()
    assert 0.93 < recall < 1
    assert found.products["recall"] == pytest.approx(recall, abs=0.01)
    assert f"{found.products['recall']:.1%} of the 20 nearest" in found.notes[0]
    assert found.led != against_gallery
    rows, ours, theirs = np.nonzero(same)
    np.testing.assert_allclose(-found.scores[::4][rows, ours], distances[rows, theirs], 1e-3, 1e-9)


def test_threads_change_nothing():
    with rerank.threads(1):
        alone = rerank.knn(SHEET[:10_000], depth=5, approximate=True)
    with rerank.threads(4):
        together = rerank.knn(SHEET[:10_000], depth=5, approximate=True)
    assert np.array_equal(alone.items, together.items)
    assert np.array_equal(alone.scores, together.scores)


def test_lists_are_full_among_duplicates_and_outliers():
    vectors = SHEET[:10_000].copy()
    vectors[:300], vectors[300:340] = 0, vectors[300:340] * 100
    found = rerank.knn(vectors, distance="euclidean", depth=60, approximate=True)
    found.check()
    assert "Approximate" in found.notes[0]
    assert found.led
    assert (found.lengths == 60).all()
    assert (found.scores[:300] == 0).all()


@pytest.mark.parametrize("shape", [(300, 4), (10_000, 40)], ids=["few", "without structure"])
def test_it_is_exact_where_that_is_as_fast(shape):
    vectors = rng.normal(size=shape)
    found = rerank.knn(vectors, depth=10, approximate=True)
    assert np.array_equal(found.items, rerank.knn(vectors, depth=10).items)
    assert found.products["recall"] == 1
    assert "was exact" in found.notes[0]


def test_the_command_reports_recall_or_the_missing_extra(files, cli, monkeypatch):
    np.save("a.npy", SHEET[:10_000])
    line = "knn a.npy --approximate --depth 5 -o a.npz"
    assert "on a sample of 500 queries" in cli(line).stderr
    monkeypatch.setitem(sys.modules, "faiss", None)
    assert "needs faiss. In rerank's folder, run: pip install '.[approximate]'" in (
        cli(line, status=2).stderr
    )
