import numpy as np
import pandas as pd
import pytest
from samples import DISTANCES, ITEMS, collection, dense, ragged

from rerank import Ranking, RerankError
from rerank.toolbox import ABSENT


def test_minus_one_is_padding_and_never_the_last_item():
    ranking = Ranking.from_indices([[0, 2, -1]], item_names=["a", "b", "c", "d"])
    assert ranking.to_lists() == [["a", "c"]]
    assert ranking.reorder([[0, 1, 9]]).to_lists() == [["c", "a"]]


def test_faiss_pads_distances_with_a_huge_number():
    ranking = Ranking.from_indices([[4, 2, -1]], distances=[[0.5, 1.5, 3.4e38]])
    assert ranking.scores.tolist() == [[-0.5, -1.5, -np.inf]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"items": [[0, -1, 2]]}, "padding"),
        ({"items": [[0, 1], [2, 2]]}, "row 1.*twice"),
        ({"items": [[0, -2]]}, "not an item number"),
        ({"items": [[0, 2**40]]}, "not an item number"),
        ({"items": [[0, 2]], "item_names": "ab"}, "not an item number"),
        ({"items": [[0.5, 1]]}, "whole numbers"),
        ({"items": [[0], [1, 2]]}, "differ in length"),
        ({"items": [[0, 1]], "scores": [[1, 2]]}, "worse score"),
        ({"items": [[0, 1]], "scores": [[1, np.nan]]}, "NaN"),
        ({"items": [[0, 1]], "item_names": "aa"}, "twice"),
        ({"items": [[0, 1]], "collection": True}, "one list for each item"),
    ],
)
def test_faulty_lists_are_refused(arguments, cause):
    with pytest.raises(RerankError, match=cause):
        Ranking(**arguments)


def test_it_never_changes():
    given = np.array(ITEMS, np.int32)
    ranking = Ranking(given)
    given[0, 0] = 5
    assert ranking.items[0, 0] == 0
    with pytest.raises(ValueError, match="read-only"):
        ranking.items[0, 0] = 1
    with pytest.raises(AttributeError):
        ranking.collection = False


def test_a_collection_is_told_from_content_and_not_from_shape():
    assert Ranking(ITEMS).collection
    assert Ranking(np.array(ITEMS)[:, 1:]).omits_query
    assert not Ranking(np.array(ITEMS)[:, ::-1]).collection
    assert not Ranking(ITEMS, collection=False).collection


def test_duplicates_may_precede_their_query():
    twins = Ranking([[0, 1, 2], [0, 1, 2], [2, 0, 1]])
    assert twins.collection
    assert twins.with_query_first().items.tolist() == [[0, 1, 2], [1, 0, 2], [2, 0, 1]]
    tied = [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    assert Ranking.from_distances(tied, depth=1).items.tolist() == [[0], [0], [2]]
    assert Ranking.from_distances(tied, depth=1, collection=True).items.tolist() == [[0], [1], [2]]


def test_captions_numbered_like_their_images_are_no_collection():
    """Or else "the query comes first" would hand the right answer to every method."""
    similarities = np.random.default_rng(0).normal(size=(200, 200)) + 3 * np.eye(200)
    ranking = Ranking.from_similarities(similarities)
    assert not ranking.collection
    assert not Ranking(ranking.items).collection
    assert Ranking.from_similarities(np.ones((3, 3)), collection=False).items[2, 0] == 0


@pytest.mark.parametrize("seed", range(5))
def test_reorder_is_a_stable_exact_sort(seed):
    rng = np.random.default_rng(seed)
    ranking = Ranking(ragged(collection(seed), seed).items, collection=False)
    near = 1 + np.arange(4) * np.finfo(float).eps
    keys = rng.choice([*near, *-near, 0.0, -0.0, np.inf, -np.inf, 1e-320], ranking.items.shape)
    order = np.lexsort((-keys, ranking.items < 0))
    assert np.array_equal(ranking.reorder(keys).items, np.take_along_axis(ranking.items, order, 1))


@pytest.mark.parametrize("depth", [20, 40])
@pytest.mark.parametrize("within", [None, 3])
def test_reverse_ranks(within, depth):
    ranking = ragged(collection(depth=depth))
    assert ranking.depth > depth - 5
    top = ranking.cut(within or depth)
    expected = np.take_along_axis(dense(top, np.arange(top.depth), ABSENT).T, ranking.items, 1)
    assert np.array_equal(
        ranking.reverse_ranks(within), np.where(ranking.items < 0, ABSENT, expected)
    )


@pytest.mark.parametrize("depth", [None, 2, 5, 100])
def test_a_matrix_sorts_stably(depth):
    matrix = np.random.default_rng(0).integers(5, size=(7, 30))
    expected = np.argsort(matrix, axis=1, kind="stable")[:, :depth]
    assert np.array_equal(Ranking.from_distances(matrix, depth=depth).items, expected)


def test_a_matrix_comes_back_and_absent_items_are_worst():
    assert Ranking.from_distances(DISTANCES).to_distances().tolist() == DISTANCES
    short = Ranking([[2, 0], [1, -1]], n_items=3)
    assert short.to_distances().tolist() == [[1, 2, 0], [2, 0, 2]]
    assert short.to_similarities().tolist() == [[1, 0, 2], [0, 2, 0]]


def test_dicts_lists_and_frames():
    run = {"q1": {"b": 2.0, "c": 1.0, "a": 1.0}, "q2": {}, "7": {"007": -1.0}}
    ranking = Ranking.from_dict(run)
    assert ranking.to_dict() == run
    assert ranking.to_lists() == [["b", "c", "a"], [], ["007"]]
    assert Ranking.from_lists(ranking.to_lists()).to_lists() == ranking.to_lists()
    assert Ranking.from_frame(ranking.to_frame()).to_dict() == {"q1": run["q1"], "7": run["7"]}
    frame = pd.DataFrame({"qid": [1, 1], "docno": [10, 20], "score": [1, 2]})
    assert Ranking.from_frame(frame).to_dict() == {"1": {"20": 2, "10": 1}}


def test_it_prints_readably():
    assert repr(Ranking.from_lists({"q": list("abcdefg")})) == (
        "Ranking: 1 lists of depth 7, queries against 7 items\n  q: a b c d e f …"
    )


def test_a_collection_as_a_networkx_graph():
    graph = Ranking.from_lists([["a", "c", "b"], ["b"], ["c", "a"]]).to_networkx()
    assert dict(graph.nodes(data="name")) == {0: "a", 1: "b", 2: "c"}
    assert list(graph.edges(data="rank")) == [(0, 2, 1), (0, 1, 2), (2, 0, 1)]
    assert graph[0][1]["weight"] == 1 / 3
