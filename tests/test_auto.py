import json

import formulas
import numpy as np
import pytest
from samples import blobs, collection, dense, random_run
from scipy.stats import rankdata

import rerank
from benchmarks.auto import collections, suite
from rerank import Ranking, RerankError, bench
from rerank.toolbox.estimates import closure, shared_ranks
from rerank.toolbox.graphs import renumbered, tour


def mean_ap(ranking, labels):
    return rerank.evaluate(ranking, rerank.Classes(range(len(labels)), labels), "map")["map"]


def random_lists(count, depth, seed=0):
    keys = np.random.default_rng(seed).random((count, count)) - np.eye(count)
    return Ranking(np.argsort(keys, axis=1)[:, :depth])


def views(*spreads, classes=12, size=25):
    """Views of the same items, each with centres and noise of its own."""
    rng = np.random.default_rng(1)
    labels = rng.permutation(np.repeat(np.arange(classes), size))
    vectors = [
        rng.normal(size=(classes, 12))[labels] + spread * rng.normal(size=(len(labels), 12))
        for spread in spreads
    ]
    return [rerank.knn(v, distance="euclidean", depth=80) for v in vectors], labels


def dense_closure(lists, k):
    near = formulas.top(lists, [0] + [1] * k)
    paths = (near * near.T) @ (near * near.T)
    return (paths * near * near.T).sum() / (paths.sum() - paths.trace())


def largest(matrix, count):
    """Each row's largest values, and 0 elsewhere."""
    bar = np.sort(np.pad(matrix, ((0, 0), (1, 0))), axis=1)[:, -min(count, matrix.shape[1]) - 1]
    return matrix * (matrix > bar[:, None])


def unit(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-12)


def dense_auto(lists):
    """The formulas of docs/auto.md, for up to 100 full lists in the order of a tour."""
    count, r = len(lists), formulas.ranks(lists)
    mutual = {k: ((np.maximum(r, r.T) <= k).sum() / count - 1) / k for k in (1, 20)}
    smallness, closed = (mutual[1] / mutual[20]) ** 2, dense_closure(lists, 3)
    steepness = np.clip(3.5 * dense_closure(lists, 20) * smallness, 0.5, 3)

    closeness = 4 / (3 + r) * 4 / (3 + r.T) * (r > 0) * (r <= 30)
    one_way = closeness**steepness * (r <= 10)
    links = (one_way + one_way.T) / 2
    step = links / links.sum(axis=1, keepdims=True)

    sizes = count / 2 * 2.5 ** np.arange(-2, 2)
    weights = 1.3 ** np.arange(len(sizes))
    near, total = unit(links + np.eye(count)), 0
    for size, weight in zip(sizes, weights / weights.sum(), strict=True):
        landmarks = np.arange(0, count - 0.5, max(1, size / 24)).astype(int)
        keep = min(int(size), 24)
        listed = (1 - r[:, landmarks] / int(size / 2)).clip(0) ** 3
        near = unit(largest(near @ near[landmarks].T, keep)) + 0.2 * unit(listed)
        near = unit(largest(step @ largest(step @ near, keep), keep))
        total += weight * near @ near.T

    total += 2 * min(smallness, 1) ** 3 / max(closed, 0.1) * closeness**2
    order = 1 - np.log1p(r) / np.log(2 * count) + np.exp(-((r / 6) ** 2))
    return total + (0.15 + (closed / mutual[1] / 4) ** 3) * order


@pytest.mark.parametrize(("seed", "classes", "size"), [(0, 9, 10), (1, 30, 3), (2, 2, 40)])
def test_it_is_the_dense_formula(seed, classes, size):
    ranking = collection(seed, classes=classes, size=size)
    order = tour(ranking)
    result = renumbered(rerank.refine(ranking), order)
    expected = dense_auto(renumbered(ranking, order).items)
    others = ~np.eye(len(order), dtype=bool)
    assert dense(result, result.scores)[others] == pytest.approx(expected[others], abs=1e-4)


def test_equal_scores_share_their_mean_rank():
    scores = -np.sort(np.random.default_rng(0).integers(0, 6, (20, 20)))
    ranking = Ranking(random_lists(20, 20).items, scores)
    assert np.array_equal(shared_ranks(ranking)[:, 1:], rankdata(-scores[:, 1:], axis=1))
    assert not shared_ranks(ranking)[:, 0].any()


@pytest.mark.parametrize("k", [3, 12])
def test_closure_is_the_clustering_coefficient(k):
    assert closure(collection(), k) == pytest.approx(dense_closure(collection().items, k))


def test_a_tour_has_every_item_once_and_stays_in_a_class():
    order, labels = tour(collection(spread=0.1)), blobs(spread=0.1)[1]
    assert sorted(order) == list(range(80))
    assert np.count_nonzero(np.diff(labels[order])) == 7


