"""Each re-ranker against a dense transcription of its formula, then what all must satisfy."""

import tracemalloc

import numpy as np
import pytest
from samples import ITEMS, blobs, collection, dense, ragged, renumbered

import rerank
from rerank import Classes, Ranking, RerankError

COLLECTION_RERANKERS, COLLECTION_FUSERS = (
    [
        m.name
        for m in rerank.methods(kind)
        if "collection" in m.needs and "features" not in m.parameters
    ]
    for kind in ("reranker", "fuser")
)


ODD = [
    Ranking([[0]], collection=True),
    Ranking([[0], [1], [2]]),
    Ranking([[0, 1], [1, 0]]),
    Ranking([[0, 1, 2], [0, 1, 2], [2, 0, 1]]),
    Ranking([[0, 1], [-1, -1], [2, 0]], collection=True),
    Ranking.from_distances(np.zeros((5, 5))),
    Ranking.from_distances(np.where(np.eye(4), 0, np.inf)),
    Ranking(ITEMS),
    ragged(collection(depth=30)),
]


def ranks_of(ranking):
    return dense(ranking, np.arange(ranking.depth), np.inf)


def test_reciprocal():
    ranking = collection(depth=30)
    ranks = ranks_of(ranking)
    mutual = np.maximum(ranks, ranks.T) < 8
    expected = np.lexsort((ranks, ~mutual))[:, :30]
    assert np.array_equal(rerank.refine(ranking, "reciprocal", k=8).items, expected)


@pytest.mark.parametrize("depth", [25, "all"])
def test_diffusion(depth):
    ranking, k, alpha = collection(depth=depth), 6, 0.9
    ranks = ranks_of(ranking)
    weights = np.exp(-(ranks + ranks.T) / k) * (np.maximum(ranks, ranks.T) <= k) * (ranks > 0)
    degree = np.sqrt(weights.sum(axis=1).clip(1e-30))
    system = np.eye(len(ranks)) - alpha * weights / np.outer(degree, degree)
    expected = [np.linalg.inv(system[np.ix_(row, row)])[0] for row in ranking.items]
    result = rerank.refine(ranking, "diffusion", k=k, alpha=alpha)
    found = np.take_along_axis(dense(result, result.scores), ranking.items, 1)
    assert found[:, 1:] == pytest.approx(np.array(expected)[:, 1:], abs=1e-3)


@pytest.mark.parametrize("depth", [25, "all"])
@pytest.mark.parametrize(("k1", "k2"), [(20, 6), (7, 1)])
def test_k_reciprocal(depth, k1, k2):
    """Equations 3, 4, 7 and 10 to 12 of the paper."""
    ranking = collection(depth=depth)
    ranks = ranks_of(ranking)
    distance = dense(ranking, (ranking.scores / ranking.scores[:, -1:]) ** 2, fill=1)
    wide, tight = (1.0 * (np.maximum(ranks, ranks.T) <= k) for k in (k1, round(k1 / 2)))
    admitted = wide * (3 * wide @ tight.T > 2 * tight.sum(axis=1))
    v = (wide + admitted @ tight > 0) * np.exp(-distance)
    v = (ranks < k2) @ (v / v.sum(axis=1, keepdims=True)) / k2
    jaccard = 1 - np.minimum(v[:, None], v).sum(axis=2) / np.maximum(v[:, None], v).sum(axis=2)
    final = 0.7 * jaccard + 0.3 * distance

    result = rerank.refine(ranking, f"k-reciprocal:k1={k1},k2={k2},lambda=0.3")
    assert 1 - result.scores == pytest.approx(np.take_along_axis(final, result.items, 1), abs=1e-5)
    assert 1 - result.scores == pytest.approx(np.sort(final)[:, : ranking.depth], abs=1e-5)


@pytest.mark.parametrize("method", COLLECTION_RERANKERS)
class TestEveryCollectionReranker:
    def test_item_numbers_and_threads_change_nothing(self, method):
        ranking = Ranking(collection(depth=40, classes=50, size=40).items)
        new = np.random.default_rng(1).permutation(len(ranking))
        with rerank.threads(1):
            expected = rerank.refine(ranking, method)
        with rerank.threads(3):
            assert np.array_equal(rerank.refine(ranking, method).items, expected.items)
        found = rerank.refine(renumbered(ranking, new), method)
        # Sums may round differently in another order, and so swap a few all but equal scores.
        assert (found.items == renumbered(expected, new).items).mean() > 0.999

    @pytest.mark.parametrize("ranking", ODD)
    def test_odd_inputs_give_sound_lists_with_the_query_first(self, method, ranking):
        result = rerank.refine(ranking, method)
        result.check()
        assert result.items[:, 0].tolist() == list(range(len(ranking)))
        assert result.depth == ranking.depth
        assert (result.lengths >= ranking.lengths).all()
        assert result.scores is None or np.isfinite(result.scores[result.items >= 0]).all()

    def test_lists_without_their_query_stay_so(self, method):
        ranking = Ranking(collection(depth=30).items)
        expected = rerank.refine(ranking, method).items[:, 1:]
        assert np.array_equal(rerank.refine(Ranking(ranking.items[:, 1:]), method).items, expected)

    def test_a_hub_does_not_make_memory_quadratic(self, method):
        peaks = []
        for count in (1500, 6000):
            ring = (np.arange(count)[:, None] + np.arange(12)) % (count - 1) + 1
            ring[:, 0], ring[1:, 1] = np.arange(count), 0
            ring[1:, 2:] = (np.arange(1, count)[:, None] + np.arange(10)) % (count - 1) + 1
            rerank.refine(Ranking(ITEMS), method)  # compiling is not part of it
            tracemalloc.start()
            with rerank.threads(1):
                rerank.refine(Ranking(ring), method)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert peaks[1] < 5.5 * peaks[0]

    def test_it_asks_for_a_collection(self, method):
        with pytest.raises(RerankError, match="needs a collection"):
            rerank.refine(Ranking(ITEMS[:3]), method)


def test_a_chain_is_cut_at_its_end():
    inputs = [collection(seed, depth=12) for seed in (0, 1)]
    whole = rerank.refine(rerank.fuse(inputs, depth="all"), "diffusion")
    assert np.array_equal(rerank.fuse(inputs, ["rrf", "diffusion"]).items, whole.items[:, :12])


@pytest.mark.parametrize("method", COLLECTION_FUSERS)
class TestEveryCollectionFuser:
    @pytest.mark.parametrize("ranking", ODD)
    def test_odd_inputs_give_sound_lists_with_the_query_first(self, method, ranking):
        result = rerank.fuse([ranking, ranking.cut(max(1, ranking.depth - 1))], method)
        result.check()
        assert result.items[:, 0].tolist() == list(range(len(ranking)))
        assert (result.lengths >= ranking.lengths).all()

    def test_a_second_view_helps_the_weaker_one(self, method):
        vectors, labels = blobs(classes=12, size=25, spread=0.5)
        views = [
            rerank.knn(part, distance="euclidean", depth=100) for part in np.hsplit(vectors, 2)
        ]
        *inputs, fused = (
            rerank.evaluate(ranking, Classes.from_labels(labels))["map"]
            for ranking in (*views, rerank.fuse(views, method))
        )
        assert fused > min(inputs) + 0.03


def test_top_limits_what_a_method_sees():
    ranking = collection(depth=40)
    result = rerank.refine(ranking, "cprr:k=5,top=15")
    assert np.array_equal(result.items[:, :15], rerank.refine(ranking.cut(15), "cprr:k=5").items)
    assert np.array_equal(result.items[:, 15:], ranking.items[:, 15:])
