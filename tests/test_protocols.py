"""Each community's protocol, against a plain transcription of its own scorer's definition."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from samples import ITEMS, blobs, collection, random_run
from scipy import sparse
from sklearn.metrics import ndcg_score

import rerank
from rerank import Answers, Classes, Qrels, Ranking, RerankError
from rerank.cli.truth import Scoring, deliver
from rerank.cluster.local import Local
from rerank.evaluation import metric_steps, shared_rules
from rerank.evaluation.judge import Rules
from rerank.ranking.paged import Paged
from rerank.report.study import Study
from rerank.tuning.search import Task, Trials


def outline(queries, items):
    """All that a judge may know: it has no lists."""
    return Ranking(np.empty((len(queries), 0), int), query_names=queries, item_names=items)


def measure(judge, lists, metric):
    lists = np.array(lists, np.int32)[judge.rows]
    return metric_steps(metric)[metric](judge.judged(np.arange(len(lists)), lists))


def precisions_at(hits):
    places = np.flatnonzero(hits) + 1
    return np.arange(1, len(places) + 1) / places


def shuffled_lists(rng, queries, items):
    lists = rng.random((queries, items)).argsort(axis=1)
    return Ranking(lists, collection=False)


# Kaggle


@pytest.mark.parametrize("k", [1, 3, 12])
def test_kaggles_map_at_k(k):
    rng = np.random.default_rng(k)
    answers = [rng.integers(12, size=rng.integers(1, 7)).tolist() for _ in range(50)]
    guesses = rng.integers(12, size=(50, 8)).tolist()
    lists = [[-1 if d in row[:i] else d for i, d in enumerate(row)] for row in guesses]
    expected = [
        precisions_at([d in right for d in row[:k]]).sum() / min(k, len(set(right)))
        for row, right in zip(lists, answers, strict=True)
    ]
    judge = Answers.from_dict(dict(enumerate(answers))).judge(
        outline(range(50), range(12)), Rules()
    )
    assert measure(judge, lists, f"map@{k}") == pytest.approx(expected)


@pytest.mark.parametrize("kind", [list, set, tuple, np.array, pd.Series])
def test_answers_in_any_container(kind):
    answers = Answers.from_dict({"u": kind(["aa", "b", "c"]), "v": "aa", "w": kind([])})
    ranking = Ranking.from_lists({"u": ["aa", "b", "x"], "v": ["x", "aa"], "w": ["x"]})
    found = rerank.evaluate(ranking, answers, "map@2")
    assert found.by_query() == {"u": {"map@2": 1}, "v": {"map@2": 0.5}}
    assert found.notes == ("queries without judgments, left out: 1",)


CLASSES = Classes("qabc", "xxyx")


@pytest.mark.parametrize(
    ("truth", "rules", "rank"),
    [
        (Answers("q", "a"), Rules(), 4),
        (Qrels("q", "a", [1]), Rules(exclude_self=True), 3),
        (CLASSES, Rules(exclude_self=True), 3),
        (CLASSES, Rules(cameras=Classes("qabc", "1221")), 3),
    ],
)
def test_a_gap_amid_a_list_keeps_its_place(truth, rules, rank):
    judge = truth.judge(outline("q", "qabc"), rules)
    lists = [[2, -1, 0, 1, -1, -1]]
    assert measure(judge, lists, "mrr") == [1 / rank]
    assert measure(judge, lists, "precision") == [1 / rank]
    assert measure(judge, [[]], "map") == measure(judge, [[-1]], "precision") == [0]


# BEIR


@pytest.mark.parametrize("seed", range(5))
def test_beir_drops_the_own_id_from_the_run_but_not_from_the_judgments(seed):
    rng = np.random.default_rng(seed)
    run = {q: row | {q: 1e3} for q, row in random_run(rng).items()}
    qrels = {
        q: {d: int(s) % 3 for d, s in row.items()} | {q: int(rng.integers(2))}
        for q, row in random_run(rng).items()
    }
    others = {q: {d: s for d, s in row.items() if d != q} for q, row in run.items()}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {"map", "ndcg"}).evaluate(others)
    found = rerank.evaluate(
        Ranking.from_dict(run), Qrels.from_dict(qrels), "map,ndcg", exclude_self=True
    )
    for query, values in found.by_query().items():
        assert values == pytest.approx(theirs.get(query, {"map": 0, "ndcg": 0}))


def test_the_own_id_among_numbers():
    found = rerank.evaluate(Ranking(ITEMS), Answers([1, 0], [0, 1]), "mrr", exclude_self=True)
    assert found["mrr"] == 1


def test_a_fuser_learns_with_each_hit_in_its_items_column():
    ranking, classes = Ranking(ITEMS), Classes.from_labels("aabbcc")
    task = Task.of(2, classes, "posfuse", None, None, Rules(exclude_self=True), {})
    [chances, _] = Trials([ranking, ranking], task).model(({},)).values
    assert chances[:2] == pytest.approx([0, 5 / 6])


# Market-1501


@pytest.mark.parametrize("junk", ["-1", "-1.0", "-001", "-1.000000000000000000e+00"])
def test_market_1501(junk):
    rng = np.random.default_rng(0)
    people, cameras = rng.integers(-1, 14, 60), rng.integers(3, size=60)
    asking, own_cameras = np.arange(-1, 16).repeat(2), rng.integers(3, size=34)
    ranking, expected = shuffled_lists(rng, 34, 60), {}
    for query, row in enumerate(ranking.items):
        same = people[row] == asking[query]
        hits = same[(people[row] != -1) & ~(same & (cameras[row] == own_cameras[query]))]
        if hits.any():
            expected[str(query)] = precisions_at(hits).mean()

    def spelled(ids):
        return Classes.from_labels([junk if one == -1 else str(one) for one in ids])

    found = rerank.evaluate(
        ranking,
        spelled(people),
        "map",
        query_classes=spelled(asking),
        cameras=Classes.from_labels(cameras),
        query_cameras=Classes.from_labels(own_cameras),
    )
    assert {q: row["map"] for q, row in found.by_query().items()} == pytest.approx(expected)
    assert found.notes[0].endswith(f"left out: {34 - len(expected)}")


def test_without_cameras_minus_one_is_a_class():
    assert rerank.evaluate(Ranking(ITEMS), Classes.from_labels([-1] * 6), "map")["map"] == 1


def test_an_item_has_one_camera():
    with pytest.raises(RerankError, match="'0' has two values"):
        rerank.evaluate(
            Ranking(ITEMS), Classes.from_labels("aabbcc"), cameras=Classes("0123450", "1212122")
        )


# Grades


def test_fractional_grades_as_in_scikit_learn(files):
    rng = np.random.default_rng(0)
    grades, scores = rng.random((5, 9)) * (rng.random((5, 9)) < 0.7), rng.random((5, 9))
    rerank.write_qrels(Qrels(*np.indices((5, 9)).reshape(2, -1), grades), "qrels")
    ranking, qrels = Ranking.from_similarities(scores), rerank.read_qrels("qrels")
    assert dict(rerank.evaluate(ranking, qrels, "ndcg@4,ndcg-burges,hits")) == pytest.approx(
        {
            "ndcg@4": ndcg_score(grades, scores, k=4),
            "ndcg-burges": ndcg_score(2**grades - 1, scores),
            "hits": (grades > 0).sum() / 5,
        }
    )
    found = rerank.evaluate(ranking, qrels, "hits", relevance_level=0.5)
    assert found["hits"] == pytest.approx((grades >= 0.5).sum() / 5)


@pytest.mark.parametrize("grade", [2000, 2**31 - 1, 2**40])
def test_large_grades(grade):
    ranking, qrels = Ranking.from_lists({"q": list("ba")}), Qrels("qq", "ab", [grade, grade - 1])
    expected = (1 + 2 / np.log2(3)) / (2 + 1 / np.log2(3))
    assert rerank.evaluate(ranking, qrels, "ndcg-burges")["ndcg-burges"] == pytest.approx(expected)
    for metric, cause in ("dcg-burges", "too large"), ("err", "max_grade"):
        with pytest.raises(RerankError, match=cause):
            rerank.evaluate(ranking, qrels, metric)


@pytest.mark.parametrize(("metric", "top"), [("err@3", 4), ("err@3:max_grade=3", 3)])
def test_err(metric, top):
    ranking, qrels = Ranking.from_lists({"q": list("axbc")}), Qrels("qqq", "abc", [1, 3, 2])
    first, third = 1 / 2**top, 7 / 2**top
    expected = first + (1 - first) * third / 3
    assert rerank.evaluate(ranking, qrels, metric)[metric] == pytest.approx(expected)


# Several labels


@pytest.mark.parametrize("cameras", [False, True])
@pytest.mark.parametrize(("count", "share"), [(5, 0.3), (100, 0.02), (1500, 0.003)])
def test_map_at_k_of_the_hashing_papers(count, share, cameras):
    rng = np.random.default_rng(count)
    gallery, queries = rng.random((300, count)) < share, rng.random((40, count)) < share
    gallery[::3, 0] = queries[::4, 0] = True
    seen, seeing = rng.integers(3, size=300), rng.integers(3, size=40)
    ranking, expected = shuffled_lists(rng, 40, 300), {}
    for query, row in enumerate(ranking.items):
        hits = (gallery[row] & queries[query]).any(axis=1)
        hits = hits[~(hits & cameras & (seen[row] == seeing[query]))]
        if hits.any():
            top = precisions_at(hits[:20])
            expected[str(query)] = [
                precisions_at(hits).mean(),
                top.sum() / min(20, hits.sum()),
                top.sum() / max(1, len(top)),
                len(top) / hits.sum(),
            ]
    rules = {"query_classes": queries} | (
        {"cameras": seen, "query_cameras": seeing} if cameras else {}
    )
    found = rerank.evaluate(
        ranking,
        Classes.from_labels(gallery),
        "map,map@20,map@20:divisor=found,recall@20",
        **{key: Classes.from_labels(labels) for key, labels in rules.items()},
    )
    assert found.queries.to_pylist() == list(expected)
    values = np.array(list(expected.values()))
    assert np.transpose(list(found.per_query.values())) == pytest.approx(values)
    assert list(found.values()) == pytest.approx(values.mean(axis=0))
    carrying = queries[list(map(int, expected)), 0]
    assert found.by_class()["0"]["map"] == pytest.approx(values[carrying, 0].mean())


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values)


def records(classes):
    return sorted(zip(classes.names.to_pylist(), classes.labels.to_pylist(), strict=True))


ONE = np.array([2, 0, 2, 1])
HOT = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    "labels",
    [
        *(ONE, ONE[:, None], ONE[None], ONE[:, None, None], ONE.astype(float), ONE.astype(">i2")),
        *(ONE[:, None].tolist(), [ONE.tolist()], [2.0, "0", 2, 1], iter(ONE), np.eye(3)[ONE]),
        *(Tensor(ONE), list(map(Tensor, ONE)), pd.Series(ONE), pd.DataFrame(ONE)),
        *(pd.Series(ONE, dtype="category"), pd.get_dummies(ONE)),
    ],
)
def test_one_label_each_in_any_shape(labels):
    assert records(Classes.from_labels(labels)) == list(zip("0123", "2021", strict=True))


@pytest.mark.parametrize(
    "labels",
    [
        *(HOT, HOT > 0, HOT.astype("f4"), HOT.tolist(), list(HOT), Tensor(HOT), HOT[:, None]),
        *(sparse.csr_array(HOT), pd.DataFrame(HOT), pd.Series(list(HOT))),
        *([{0, 1}, {0}, set(), {2}], [[0, 1], 0, (), np.array([2])]),
    ],
)
def test_several_labels_in_any_shape(labels):
    expected = [("0", "0"), ("0", "1"), ("1", "0"), ("2", ""), ("3", "2")]
    assert records(Classes.from_labels(labels)) == expected
    assert records(Classes("0123", labels)) == expected


@pytest.mark.parametrize(
    "labels",
    [
        *(HOT * 0.9, (HOT * 0.9).tolist(), 2 * HOT - 1, (2 * HOT - 1).tolist(), np.ones((2, 2, 2))),
        *({"a": 1}, {1, 2}, 3, [[[1], [2]], [[3]]], np.ma.masked_equal(ONE, 0)),
    ],
)
def test_labels_that_could_mean_something_else(labels):
    with pytest.raises(RerankError, match=r"Give one label|masked"):
        Classes.from_labels(labels)


def test_a_name_on_two_lines_has_two_labels(files):
    files(classes="a:x\nb:x\nb:y\nc:y\nc:y\n")
    ranking = Ranking([[0, 2, 1], [1, 0, 2], [2, 1, 0]], item_names="abc")
    by_dict = Classes.from_dict({"a": "x", "b": {"x", "y"}, "c": ["y"]})
    for classes in rerank.read_classes("classes.txt"), by_dict:
        found = rerank.evaluate(ranking, classes, "map", exclude_self=True)
        assert found.per_query["map"].tolist() == [0.5, 1, 1]
        assert found.by_class() == {"x": {"map": 0.75}, "y": {"map": 1}}
        assert found.classes.to_pylist() == ["x", "x+y", "y"]


def test_reports_and_tuning_take_every_kind_of_truth(files):
    ranking, labels = collection(depth=30), blobs()[1]
    several = Classes.from_labels([{label, f"odd{i % 7}"} for i, label in enumerate(labels)])
    asking, right = np.arange(len(ranking)).repeat(2), ranking.items[:, 1:3].ravel()
    graded = Qrels(asking, right, [0.5, 0.25] * len(ranking))
    for truth in several, Answers(asking, right), graded:
        rerank.write_report(ranking, "page.html", truth, exclude_self=True)
        tuned = rerank.tune([ranking, ranking], truth, "rrf:k=60,weights=1,1", metric="p@2")
        assert tuned.cross_validated == pytest.approx(rerank.evaluate(ranking, truth, "p@2")["p@2"])
    shown = Study({"a": ranking}, graded, None, Rules(exclude_self=True), 3).lists(np.arange(1))
    assert shown.items[0, 0].tolist() == ranking.items[0, 1:4].tolist()
    assert shown.marks[0, 0].tolist() == [0.5, 0.25, -1]


# Queries and ids that do not meet


@pytest.mark.parametrize(
    ("ranking", "classes", "rules"),
    [
        (Ranking.from_lists({"p": ["a", "b"], "q": ["b", "a"]}), Classes("pqab", "xzxy"), {}),
        (Ranking([[0, 1], [1, 0], [2, 0]]), Classes.from_labels("xxz"), {"exclude_self": True}),
        (Ranking([[1], [0], [0]], collection=True), Classes.from_labels("xxz"), {}),
        (Ranking([[0, 1], [1, 0], [2, 0]]), Classes.from_labels([[7], [7], []]), {}),
    ],
)
def test_a_query_without_a_possible_match_is_left_out(ranking, classes, rules):
    found = rerank.evaluate(ranking, classes, "map", **rules)
    assert found["map"] == 1
    assert found.notes == ("queries without a match in the gallery, left out: 1",)


def test_judgments_that_share_no_document():
    qrels = Qrels("q", ["doc_a"], [1])
    [note] = rerank.evaluate(Ranking.from_lists({"q": ["a"]}), qrels).notes
    assert "'a'" in note
    assert "'doc_a'" in note
    with pytest.raises(RerankError, match=r"'a'.*'doc_a'"):
        rerank.evaluate(Ranking([[0]], query_names="q", item_names="ab"), qrels)


def test_rows_are_queries_only_if_the_judgments_count_from_0():
    ranking = Ranking.from_lists([list("ab"), list("cd"), list("ef")])
    assert rerank.evaluate(ranking, Qrels([2, 0], "ea", [1, 1]))["mrr"] == 1
    for queries in [1, 2], [1, 3], [0, 3]:
        with pytest.raises(RerankError, match="`query_lists=`"):
            rerank.evaluate(ranking, Qrels(queries, "ac", [1, 1]))


@pytest.mark.parametrize("gap", [None, float("nan")])
@pytest.mark.parametrize(
    "make",
    [
        lambda gap: Qrels("qq", "ab", [1, gap]),
        lambda gap: Qrels(["q", gap], "ab", [1, 1]),
        lambda gap: Qrels.from_dict({"q": {gap: 1}}),
        lambda gap: Answers.from_dict({"q": gap}),
        lambda gap: Answers.from_dict({"q": ["a", gap]}),
        lambda gap: Classes.from_labels([1, gap]),
        lambda gap: Classes.from_labels(pd.Series([1, gap])),
        lambda gap: Classes.from_labels([[1, gap], [2]]),
        lambda gap: Classes.from_dict({gap: 1}),
    ],
)
def test_missing_values_are_refused(make, gap):
    with pytest.raises(RerankError, match="missing"):
        make(gap)


def test_a_number_and_its_text_are_one_id():
    assert not Answers([1, "1"], [42, "42"]).several
    with pytest.raises(RerankError, match="two grades"):
        Qrels.from_dict({"q": {42: 1, "42": 2}})


# One table, one convention


def test_one_table_has_one_convention(files, cli):
    whole, classes = collection(depth=30), Classes.from_labels(blobs()[1])
    without = whole.without_query()
    expected = rerank.evaluate(whole, classes, "p@4", exclude_self=True)["p@4"]
    assert shared_rules([False, False], classes, Rules()) == (Rules(), None)
    study = Study({"a": whole, "b": without}, classes, "p@4", Rules(), 5)
    assert [row["p@4"] for row in study.evaluations] == [expected] * 2
    tuned = rerank.tune([whole, without], classes, "rrf", metric="p@4")
    assert tuned.inputs == pytest.approx([expected] * 2)

    rerank.write(whole, "a.npz")
    rerank.write(without, "b.npz")
    rerank.write_classes(classes, "classes")
    done = cli("eval a.npz b.npz --classes classes --metrics p@4 --json")
    assert [row["p@4"] for row in json.loads(done.stdout).values()] == [expected] * 2
    assert "--exclude-self" in done.stderr
    table = cli("fuse a.npz b.npz -m rrf --classes classes --metrics p@4 -o c.npz").stderr
    assert table.count(f"{expected:.4f}") == 3

    with pytest.raises(RerankError, match="different conventions"):
        rerank.compare(
            {"a": rerank.evaluate(whole, classes), "b": rerank.evaluate(without, classes)}
        )


def test_a_result_that_omits_its_query_sets_the_rules_of_the_before_row(capsys):
    whole, classes = Ranking(ITEMS), Classes.from_labels("aabbcc")
    scoring = Scoring(asked=["p@1"])
    scoring.use(classes)
    output = SimpleNamespace(write=id)
    deliver([Paged.of(whole)], whole.without_query(), "result", output, scoring, Local())
    assert capsys.readouterr().err.count("0.8333") == 2
