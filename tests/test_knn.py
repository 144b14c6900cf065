import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rerank
from rerank import Features, RerankError
from rerank.neighbours.search import Neighbours

rng = np.random.default_rng(0)
VECTORS = {
    "float32": rng.normal(size=(1700, 20)).astype(np.float32),
    "far from the origin": rng.normal(size=(900, 5)) + 1e7,
    "tight clusters far apart": rng.normal(size=(900, 3)) + 1e5 * rng.integers(3, size=(900, 1)),
    "huge": rng.normal(size=(100, 4)) * 1e30,
    "mostly ties": rng.integers(2, size=(1000, 4)).astype(np.uint8),
}


@pytest.mark.parametrize("kind", VECTORS)
@pytest.mark.parametrize("depth", [1, 25, "all"])
def test_euclidean_order_is_exact(kind, depth):
    distances = cdist(VECTORS[kind], VECTORS[kind])
    ranking = rerank.knn(VECTORS[kind], distance="euclidean", depth=depth)
    expected = np.argsort(distances - np.eye(len(distances)), kind="stable")[:, : ranking.depth]
    assert ranking.collection
    assert np.array_equal(ranking.items, expected)
    np.testing.assert_allclose(-ranking.scores, np.take_along_axis(distances, expected, 1), 1e-3)


def test_cosine_against_a_gallery():
    gallery, queries = VECTORS["float32"][:800], VECTORS["float32"][800:1600]
    distances = cdist(queries, gallery, "cosine")
    ranking = rerank.knn(gallery, queries, depth=30)
    assert not ranking.collection
    assert np.array_equal(ranking.items, np.argsort(distances)[:, :30])
    np.testing.assert_allclose(-ranking.scores, np.sort(distances)[:, :30], atol=1e-5)


def test_a_zero_vector_is_at_right_angles_to_all():
    ranking = rerank.knn([[1, 0], [0, 0], [1, 1], [-1, 0]])
    assert ranking.items[0].tolist() == [0, 2, 1, 3]
    assert -ranking.scores[0] == pytest.approx([0, 1 - 0.5**0.5, 1, 2], abs=1e-6)


def test_threads_change_nothing():
    with rerank.threads(1):
        alone = rerank.knn(VECTORS["float32"])
    with rerank.threads(4):
        together = rerank.knn(VECTORS["float32"])
    assert alone.depth == 1000
    assert np.array_equal(alone.scores, together.scores)


def test_faulty_features():
    with pytest.raises(RerankError, match=r"row 1: a value is NaN"):
        rerank.knn([[1.0], [np.nan]])
    with pytest.raises(RerankError, match="same features"):
        rerank.knn(Features([[1, 2]]), [[1, 2, 3]])


def test_a_streamed_search_keeps_no_copy_of_the_vectors():
    features = Features(rng.random((40_000, 200), np.float32))
    expected = rerank.knn(features, features.vectors[:10], depth=5).items  # compiles, too
    tracemalloc.start()
    with rerank.threads(1):
        found = Neighbours([features], "cosine", 5, streamed=True).rows(slice(0, 768))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found.items[:10], expected)
    assert peak < features.vectors.nbytes / 2
