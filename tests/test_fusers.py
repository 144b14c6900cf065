from fractions import Fraction

import numpy as np
import pytest
from samples import ITEMS, NAMES, collection, random_run

import rerank
from rerank import Ranking, RerankError


def test_rrf_rewards_agreement():
    inputs = [Ranking.from_lists([list("pqs")]), Ranking.from_lists([list("tus")])]
    fused = rerank.fuse(inputs, depth="all")
    assert fused.to_lists() == [list("sptqu")]
    assert fused.scores[0, 0] == 2 / 63
    assert rerank.fuse(inputs).to_lists() == [list("spt")]
    assert "cut to 3" in rerank.fuse(inputs).notes[0]


@pytest.mark.parametrize("flip", [1, -1])
def test_a_query_that_one_run_lacks_is_fused_from_the_other(flip):
    runs = [{"q1": {"a": 1}, "q2": {"b": 1}}, {"q1": {"a": 1}}][::flip]
    fused = rerank.fuse([Ranking.from_dict(run) for run in runs])
    assert fused.to_dict() == {"q1": {"a": 2 / 61}, "q2": {"b": 1 / 61}}


def rrf_points(item, ids, pool):
    return Fraction(1, 61 + ids.index(item)) if item in ids else 0


def borda_points(item, ids, pool):
    return pool - ids.index(item) if item in ids else Fraction(pool - len(ids) + 1, 2)


@pytest.mark.parametrize(("method", "points"), [("rrf", rrf_points), ("borda", borda_points)])
@pytest.mark.parametrize("weights", ["1,1,1", "0.1,0.2,0.3", "2,0,1"])
@pytest.mark.parametrize("seed", range(8))
def test_against_exact_arithmetic(method, points, weights, seed):
    rng = np.random.default_rng(seed)
    inputs = [Ranking.from_dict(random_run(rng)) for _ in range(3)]
    fused = rerank.fuse(inputs, method, weights=weights, depth="all").to_dict()
    for query, scores in fused.items():
        lists = [list(ranking.to_dict().get(query, {})) for ranking in inputs]
        lists = [ids * (w != "0") for ids, w in zip(lists, weights.split(","), strict=True)]
        pool = {item for ids in lists for item in ids}
        voters = [
            (Fraction(w), ids) for w, ids in zip(weights.split(","), lists, strict=True) if ids
        ]
        total = {item: sum(w * points(item, ids, len(pool)) for w, ids in voters) for item in pool}
        best = {x: min((ids.index(x), i) for i, ids in enumerate(lists) if x in ids) for x in pool}
        assert list(scores) == sorted(pool, key=lambda item: (-total[item], best[item]))
        assert scores == pytest.approx({item: float(value) for item, value in total.items()})


def test_huge_item_numbers_need_no_room():
    fused = rerank.fuse([Ranking([[2_000_000_000, 5]]), Ranking([[5, 7]])], depth="all")
    assert fused.items.tolist() == [[5, 2_000_000_000, 7]]


def test_collections_line_up_by_name():
    named = [[NAMES[i] for i in row] for row in ITEMS]
    fused = rerank.fuse([Ranking.from_lists(named), Ranking.from_lists(named[::-1])])
    assert fused.collection
    assert fused.to_lists() == named


def test_queries_stay_first_or_stay_out():
    a, b = collection(0, depth=10), collection(1, depth=10)
    assert np.array_equal(rerank.fuse([a, b.without_query()]).items[:, 0], np.arange(len(a)))
    bare = [a.without_query(), b.without_query()]
    plain = [Ranking(ranking.items, collection=False) for ranking in bare]
    assert rerank.fuse(bare).omits_query
    assert rerank.fuse(bare).to_dict() == rerank.fuse(plain).to_dict()


def test_matrices_count_for_at_most_a_thousand():
    matrix = Ranking.from_similarities(np.random.default_rng(0).random((2, 1200)))
    assert rerank.fuse([matrix, matrix]).depth == 1000
    assert rerank.fuse([matrix, Ranking([[1, 2], [3, 4]])]).depth == 2
    assert rerank.fuse([matrix, matrix], depth="all").depth == 1200


@pytest.mark.parametrize(
    ("inputs", "settings", "cause"),
    [
        ([Ranking(ITEMS), Ranking(ITEMS[:3])], {}, "input 2 has 3 lists"),
        ([Ranking(ITEMS), Ranking(ITEMS, item_names=NAMES)], {}, "`lists=`"),
        ([Ranking(ITEMS, item_names=n) for n in ("abcdef", "abcdeg")], {}, "same collection"),
        (
            [Ranking.from_lists({"2": ["a"], "1": ["b"]}), Ranking.from_lists([["c"], ["c"]])],
            {},
            "`query_lists=`",
        ),
        ([Ranking(ITEMS)] * 2, {"weights": [1]}, "give 2 weights"),
        ([Ranking(ITEMS)] * 2, {"weights": [1, -1]}, "negative"),
        ([Ranking(ITEMS)] * 2, {"depth": 0}, "depth must be"),
        ([ITEMS, ITEMS], {}, "expected a Ranking"),
    ],
)
def test_inputs_that_do_not_fit(inputs, settings, cause):
    with pytest.raises(RerankError, match=cause):
        rerank.fuse(inputs, **settings)
