"""Each re-ranker against a dense transcription of its formula. test_checks.py has the rest."""

import numpy as np
import pytest
from samples import ITEMS, blobs, collection, dense, renumbered

import rerank
from rerank import Classes, Ranking, RerankError

COLLECTION_RERANKERS = [
    m.name
    for m in rerank.methods("reranker")
    if m.built_in and "collection" in m.needs and "features" not in m.parameters
]
COLLECTION_FUSERS = [m.name for m in rerank.methods("fuser") if "collection" in m.needs]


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
def test_built_in_methods_promise_more_than_the_checks_ask(method):
    """Not even ties follow item numbers, and infinite distances give finite scores."""
    ranking = Ranking(collection(depth=20, classes=16).items)
    new = np.random.default_rng(1).permutation(len(ranking))
    expected = renumbered(rerank.refine(ranking, method), new)
    # Sums may round differently in another order, and so swap a few all but equal scores.
    assert (rerank.refine(renumbered(ranking, new), method).items == expected.items).mean() > 0.998
    scores = rerank.refine(Ranking.from_distances(np.where(np.eye(4), 0, np.inf)), method).scores
    assert scores is None or np.isfinite(scores).all() or method == "auto"  # it leaves them alone


@pytest.mark.parametrize("method", ["cprr", "diffusion", "k-reciprocal"])
def test_lists_without_their_query_stay_so(method):
    ranking = Ranking(collection(depth=30).items)
    expected = rerank.refine(ranking, method).items[:, 1:]
    assert np.array_equal(rerank.refine(Ranking(ranking.items[:, 1:]), method).items, expected)


def test_the_query_comes_first_even_among_duplicates():
    result = rerank.refine(Ranking([[0, 1, 2], [0, 1, 2], [2, 0, 1]], collection=True), "diffusion")
    assert result.items[:, 0].tolist() == [0, 1, 2]


def test_a_collection_is_asked_for():
    with pytest.raises(RerankError, match="needs a collection"):
        rerank.refine(Ranking(ITEMS[:3]), "diffusion")


def test_a_chain_is_cut_at_its_end():
    inputs = [collection(seed, depth=12) for seed in (0, 1)]
    whole = rerank.refine(rerank.fuse(inputs, depth="all"), "diffusion")
    assert np.array_equal(rerank.fuse(inputs, ["rrf", "diffusion"]).items, whole.items[:, :12])


@pytest.mark.parametrize("method", COLLECTION_FUSERS)
def test_a_second_view_helps_the_weaker_one(method):
    vectors, labels = blobs(classes=12, size=25, spread=0.5)
    views = [rerank.knn(part, distance="euclidean", depth=100) for part in np.hsplit(vectors, 2)]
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


@pytest.mark.parametrize("method", ["k-reciprocal", "rfe:export=true", "cprr"])
def test_the_order_for_large_collections_does_not_show(method, monkeypatch):
    names = [f"n{i}" for i in range(80)]
    a, b = (rerank.knn(rerank.Features(blobs(seed)[0], names), depth=20) for seed in (0, 1))

    def run():
        return rerank.fuse([a, b], method) if method == "cprr" else rerank.refine(a, method)

    expected = run()
    monkeypatch.setattr("rerank.toolbox.locality.IN_CACHE", 0)
    found = run()
    assert (found.to_lists(), found.query_names) == (expected.to_lists(), expected.query_names)
    if method == "k-reciprocal":
        assert found.scores == pytest.approx(expected.scores, 1e-5)
    if "export" in method:
        ours, theirs = (r.products["components"] for r in (found, expected))
        assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


@pytest.mark.parametrize("method", [m.name for m in rerank.methods("fuser") if m.fit is None])
@pytest.mark.parametrize("lists", [[[0], [1]], [[0, 1], [1, 0], [2, 0]]])
def test_inputs_may_be_wider_than_their_longest_list(method, lists):
    wide = Ranking(np.pad(lists, ((0, 0), (0, 2)), constant_values=-1), collection=True)
    fused = rerank.fuse([wide, wide], method)
    assert fused.led
    assert all(set(own) <= set(row) for own, row in zip(lists, fused.items.tolist(), strict=True))


def test_numbered_parameters_are_all_suggested():
    with pytest.raises(RerankError, match="'k1' or 'k2'"):
        rerank.refine(Ranking([[0, 1], [1, 0]]), "k-reciprocal:k=20")