@pytest.mark.parametrize("size", [4, 20, 100])
def test_one_setting_serves_classes_of_any_size(size):
    [ranking], labels = views(0.7, classes=400 // size, size=size)
    result = rerank.refine(ranking)
    assert mean_ap(result, labels) > mean_ap(ranking, labels) + 0.01
    assert result.depth == ranking.depth
    assert "5 scales" in result.notes[0]


@pytest.mark.parametrize(("dimensions", "spread"), [(3, 0.08), (10, 0.45), (64, 1.1)])
def test_a_single_match_is_not_harmed(dimensions, spread):
    rng, labels = np.random.default_rng(0), np.arange(1000) // 2
    vectors = rng.normal(size=(500, dimensions))[labels]
    ranking = rerank.knn(rng.normal(vectors, spread), distance="euclidean", depth=50)
    assert mean_ap(rerank.refine(ranking), labels) > mean_ap(ranking, labels) - 0.002


def test_noisy_words_gain_more_than_from_a_narrow_k():
    rng = np.random.default_rng(0)
    labels, topics = rng.integers(4, size=600), np.exp(0.9 * rng.normal(size=(4, 800)))
    words = [rng.multinomial(25, topics[label] / topics[label].sum()) for label in labels]
    ranking = rerank.knn(np.array(words, float), depth=200)
    narrow = mean_ap(rerank.refine(ranking, "gnn"), labels)
    assert mean_ap(rerank.refine(ranking), labels) > narrow + 0.05 > mean_ap(ranking, labels)


def test_near_duplicates_do_not_hide_their_class():
    vectors, labels = blobs(classes=5, size=16, spread=0.7)
    rng = np.random.default_rng(0)
    burst = rng.permutation(np.repeat(np.arange(80), rng.integers(1, 14, 80)))
    ranking = rerank.knn(rng.normal(vectors[burst], 0.01), distance="euclidean", depth=200)
    assert mean_ap(rerank.refine(ranking), labels[burst]) > mean_ap(ranking, labels[burst]) + 0.02


@pytest.mark.parametrize("bits", [5, 7, 10])
@pytest.mark.parametrize("scored", [False, True])
def test_mass_ties_do_no_harm(bits, scored):
    vectors, labels = blobs(classes=10, size=100, spread=0.6)
    codes = vectors @ np.random.default_rng(0).normal(size=(8, bits)) > 0
    distances = (codes[:, None] != codes).sum(axis=2) - np.eye(1000)
    items = np.argsort(distances, axis=1, kind="stable")[:, :200]
    scores = -np.take_along_axis(distances, items, 1)
    ranking = Ranking(items, scores if scored else None, collection=True)
    assert mean_ap(rerank.refine(ranking), labels) > mean_ap(ranking, labels) - 0.01


@pytest.mark.parametrize("count", [40, 500])
def test_random_lists_are_left_as_they_are(count):
    lists = random_lists(count, 30).items
    result = rerank.refine(ranking := Ranking(lists, -np.sort(lists)))
    assert np.array_equal(result.items, lists)
    assert np.array_equal(result.scores, ranking.scores)
    assert "no structure" in result.notes[0]


def test_inputs_of_like_quality_count_alike_and_beat_the_best():
    rankings, labels = views(0.9, 1.1, 1.05)
    result = rerank.fuse(rankings, "auto")
    assert min(result.products["weights"]) > 0.8
    assert mean_ap(result, labels) > mean_ap(rerank.refine(rankings[1]), labels) + 0.05


@pytest.mark.parametrize("depth", [80, 5])
def test_an_input_close_to_noise_is_muted_however_shallow(depth):
    (weak, good), labels = views(4, 0.8)
    result = rerank.fuse([weak.cut(depth), good], "auto")
    assert result.products["weights"][0] < 0.3 < result.products["weights"][1]
    assert mean_ap(result, labels) > mean_ap(rerank.refine(good), labels) - 0.01


@pytest.mark.parametrize("other", [1.1, 4])
def test_a_good_shallow_input_helps(other):
    (shallow, deep), labels = views(0.7, other)
    result = rerank.fuse([shallow.cut(5), deep], "auto")
    assert result.depth == deep.depth
    assert mean_ap(result, labels) > mean_ap(rerank.refine(deep), labels) + 0.05


@pytest.mark.parametrize("other", [1.1, 4])
def test_inputs_that_are_all_shallow_fuse_without_harm(other):
    rankings, labels = views(other, 0.8)
    rankings = [ranking.cut(5) for ranking in rankings]
    result = rerank.fuse(rankings, "auto")
    assert result.depth == 5
    assert mean_ap(result, labels) > mean_ap(rankings[1], labels)


def test_copies_and_unrelated_inputs_change_nothing():
    (good, weak), _ = views(0.9, 1.3)
    unrelated = rerank.knn(np.random.default_rng(0).normal(size=(300, 2)), depth=80)
    expected = rerank.fuse([good, weak], "auto").items
    for extra in ([good], [weak, weak], [good.cut(5)], [random_lists(300, 80)], [unrelated] * 2):
        assert np.array_equal(rerank.fuse([*extra, good, weak], "auto").items, expected)
    for extra in (random_lists(300, 80), good.cut(20)):
        assert np.array_equal(rerank.fuse([extra, good], "auto").items, rerank.refine(good).items)


@pytest.mark.parametrize("noisy_views", [1, 2])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_tidy_noise_does_not_oust_real_classes(dimensions, noisy_views):
    [good], labels = views(0.9, classes=8, size=40)
    rng = np.random.default_rng(2)
    noises = rng.normal(rng.normal(size=(320, dimensions)), 0.05, (noisy_views, 320, dimensions))
    tidy = [rerank.knn(noise, distance="euclidean", depth=80) for noise in noises]
    fused = rerank.fuse([*tidy, good], "auto")
    assert mean_ap(fused, labels) > mean_ap(good, labels)


def test_too_few_items_to_judge_by_leave_the_weights_equal():
    inputs, _ = views(0.1, 2, classes=2, size=3)
    assert rerank.fuse(inputs, "auto").products["weights"] == (1, 1)


def test_the_order_of_the_inputs_does_not_matter():
    rankings, _ = views(1.3, 1.1, 1.2)
    forth, back = (rerank.fuse(inputs, "auto").items for inputs in (rankings, rankings[::-1]))
    assert np.array_equal(forth, back)


def test_runs_are_weighed_by_agreement_and_copies_share_a_vote():
    rng = np.random.default_rng(0)
    merit = rng.normal(size=(30, 2000))
    runs = [
        Ranking.from_similarities(rng.normal(merit, noise), depth=100) for noise in (1, 1, 2, 100)
    ]
    fused = rerank.fuse(runs, "auto")
    weights = fused.products["weights"]
    assert min(weights[:2]) > weights[2] > 3 * weights[3]
    twice = rerank.fuse([*runs, runs[2]], "auto")
    assert twice.products["weights"][2] == pytest.approx(weights[2] / 2, rel=0.01)
    assert np.array_equal(twice.items[:, :5], fused.items[:, :5])


def test_two_runs_are_fused_as_by_rrf():
    runs = [Ranking.from_dict(random_run(np.random.default_rng(seed))) for seed in (0, 1)]
    assert rerank.fuse(runs, "auto").to_lists() == rerank.fuse(runs, "rrf").to_lists()


def test_estimates_order_the_inputs():
    rankings, _ = views(1.3, 0.7, 1.0)
    found = rerank.estimate([*rankings, random_lists(300, 80)])
    assert np.argsort([row["estimated-quality"] for row in found]).tolist() == [3, 0, 2, 1]
    with pytest.raises(RerankError, match="one run"):
        rerank.estimate([Ranking.from_lists([["a", "b"]])])


def test_the_commands(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    for name, ranking in zip("ab", views(1.2, 0.8)[0], strict=True):
        rerank.write(ranking, name, "numeric")
    assert cli("refine a -o c").stderr.splitlines()[-1].startswith("auto blended")
    assert "-m auto" in cli("fuse a b -o c").stderr
    assert "-m auto" not in cli("fuse a b -m rrf -o c").stderr
    assert "b 1.00" in cli("fuse a b -m auto -o c").stderr
    assert "estimates" in cli("eval a b").stderr
    found = json.loads(cli("eval a b --json").stdout)
    assert found["b"]["estimated-quality"] > found["a"]["estimated-quality"]


@pytest.mark.parametrize(
    ("name", "least"),
    [("orl", 0.735), ("flowers17", 0.71), ("codes", 0.29), ("pie", 0.47), ("3sources", 0.9)],
)
def test_real_collections(data, name, least, tmp_path, monkeypatch):
    """The last row is the fusion, if there are several views."""
    monkeypatch.setenv("RERANK_CACHE", str(tmp_path))
    sources = [source for source in collections() + suite() if source.name == name]
    assert bench.run(sources, "auto", metrics="map@400").rows[-1].scores["map@400"] > least


def test_on_trec_runs_it_beats_rrf(data):
    runs = [rerank.read(path) for path in sorted((data / "robust03/runs").iterdir())]
    qrels = rerank.read_qrels(next((data / "robust03").glob("qrels*")))
    assert rerank.evaluate(rerank.fuse(runs, "auto"), qrels, "map")["map"] > 0.3168 + 0.004
