import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from samples import blobs
from scipy.stats import wilcoxon

import rerank
from rerank import Ranking, bench
from rerank.bench import Results, Row

PLUGIN = """
from pathlib import Path

import numpy as np

from rerank import Ranking, reranker


@reranker
def counted(ranking: Ranking) -> Ranking:
    "Change nothing."
    with Path("calls").open("a") as calls:
        calls.write(".")
    return ranking


@reranker
def by_number(ranking: Ranking) -> Ranking:
    "Put near numbers first."
    return ranking.reorder(-abs(ranking.items - np.arange(len(ranking))[:, None]))


@reranker
def broken(ranking: Ranking) -> Ranking:
    "Fail."
    return 1 / 0
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, own_registry):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RERANK_CACHE", "cache")
    Path("mine.py").write_text(PLUGIN)


def folder(name, seed=0, views="ab", depth=40):
    """A collection of numeric lists, sorted by class as real ones are."""
    path, (vectors, labels) = Path(name), blobs(seed, spread=0.5)
    path.mkdir(parents=True)
    order, names = np.argsort(labels), [f"item{i}" for i in range(80)]
    rerank.write_lists(names, path / "lists.txt")
    rerank.write_classes(rerank.Classes(names[::-1], labels[order][::-1]), path / "classes.txt")
    for number, view in enumerate(views):
        seen = np.random.default_rng(number).normal(vectors[order], 0.6)
        np.save(path / f"{view}.npy", seen)
        lists = rerank.knn(seen, distance="euclidean", depth=depth)
        rerank.write(lists, path / f"{view}.txt", "numeric")
    return path


def figures(result, metric="map"):
    return {(row["view"], row["method"]): row[metric] for row in json.loads(result.stdout)}


def test_the_figures_are_those_of_the_separate_calls(cli):
    path = folder("one")
    a, b = (rerank.read(path / f"{view}.txt", lists=path / "lists.txt") for view in "ab")
    made = {
        ("a", "input"): a,
        ("a", "gnn:k1=10"): rerank.refine(a, "gnn:k1=10"),
        ("b", "input"): b,
        ("b", "gnn:k1=10"): rerank.refine(b, "gnn:k1=10"),
        ("a+b", "rrf+gnn"): rerank.fuse([a, b], ["rrf", "gnn"]),
    }
    classes = rerank.read_classes(path / "classes.txt")
    expected = {key: rerank.evaluate(lists, classes)["map"] for key, lists in made.items()}
    expected["a+b", "input"] = max(expected["a", "input"], expected["b", "input"])
    result = cli("bench one -m gnn:k1=10 -m rrf+gnn --metrics MAP,p@5 --json")
    assert figures(result, "MAP") == pytest.approx(expected, abs=1e-4)
    keys = ["collection", "view", "method", "MAP", "p@5", "seconds"]
    assert [list(row) for row in json.loads(result.stdout)] == [keys] * 6
    assert "3/3 one a+b: rrf+gnn" in result.stderr


def test_item_numbers_give_nothing_away(cli):
    folder("one", views="a", depth=80)
    assert figures(cli("bench one --plugins mine.py -m by-number --json"))["a", "by-number"] < 0.3


def test_ties_in_a_sorted_collection_give_nothing_away():
    labels = np.arange(200) // 100
    source = bench.Source("tied", ("a", "b"), lambda depth: tied)
    tied = bench.shuffled(
        labels, {"a": Ranking.from_distances(1 - np.eye(200))}, {"b": np.ones((200, 2))}
    )
    for view in tied.views.values():
        assert 0.25 < tied.labels[view.items[:, 1:40]].mean() < 0.75
    assert len(bench.run([source], "rrf").rows) == 2


def test_views_may_be_named_lists_matrices_or_vectors(cli):
    path = folder("one", views="a", depth=80)
    lists = rerank.knn(
        rerank.read_features(path / "a.npy", path / "lists.txt"), distance="euclidean"
    )
    rerank.write(lists, path / "named.txt.gz", "named")
    rerank.write(lists, path / "matrix.txt", "distance")
    shutil.copy(path / "a.npy", path / "vectors.npy")
    (path / "README.txt").write_text("Notes.")
    found = figures(cli("bench one -m reciprocal --json"))
    inputs = [found[view, "input"] for view in ("a", "named", "matrix", "vectors")]
    assert inputs == pytest.approx([inputs[0]] * 4)


@pytest.mark.parametrize("names", [[f"item{i}" for i in range(80)], None])
def test_the_lists_file_is_optional(names, cli):
    path = folder("one", views="a")
    expected = figures(cli("bench one -m gnn --json"))
    labels = rerank.read_classes(path / "classes.txt").labels.to_pylist()[::-1]
    (path / "lists.txt").unlink()
    if names:
        rerank.write_classes(rerank.Classes(names, labels), path / "classes.txt")
    else:  # names that are numbers stand for themselves, in any order
        rerank.write_classes(rerank.Classes(range(79, -1, -1), labels[::-1]), path / "classes.txt")
    assert figures(cli("bench one -m gnn --json")) == expected


def test_methods_get_the_vectors_that_they_need(cli):
    folder("one", views="a")
    found = figures(cli("bench one -m dba --json"))
    assert found["a", "dba"] > found["a", "input"]


def test_a_failing_method_stops_nothing(cli):
    folder("one", views="a")
    line = "bench one --plugins mine.py -m broken -m gnn"
    result = cli(line, "--json")
    _, broken, gnn = json.loads(result.stdout)
    assert (broken["map"], gnn["map"] > 0.5) == (None, True)
    assert "division by zero" in broken["error"]
    assert "broken failed on one a" in result.stderr
    assert "| failed |" in cli(line, "--as", "markdown").stdout


def test_a_rerun_reuses_results_until_something_changes(cli):
    def runs(*more):
        Path("calls").write_text("")
        cli("bench one --plugins mine.py -m counted", *more)
        return bool(Path("calls").read_text())

    path = folder("one")
    assert [runs(), runs(), runs("-m", "gnn"), runs("--fresh")] == [True, False, False, True]
    assert [runs("--depth", 10), runs("--metrics", "p@3")] == [True, True]
    Path("mine.py").write_text(PLUGIN + "# edited")
    assert [runs(), runs()] == [True, False]
    shutil.copy(folder("two", seed=1) / "a.txt", path)
    assert [runs(), runs()] == [True, False]
    for saved in Path("cache/bench").iterdir():
        saved.write_text("{")
    assert runs()


def test_the_summary():
    rng = np.random.default_rng(0)
    before = rng.random((8, 2))
    scores = {"input": before, "good": before + rng.normal(0.05, 0.03, (8, 2)), "same": before}
    rows = [
        Row(f"c{c}", (f"v{v}",), method, {"map": values[c, v]}, 0.5)
        for c, v in np.ndindex(8, 2)
        for method, values in scores.items()
    ]
    [table] = Results(["map"], rows).comparisons()
    good, same, gains = table.summaries["good"], table.summaries["same"], scores["good"] - before
    assert (good.mean, good.worst) == pytest.approx((scores["good"].mean(), gains.min()))
    assert (good.wins, good.losses, good.seconds) == ((gains > 0).sum(), (gains < 0).sum(), 8)
    assert good.p_input == pytest.approx(2 * wilcoxon(gains.mean(axis=1)).pvalue)
    assert (good.p_best, same.p_input, same.ties) == (None, 1, 16)


def test_tables_mark_the_best_and_a_folder_may_hold_collections(cli):
    folder("all/one")
    folder("all/t_wo", seed=1)
    best = f"{max(figures(cli('bench all/one -m gnn --json')).values()):.4f}"
    markdown, latex, flat = (
        cli("bench all -m gnn -m rrf --as", style).stdout for style in ("markdown", "latex", "csv")
    )
    assert f"**{best}**" in markdown
    assert f"\\textbf{{{best}}}" in latex
    assert (latex.count("\\begin{tabular}"), latex.count("t\\_wo")) == (2, 3)
    for line in ("mean", "worst change", "wins/ties/losses", "p against input", "seconds"):
        assert markdown.count(f"| {line} |") == 2
    assert len(list(csv.DictReader(flat.splitlines()))) == 12


def test_without_a_folder_it_has_the_examples_and_more():
    rows = bench.run(methods="reciprocal").rows
    bundled = [row.scores["map"] for row in rows if row.collection == "examples"]
    on_disk = [row.scores["map"] for row in bench.run(ROOT / "examples", "reciprocal").rows]
    assert bundled == pytest.approx(on_disk, abs=0.002)
    assert {"digits", "iris", "wine", "breast_cancer"} < {row.collection for row in rows}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bench nowhere", "classes.txt"),
        ("bench one -m cprrr", "Did you mean 'cprr'"),
        ("bench one -m rrf:q=1", "rrf: "),
        ("bench one -m gnn+rrf", "rrf is a fuser"),
        ("bench one --metrics mop", "mop"),
        ("bench one -m rrf", "several views"),
        ("bench short", "a.txt"),
    ],
)
def test_mistakes(line, message, cli):
    folder("one", views="a")
    rerank.write(Ranking([[0, 1], [1, 0]]), folder("short", views="a") / "a.txt", "numeric")
    assert message in cli(line, status=2).stderr


def test_lines_out_of_order_are_refused(cli):
    folder("one", views="a")
    lines = Path("one/a.txt").read_text().splitlines(keepends=True)
    Path("one/a.txt").write_text("".join(reversed(lines)))
    assert "out of query order" in cli("bench one -m cprr", status=2).stderr


def test_it_fails_if_every_method_does(cli):
    folder("one")
    result = cli("bench one -m learned --as csv", status=2)
    assert "has to learn first" in result.stdout
    assert "model=" not in result.stdout
