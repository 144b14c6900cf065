import csv
import json
from pathlib import Path

import numpy as np
import pytest
from samples import blobs, collection, ragged
from scipy import stats

import rerank
from rerank import Classes, Qrels, Ranking

CLASSES = Classes.from_labels(blobs()[1])
BASE = collection(depth=20)
FOUND = {
    name: rerank.evaluate(ranking, CLASSES, "map")
    for name, ranking in {"a": BASE, "b": BASE.cut(19), "c": ragged(BASE)}.items()
}
A, B, C = (evaluation.per_query["map"] for evaluation in FOUND.values())


def test_t_with_holms_correction():
    tests = [stats.ttest_rel(*pair) for pair in [(B, A), (C, A), (C, B)]]
    found = rerank.compare(FOUND)
    assert [(d.a, d.b) for d in found] == [("b", "a"), ("c", "a"), ("c", "b")]
    assert (found[0].wins, found[0].ties, found[0].losses) == (0, sum(A == B), sum(A > B))
    assert (found[0].low, found[0].high) == pytest.approx(tests[0].confidence_interval())
    least, middle, most = sorted(test.pvalue for test in tests)
    assert sorted(d.p for d in found) == pytest.approx(
        [3 * least, max(3 * least, 2 * middle), most], rel=1e-6, abs=0
    )


def test_tukey():
    assert rerank.compare(FOUND, "tukey")[0].p == pytest.approx(
        stats.tukey_hsd(A, B, C).pvalue[0, 1]
    )


def test_randomisation_is_exact_on_few_queries():
    qrels = Qrels(range(6), "x" * 6, [1] * 6)
    found = {
        order: rerank.evaluate(Ranking.from_lists([list(order)] * 6), qrels, "mrr")
        for order in ("xy", "yx")
    }
    assert rerank.compare(found, "randomisation")[0].p == pytest.approx(2 / 2**6)


@pytest.mark.parametrize("test", ["t", "randomisation", "tukey"])
def test_equal_inputs_do_not_differ(test):
    assert rerank.compare({"a": FOUND["a"], "b": FOUND["a"]}, test)[0].p == pytest.approx(1)


def test_correlations():
    a, b = Ranking.from_lists([list("abcdefg")]), Ranking.from_lists([list("zcavwxy")])
    overlaps = np.array([0, 0, 2, 2, 2, 2, 2]) / np.arange(1, 8)
    rbo = (
        overlaps[-1] * 0.9**7 + 0.1 / 0.9 * (overlaps * 0.9 ** np.arange(1, 8)).sum()
    )  # Webber's eq. 23
    assert rerank.correlate(a, b, "rbo,kendall,jaccard@3") == pytest.approx(
        {"rbo": rbo, "kendall": -1, "jaccard@3": 0.5}
    )
    assert list(rerank.correlate(ragged(BASE), ragged(BASE)).values()) == pytest.approx([1, 1, 1])


def test_kendall_is_scipys():
    a, b = (Ranking(np.random.default_rng(seed).permutation(90)[None, :70]) for seed in (0, 1))
    theirs = b.items[0].tolist()
    shared = [theirs.index(item) for item in a.items[0] if item in theirs]
    expected = stats.kendalltau(range(len(shared)), shared).statistic
    assert rerank.correlate(a, b, "kendall")["kendall"] == pytest.approx(expected)


@pytest.fixture
def both(six):
    Path("distance.txt").rename("=a_b|<i>.txt")
    return "eval named.txt =a_b|<i>.txt --lists lists.txt --classes classes.txt --metrics map"


def test_the_table_marks_the_best_and_compares(both, cli):
    printed = cli(both).stdout
    assert all(part in printed for part in ("*0.9583 ±", " 0.8028 ±", "1/1/4", "Holm"))


def test_other_styles_keep_names_as_text(both, cli):
    assert list(csv.reader(cli(f"{both} --as csv").stdout.splitlines()))[2][0] == "'=a_b|<i>.txt"
    assert r"| =a\_b\|\<i\>.txt | 0.8028" in cli(f"{both} --as markdown").stdout
    latex = cli(f"{both} --as latex").stdout
    assert r"named.txt & \textbf{0.9583} $\pm$" in latex
    assert r"=a\_b\textbar{}\textless{}i" in latex


def test_json_for_queries_classes_and_tests(both, cli):
    def printed(options):
        return json.loads(cli(f"{both} --json {options}").stdout)

    assert printed("--per-query")["named.txt"]["bat2.png"] == {"map": 0.75}
    assert printed("--per-class")["named.txt"]["bat"] == {"map": 0.875}
    assert printed("--test t")["comparisons"][0]["losses"] == 4
    assert "comparisons" not in printed("")


def test_without_a_truth_inputs_are_correlated(six, cli):
    found = json.loads(
        cli(
            "eval named.txt numeric.txt --lists lists.txt --json --metrics rbo,kendall,jaccard@10"
        ).stdout
    )
    assert found["named.txt"]["numeric.txt"] == pytest.approx(
        {"rbo": 1, "kendall": 1, "jaccard@10": 1}
    )
    assert (
        "needs a truth"
        in cli("eval named.txt numeric.txt --lists lists.txt --metrics map", status=2).stderr
    )
