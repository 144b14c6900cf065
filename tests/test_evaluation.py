from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from samples import ITEMS, blobs, collection, lines, ragged, random_run

import rerank
from rerank import Answers, Classes, Qrels, Ranking, RerankError


@pytest.mark.parametrize("source", ["named.txt", "numeric.txt"])
def test_the_six_items(six, source):
    ranking, classes = rerank.read(source, lists="lists.txt"), rerank.read_classes("classes.txt")
    found = rerank.evaluate(ranking, classes, ["map", "p@2"])
    assert dict(found) == pytest.approx({"map": 23 / 24, "p@2": 11 / 12})


def test_the_truth_selects_what_map_at_k_divides_by():
    ranking = Ranking((np.arange(80)[:, None] + np.arange(20)) % 80)
    qrels = Qrels.from_dict({query: dict.fromkeys(range(80), 1) for query in range(80)})
    by_class = rerank.evaluate(ranking, Classes.from_labels([0] * 80), "map@20,map")
    assert dict(by_class) == {"map@20": 1.0, "map": 0.25}
    assert dict(rerank.evaluate(ranking, qrels, "map@20,map")) == {"map@20": 0.25, "map": 0.25}


TREC_NAMES = {
    "map": "map",
    "map@5": "map_cut_5",
    "p@5": "P_5",
    "p@20": "P_20",
    "recall@5": "recall_5",
    "ndcg": "ndcg",
    "ndcg@5": "ndcg_cut_5",
    "mrr": "recip_rank",
}


def assert_as_trec_eval(found, qrels, run):
    expected = pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES.values())).evaluate(run)
    for ours, values in found.per_query.items():
        theirs = [expected.get(q, {}).get(TREC_NAMES[ours], 0) for q in found.queries.to_pylist()]
        assert values == pytest.approx(theirs), ours


@pytest.mark.parametrize("seed", range(10))
def test_qrels_as_in_trec_eval(seed):
    rng = np.random.default_rng(seed)
    run = random_run(rng)
    qrels = {q: {d: int(s) % 4 for d, s in row.items()} for q, row in random_run(rng).items()}
    found = rerank.evaluate(Ranking.from_dict(run), Qrels.from_dict(qrels), list(TREC_NAMES))
    assert found.queries.to_pylist() == list(qrels)
    assert_as_trec_eval(found, qrels, run)


@pytest.mark.parametrize("exclude_self", [False, True])
def test_classes_as_the_same_qrels(exclude_self):
    ranking, labels = ragged(collection(depth=30)), blobs()[1]
    metrics = [name for name in TREC_NAMES if name != "map@5"]
    found = rerank.evaluate(
        ranking, Classes.from_labels(labels), metrics, exclude_self=exclude_self
    )
    mates = (labels[:, None] == labels) & ~(exclude_self & np.eye(len(labels), dtype=bool))
    qrels = {str(q): {str(d): 1 for d in np.flatnonzero(row)} for q, row in enumerate(mates)}
    run = (ranking.without_query() if exclude_self else ranking).to_dict()
    assert_as_trec_eval(found, qrels, run)


def test_lists_without_their_query_are_scored_as_with_exclude_self():
    classes = Classes.from_labels("aabbcc")
    expected = rerank.evaluate(Ranking(ITEMS), classes, exclude_self=True)
    assert expected["map"] == pytest.approx((5 + 1 / 3) / 6)
    assert rerank.evaluate(Ranking(np.array(ITEMS)[:, 1:]), classes) == expected


def test_recall_is_averaged_per_class_first():
    found = rerank.evaluate(Ranking([[0], [1], [2], [3]]), Classes.from_labels("aaab"), "recall@1")
    assert found["recall@1"] == pytest.approx((1 / 3 + 1) / 2)


def test_answers():
    ranking = Ranking(np.tile(np.arange(30), (4, 1)), query_names="abcd")
    found = rerank.evaluate(ranking, Answers.from_dict({"d": 20, "c": 19, "b": 2, "a": 0}))
    assert found.per_query["map@20"] == pytest.approx([0, 1 / 20, 1 / 3, 1])
    assert found.per_query["linear-map@20"] == pytest.approx([0, 1 / 20, 18 / 20, 1])


def test_answers_line_up_with_plain_lists_only_in_counting_order():
    ranking = Ranking.from_lists([["x", "y"], ["x", "y"]])
    assert rerank.evaluate(ranking, Answers(["9.txt", "10.txt"], "xy"))["map@20"] == 0.75
    with pytest.raises(RerankError, match="`query_lists=`"):
        rerank.evaluate(ranking, Answers(["10.txt", "9.txt"], "xy"))


