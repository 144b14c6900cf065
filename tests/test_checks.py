"""Every built-in method passes the checks, and for each check a faulty plugin fails it."""

import time
from pathlib import Path

import numpy as np
import pytest

import rerank
from rerank import Features, Ranking, fuser, metric, ranker, reranker
from rerank.kernels.blocks import thread_count
from rerank.testing import assert_sound, check_plugin
from rerank.testing.checks import CHECKS
from rerank.toolbox import pooled
from rerank.toolbox.graphs import neighbour_graph, sample

pytestmark = pytest.mark.usefixtures("own_registry")

QUICKER = {
    "rdp": "rdp:t=3",
    "cas": "cas:k1=3,k2=6,k3=6,k4=3,k5=6",
}


@pytest.mark.parametrize(
    "method", [m for m in rerank.methods() if m.built_in], ids=lambda m: f"{m.kind}-{m.name}"
)
def test_built_in_methods(method):
    """`python -m benchmarks.plugins` runs every check, with the default settings."""
    slow = ["memory", "threads"] if "candidates" in method.parameters else []
    if (
        method.kind == "fuser" and "collection" in method.needs
    ):  # its re-ranker has the same kernels
        slow = ["threads"]
    if method.name == "joint":  # every run trains it, and test_rankers.py covers these
        slow = ["renumbering", "odd inputs", "per query"]
    assert_sound(QUICKER.get(method.name, method.name), kind=method.kind, skip=["time", *slow])


