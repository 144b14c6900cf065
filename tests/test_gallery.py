import json

import numpy as np
import pytest
from samples import blobs, lines

import rerank
from rerank import Classes, Features, GalleryIndex, Ranking, RerankError, reranker

VECTORS, LABELS = blobs(classes=10, size=30)
NAMES = [f"p{number}" for number in range(300)]
QUERIES, GALLERY = Features(VECTORS[:30], NAMES[:30]), Features(VECTORS[30:], NAMES[30:])
CLASSES = Classes(NAMES, LABELS)


@pytest.fixture(scope="module")
def index():
    return GalleryIndex.fit(rerank.knn(GALLERY, depth=60), "diffusion")


def test_independent_mode_against_its_formula(index):
    lists = rerank.knn(GALLERY, QUERIES, depth=40)
    expected = np.zeros((30, 270))
    for query, own in enumerate(lists.items):
        expected[query, own] += 1 / 4 / (np.arange(40) + 10)
        for place, neighbour in enumerate(own[:5], 1):
            expected[query, index.gallery.items[neighbour]] += 1 / place**2 / (np.arange(60) + 10)
    result = index.query(lists)
    assert result.scores == pytest.approx(np.take_along_axis(expected, result.items, 1))
    assert result.scores == pytest.approx(-np.sort(-expected)[:, :40])


def test_a_saved_index_answers_one_query_as_the_batch_does(index, files):
    lists = rerank.knn(GALLERY, QUERIES, depth=40)
    index.save("index.npz")
    loaded = GalleryIndex.load("index.npz")
    assert [loaded.query_one(ids) for ids in lists.to_lists()] == index.query(lists).to_lists()
    assert loaded.query_one([]) == []
    with pytest.raises(RerankError, match="'p0' is not in the gallery"):
        loaded.query_one(["p0"])


def test_an_index_without_names_takes_what_faiss_returns():
    index = GalleryIndex.fit(rerank.knn(VECTORS[30:], depth=20), "cprr")
    assert index.query_one(np.array([7, -1, -1]))[0] == 7
    with pytest.raises(RerankError, match="270"):
        index.query_one([270])


def test_joint_mode_is_one_collection_without_its_queries():
    whole = rerank.refine(rerank.knn(np.vstack([VECTORS[30:], VECTORS[:30]])), "k-reciprocal").items
    expected = [row[row < 270][:50] for row in whole[270:]]
    assert np.array_equal(
        rerank.refine_jointly(QUERIES, GALLERY, "k-reciprocal", depth=50).items, expected
    )


@pytest.mark.usefixtures("own_registry")
def test_a_plugin_needs_no_work_and_the_output_names_the_mode(files, cli):
    @reranker
    def mutual(ranking, *, k: int = 20):
        return ranking.reorder(ranking.reverse_ranks() < k)

    np.save("q.npy", QUERIES.vectors)
    np.save("g.npy", GALLERY.vectors)
    files(
        q=lines([f"{n}:{c}"] for n, c in enumerate(LABELS[:30])),
        g=lines([f"{n}:{c}"] for n, c in enumerate(LABELS[30:])),
    )
    cli("knn g.npy -o g.lists")
    cli("knn g.npy --queries q.npy -o q.lists")
    assert (
        "Independent mode: mutual" in cli("refine q.lists --gallery g.lists -m mutual -o a").stderr
    )
    assert (
        "Joint mode: mutual → dba"
        in cli("refine q.npy --gallery g.npy --joint -m mutual -m dba -o b").stderr
    )
    found = json.loads(cli("eval q.lists a b --classes g.txt --query-classes q.txt --json").stdout)
    assert min(found["a"]["map"], found["b"]["map"]) > found["q.lists"]["map"]


def test_same_camera_matches_are_ignored():
    ranking = Ranking([[0, 1, 2, 3], [3, 0, 1, 2]], collection=False)
    found = rerank.evaluate(
        ranking,
        Classes.from_labels("abac"),
        "map,cmc@1,cmc@2",
        query_classes=Classes.from_labels("ac"),
        cameras=Classes.from_labels([1, 1, 2, 1]),
        query_cameras=Classes.from_labels([1, 1]),
    )
    assert dict(found) == {"map": 0.5, "cmc@1": 0, "cmc@2": 1}
    assert found.notes == ("queries without a match in the gallery, left out: 1",)


@pytest.mark.parametrize("name", ["mpeg7", "flowers17"])
@pytest.mark.parametrize("method", ["diffusion", "k-reciprocal", "lhrr"])
def test_independent_mode_keeps_most_of_the_joint_gain(data, name, method):
    folder = data / "collections" / name
    features = rerank.read_features(folder / "resnet50.npy", folder / "lists.txt")
    names = np.random.default_rng(0).permutation(features.names.to_pylist())
    queries, gallery = (
        features.named(rerank.ranking.names.as_names(part))
        for part in np.split(names, [len(names) // 10])
    )
    options = {"distance": "euclidean", "depth": 400}
    plain = rerank.knn(gallery, queries, **options)
    independent = GalleryIndex.fit(rerank.knn(gallery, **options), method).query(plain)
    joint = rerank.refine_jointly(queries, gallery, method, **options)
    classes = rerank.read_classes(folder / "classes.txt")
    before, alone, together = (
        rerank.evaluate(r, classes)["map"] for r in (plain, independent, joint)
    )
    assert alone - before >= 0.7 * (together - before) > 0