def test_unjudged_queries_are_counted():
    found = rerank.evaluate(Ranking.from_lists({"a": ["x"], "b": ["x"]}), Qrels("ac", "xx", [1, 1]))
    assert found["map"] == 0.5
    assert [note[-1] for note in found.notes] == ["1", "1"]


def test_queries_against_a_gallery_with_one_classes_file():
    classes = Classes.from_dict({"q": 1, "a": 1, "b": 2, "never found": 1})
    assert rerank.evaluate(Ranking.from_lists({"q": ["b", "a"]}), classes, "map")["map"] == 0.25


@pytest.mark.parametrize(
    ("names", "labels"),
    [(["C:/a", "C:/b", "C:/c"], "xxy"), (["a b", "c", "d"], ["k:1", "k:1", "j:1"])],
)
def test_colons_in_names_and_classes(files, names, labels):
    files(classes=lines([f"{n}:{c}"] for n, c in zip(names, labels, strict=True)))
    ranking = Ranking([[0, 1], [1, 2], [2, 0]], item_names=names)
    found = rerank.evaluate(ranking, rerank.read_classes("classes.txt"), "p@2")
    assert found.per_query["p@2"].tolist() == [1, 0.5, 0.5]


@pytest.mark.parametrize(
    ("truth", "metrics", "cause"),
    [
        (Classes("abcdef", "xxyyzz"), "map", "`lists=`"),
        (Classes.from_labels("xxyyz"), "map", "item 5 has no class"),
        (Qrels("0", "7", [1]), "map", "no item is judged"),
        (Qrels("q", "d", [1]), "map", "no query is judged"),
        (Qrels("0", "d", [1]), "map", "`lists=`"),
        (Classes.from_labels("xxyyzz"), "p", "p needs k"),
        (Classes.from_labels("xxyyzz"), "p@0", "at least 1"),
        (Classes.from_labels("xxyyzz"), "ncdg@5", "Did you mean 'ndcg'"),
    ],
)
def test_truths_and_metrics_that_do_not_fit(truth, metrics, cause):
    with pytest.raises(RerankError, match=cause):
        rerank.evaluate(Ranking(ITEMS), truth, metrics)


@pytest.mark.parametrize(
    ("reader", "content", "cause"),
    [
        (rerank.read_classes, "a:1\nb\n", "line 2: expected name:class"),
        (rerank.read_lists, "a\nb\na\n", "line 3: the name 'a' occurs twice"),
        (rerank.read_qrels, "q 0 a 1\nq 0 b\n", "line 2: expected 4 fields"),
        (rerank.read_qrels, "q 0 a 1\nq 0 a 0\n", "line 2: 'a' has two grades"),
        (rerank.read_qrels, "q 0 a 1e30\n", "line 1: the grade 1e.30 is too large"),
        (rerank.read_qrels, "qid,docno,rank,score\nq,a,1,2\n", "it is a run"),
    ],
)
def test_faulty_truth_files(files, reader, content, cause):
    files(a=content)
    with pytest.raises(RerankError, match=cause):
        reader("a.txt")


def test_metrics_that_trec_eval_lacks():
    ranking, qrels = Ranking.from_lists({"q": list("xaybzc")}), Qrels("qqq", "abc", [1, 3, 1])
    burges = 1 / np.log2(3) + 7 / np.log2(5)
    expected = {
        "ns": 2,
        "bulls-eye": 1,
        "f1@4": 4 / 7,
        "hit_rate@1": 0,
        "dcg@4": 1 / np.log2(3) + 3 / np.log2(5),
        "dcg-burges@4": burges,
        "ndcg-burges@4": burges / (7 + 1 / np.log2(3) + 1 / 2),
    }
    assert dict(rerank.evaluate(ranking, qrels, list(expected))) == pytest.approx(expected)


def test_judgments_in_other_formats(files):
    files(json='{"q": {"a": 2, "7": 0}}', beir="query-id\tcorpus-id\tscore\nq\ta\t2\nq\t7\t0\n")
    pd.DataFrame({"q_id": ["q", "q"], "doc_id": ["a", "7"], "score": [2, 0]}).to_parquet(
        "parquet.txt"
    )
    files(csv="query,doc,grade\nq,a,2\nq,7,0\n")
    for name in ("json", "beir", "csv", "parquet"):
        rerank.write_qrels(rerank.read_qrels(f"{name}.txt"), "out")
        assert Path("out").read_text() == "q 0 a 2\nq 0 7 0\n"