def repeats(ranking):
    return ranking.with_items(np.sort(ranking.items // 2))


def drops(ranking):
    return ranking.cut(5)


def overflows(ranking):
    return ranking.reorder(np.where(ranking.items % 2, np.inf, 0), as_scores=True)


def sorts_in_place(ranking):
    ranking.items.sort()


def unlocks(ranking):
    ranking.scores.flags.writeable = True
    ranking.scores[:] *= 2
    return ranking


def centres(ranking, *, features: Features):
    features.vectors -= features.vectors.mean()
    return ranking


def clears_hits(judged):
    judged.hits[:, 0] = False
    return judged.hits.sum(axis=1)


def scales_gallery(data):
    data.gallery.features["looks"][:] *= 2
    return rerank.rank(data, "tags", depth="all")


def unseeded(ranking):
    return ranking.reorder(np.random.default_rng().random(ranking.items.shape))


def splits_by_threads(ranking):
    return ranking.reorder(np.arange(ranking.depth) % thread_count())


def ties_by_number(ranking):
    return ranking.reorder(-(np.arange(ranking.depth) // 10 * 10**6 + ranking.items))


def takes_zero_for_padding(rankings):
    union = pooled(rankings)
    return union.reorder(union.items > 0)


def reads_through_padding(ranking):
    lengths = ranking.lengths[ranking.items].mean(axis=1, keepdims=True)
    return ranking.reorder(np.arange(ranking.depth) > lengths - 20)


def scores_by_row(data):
    def score(model, texts):
        return np.tile(np.arange(len(data.gallery)), (len(texts), 1))

    items = np.argsort(score(None, list(data.queries)))
    return Ranking(items, query_names=data.queries, item_names=data.gallery.names, collection=False)


def keeps_padding_in_place(ranking):
    return ranking.with_items(ranking.items[:, ::-1])


def needs_two_columns(ranking):
    return ranking.reorder(ranking.items == ranking.items[:, [1]])


def squeezes(ranking):
    return ranking.with_items(np.squeeze(ranking.items) if len(ranking) == 1 else ranking.items)


def assumes_scores(ranking):
    return ranking.reorder(ranking.scores + 1)


def assumes_a_collection(ranking):
    return ranking.reorder(ranking.lengths[ranking.items] >= 0)


def divides_by_length(judged):
    with np.errstate(invalid="ignore"):
        return judged.hits.sum(axis=1) / judged.lengths


def favours_the_popular(ranking):
    return ranking.reorder(np.bincount(ranking.items.ravel() + 1)[ranking.items + 1])


def relative_to_the_best(judged):
    return judged.hits.sum(axis=1) / judged.hits.sum(axis=1).max(initial=1)


def one_byte_for_each_pair(ranking):
    listed = np.zeros((len(ranking), ranking.n_items), bool)
    np.put_along_axis(listed, ranking.items, True, axis=1)
    return ranking.reorder(np.take_along_axis(listed.T, ranking.items, axis=1))


def whole_product(ranking):
    graph = neighbour_graph(ranking)
    return ranking.reorder(sample(graph @ graph.T, ranking.items))


FAULTY = [
    (reranker, repeats, "output", "in the list twice"),
    (reranker, drops, "output", "followed_by"),
    (reranker, overflows, "output", "infinite"),
    (reranker, sorts_in_place, "output", "Work on a .copy()"),
    (reranker, unlocks, "input", "changed ranking.scores"),
    (reranker, centres, "input", "changed features.vectors"),
    (metric, clears_hits, "input", "changed judged.hits"),
    (ranker, scales_gallery, "input", "changed data.gallery"),
    (reranker, unseeded, "repeatable", "default_rng(0)"),
    (reranker, splits_by_threads, "threads", "its own rows"),
    (reranker, ties_by_number, "renumbering", "as_scores=True"),
    (fuser, takes_zero_for_padding, "renumbering", "Let no item's number count"),
    (reranker, reads_through_padding, "renumbering", "Padding is -1"),
    (ranker, scores_by_row, "renumbering", "Let no item's number count"),
    (reranker, keeps_padding_in_place, "odd inputs", "ranking.items >= 0"),
    (reranker, needs_two_columns, "odd inputs", "shorter than k"),
    (reranker, squeezes, "odd inputs", "a single query"),
    (reranker, assumes_scores, "odd inputs", 'needs="scores"'),
    (reranker, assumes_a_collection, "odd inputs", 'needs="collection"'),
    (metric, divides_by_length, "odd inputs", "toolbox.ratio"),
    (reranker(per_query=True), favours_the_popular, "per query", "take per_query=True out"),
    (metric, relative_to_the_best, "per query", "its own row"),
    (reranker(needs="collection"), one_byte_for_each_pair, "memory", "items × items"),
    (reranker(needs="collection"), whole_product, "memory", "sampled_product"),
]


def finding(function, check):
    [report] = check_plugin(function.__name__, skip=CHECKS.keys() - {check})
    return report.findings[check]


@pytest.mark.parametrize(
    ("register", "function", "check", "cure"), FAULTY, ids=[row[1].__name__ for row in FAULTY]
)
def test_a_faulty_plugin_is_told_what_to_change(register, function, check, cure):
    register(function)
    found = finding(function, check)
    assert found.passed is False
    assert cure in found.text


@pytest.mark.parametrize(
    ("power", "declared", "passes"), [(1, False, True), (2, False, False), (2, True, True)]
)
def test_time(monkeypatch, power, declared, passes):
    """The plugin moves the clock itself, so that the machine's speed plays no part."""
    spent = []
    monkeypatch.setattr(time, "process_time", lambda: sum(spent))

    @reranker(quadratic=declared)
    def busy(ranking):
        spent.append((len(ranking) / 5000) ** power)
        return ranking

    found = finding(busy, "time")
    assert found.passed is passes
    assert ("grows as N^2.0" in found.text and "quadratic=True" in found.text) is not passes


def test_ties_that_the_scores_show_may_fall_either_way():
    @reranker
    def banded(ranking):
        bands = -np.broadcast_to(np.arange(ranking.depth) // 10, ranking.items.shape)
        items = ties_by_number(ranking).items
        return ranking.with_items(items, bands)

    assert finding(banded, "renumbering").passed


def test_the_effect_is_that_on_the_written_sample(files, cli):
    cli("plugin sample data")
    ranking, classes = rerank.read("data/a.txt"), rerank.read_classes("data/classes.txt")
    before, after = (
        rerank.evaluate(lists, classes)["map"]
        for lists in (ranking, rerank.refine(ranking, "cprr"))
    )
    [report] = check_plugin("cprr", kind="reranker", skip=CHECKS.keys() - {"effect"})
    assert report.findings["effect"].text.startswith(f"MAP {before:.4f} → {after:.4f}")
    assert after > before + 0.03


def test_a_failure_reaches_the_shell_and_pytest(files, cli):
    Path("mine.py").write_text("import rerank\n@rerank.reranker\ndef f(r):\n    return r.itmes\n")
    printed = cli("plugin check mine.py", status=1).stdout
    assert "FAILED output" in printed
    assert "mine.py, line 4\n" in printed
    assert "not run until 'output' passes" in printed
    with pytest.raises(AssertionError, match=r"return r\.itmes"):
        assert_sound("mine.py")
