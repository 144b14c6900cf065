import json

import formulas
import numpy as np
import pytest
from samples import blobs, collection, dense, random_run

import rerank
from benchmarks.auto import labelled
from rerank import Ranking, RerankError
from rerank.rerankers import auto
from rerank.toolbox.estimates import closure
from rerank.toolbox.graphs import tour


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


def dense_auto(lists):
    ranks, keep = formulas.ranks(lists), len(lists) // 2

    def beyond(matrix):
        return np.sort(matrix, axis=1)[:, -keep - 1, None]

    links = (4 / (3 + ranks)) ** 3 * (4 / (3 + ranks.T)) ** 1.5 * (ranks > 0) * (ranks <= 20)
    links = (links + links.T) / 2
    links *= links > beyond(links)
    graph, total, weights = links + np.eye(len(lists)), 0, 1.3 ** np.arange(6)
    for weight in weights / weights.sum():
        rows = rerank.toolbox.unit(graph / np.sqrt(graph.sum(axis=0)))
        graph = (rows @ rows.T - beyond(rows @ rows.T)).clip(0)
        total += weight * graph
    first, three = ((np.maximum(ranks, ranks.T) <= k).sum() / len(lists) - 1 for k in (1, 3))
    return total + 8 * (1 / dense_closure(lists, 3) - 1) * min(3 * first / three, 1.2) ** 8 * links


@pytest.mark.parametrize("seed", [0, 1])
def test_without_landmarks_it_is_the_dense_formula(seed, monkeypatch):
    monkeypatch.setattr(auto, "LANDMARKS", np.inf)
    ranking = collection(seed, classes=6, size=10)
    result, expected = rerank.refine(ranking), dense_auto(ranking.items)
    others = ~np.eye(60, dtype=bool)
    assert dense(result, result.scores)[others] == pytest.approx(expected[others], abs=1e-4)


def test_landmarks_cost_little(monkeypatch):
    [ranking], labels = views(0.9, classes=6, size=60)
    sampled = rerank.refine(ranking)
    monkeypatch.setattr(auto, "LANDMARKS", np.inf)
    exact = rerank.refine(ranking)
    assert not np.array_equal(sampled.items, exact.items)
    assert mean_ap(sampled, labels) > mean_ap(exact, labels) - 0.02 > mean_ap(ranking, labels)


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
    assert "8 scales" in result.notes[0]


@pytest.mark.parametrize(("dimensions", "spread"), [(3, 0.08), (10, 0.45), (64, 1.1)])
def test_a_single_match_is_not_harmed(dimensions, spread):
    rng, labels = np.random.default_rng(0), np.arange(1000) // 2
    vectors = rng.normal(size=(500, dimensions))[labels]
    ranking = rerank.knn(rng.normal(vectors, spread), distance="euclidean", depth=50)
    assert mean_ap(rerank.refine(ranking), labels) > mean_ap(ranking, labels) - 0.002


@pytest.mark.parametrize("count", [40, 500])
def test_random_lists_are_left_as_they_are(count):
    lists = random_lists(count, 30).items
    result = rerank.refine(ranking := Ranking(lists, -np.sort(lists)))
    assert np.array_equal(result.items, lists)
    assert np.array_equal(result.scores, ranking.scores)
    assert "no structure" in result.notes[0]


def test_fusion_beats_the_best_input_and_finds_it():
    rankings, labels = views(1.3, 0.9, 1.1)
    result = rerank.fuse(rankings, "auto")
    assert np.argsort(result.products["weights"]).tolist() == [0, 2, 1]
    assert mean_ap(result, labels) > mean_ap(rerank.refine(rankings[1]), labels) + 0.02


def test_copies_and_unrelated_inputs_change_nothing():
    (good, weak), _ = views(0.9, 1.3)
    unrelated = rerank.knn(np.random.default_rng(0).normal(size=(300, 2)), depth=80)
    expected = rerank.fuse([good, weak], "auto").items
    for extra in ([good], [weak, weak], [random_lists(300, 80)], [unrelated, unrelated]):
        assert np.array_equal(rerank.fuse([*extra, good, weak], "auto").items, expected)
    alone = rerank.fuse([random_lists(300, 80), good], "auto")
    assert np.array_equal(alone.items, rerank.refine(good).items)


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


@pytest.mark.parametrize(("name", "least"), [("orl pixels", 0.739), ("flowers17 resnet50", 0.66)])
def test_real_collections(data, name, least):
    [ranking], classes = labelled(name)
    assert rerank.evaluate(rerank.refine(ranking), classes, "map")["map"] > least


def test_on_trec_runs_it_beats_rrf(data):
    runs = [rerank.read(path) for path in sorted((data / "robust03/runs").iterdir())]
    qrels = rerank.read_qrels(next((data / "robust03").glob("qrels*")))
    assert rerank.evaluate(rerank.fuse(runs, "auto"), qrels, "map")["map"] > 0.3168 + 0.004
