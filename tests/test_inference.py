"""An inference never improves a score, and nothing that a source says is overruled in silence."""

import json
from pathlib import Path

import numpy as np
import pytest
from samples import blobs, collection, lines

import rerank
from rerank import Answers, Ranking, RerankError

N = 120
METHODS = [m for m in rerank.methods("fuser", "reranker") if m.built_in]


def paired(seed, strength):
    """Captions against images. Caption i describes image i, and a model finds that mostly."""
    rng = np.random.default_rng(seed)
    topics = blobs(classes=12, size=10)[0]
    scores = topics @ topics.T / 16 + rng.normal(size=(N, N)) + strength * np.eye(N)
    return Ranking.from_similarities(scores, depth=40)


def recall(ranking):
    return (ranking.items[:, 0] == np.arange(len(ranking))).mean()


def run(method, inputs, **settings):
    if method.fit is not None:
        settings["model"] = rerank.fit(inputs, Answers(range(N), range(N)), method.name)
    if "features" in method.parameters:
        settings["features"] = blobs(classes=12, size=10)[0]
    if method.kind == "fuser":
        return rerank.fuse(inputs, method.name, **settings)
    return rerank.refine(inputs[0], method.name, **settings)


SCENES = {
    "two good models": [paired(2, 4.6), paired(3, 4.6)],
    "a good model and noise": [paired(3, 4.9), paired(4, 0)],
    "a perfect model and a good one": [paired(5, 30), paired(6, 4.9)],
    "a constant": [Ranking.from_similarities(np.ones((N, N)), depth=40)] * 2,
    "one popular list": [Ranking(np.tile(np.arange(N), (N, 1)))] * 2,
}


def test_the_good_models_pass_for_collections():
    """Or the next test would show nothing."""
    assert all(r.inferred and 0.95 <= recall(r) < 1 for r in SCENES["two good models"])


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.kind} {method.name}")
def test_no_method_gains_from_a_query_and_its_answer_sharing_a_number(method, scene):
    inputs = SCENES[scene][: 2 if method.kind == "fuser" else 1]
    told = [ranking.replace(collection=False, inferred=False) for ranking in inputs]
    try:
        bound = recall(run(method, told))
    except RerankError:  # it needs a collection, and can know no more than its worst input
        bound = min(map(recall, inputs))
    try:
        assert recall(run(method, inputs)) <= bound
    except RerankError as error:
        assert "needs" in str(error)  # noqa: PT017


@pytest.mark.parametrize("path", ["a.npz", "a.parts"])
def test_our_own_files_do_not_turn_an_inference_into_a_statement(files, path):
    model = SCENES["two good models"][0]
    rerank.write(model, path)
    assert recall(rerank.refine(rerank.read(path), "cprr")) == recall(model)
    assert recall(rerank.refine(rerank.read(path, layout="collection"), "cprr")) == 1


def test_approximate_search_needs_no_option():
    exact, classes = collection(depth=30), rerank.Classes.from_labels(blobs()[1])
    items = exact.items[:, :-1].copy()
    items[:3] = exact.items[:3, 1:]
    found = rerank.refine(Ranking(items), "cprr")
    assert found.collection
    assert "3 lists did not start" in found.notes[-1]
    stated = rerank.refine(Ranking(items, collection=True), "cprr")
    assert found.without_query().cut(28).to_lists() == stated.without_query().cut(28).to_lists()
    assert rerank.evaluate(found, classes)["map"] > rerank.evaluate(Ranking(items), classes)["map"]


def test_inputs_that_only_seem_to_be_collections_leave_their_query_out_together():
    a, b = (Ranking(collection(seed, depth=10).items) for seed in (0, 1))
    mixed = rerank.fuse([a, b.without_query()], depth=9)
    assert mixed.to_lists() == rerank.fuse([a.without_query(), b.without_query()]).to_lists()


def test_short_lists_that_miss_their_number_by_chance_are_no_collection():
    assert not Ranking((np.arange(50)[:, None] + [7, 19]) % 50).collection


def test_first_entries_are_not_taken_for_queries_to_make_every_answer_right():
    lists = Ranking.from_lists([["b", "a"], ["c", "a"], ["a", "b"]])
    with pytest.raises(RerankError, match="would make every answer right"):
        rerank.evaluate(lists, Answers("abc", "abc"))


def test_every_command_says_which_way_a_matrix_was_taken(six, cli):
    for line in ("convert", "eval", "inspect", "refine -m cprr:k=2", "fuse numeric.txt"):
        said = cli(f"{line} distance.txt").stderr
        assert said.count("distance.txt: taken for a distance matrix") == 1, line
    assert "taken for" not in cli("convert distance.txt --from distance").stderr


def test_inspect(files, cli):
    files(a="qid,docid,docno,score\nq1,4,a,0.5\nq1,5,b,2\nq2,5,b,1\n")
    assert cli("inspect a.txt").stdout.splitlines() == [
        "a.txt: table, 2 lists of 1 to 2, over 2 items",
        "  format      inferred  by its header, or columns of different kinds.",
        "  columns     stated    qid: query, docid: -, docno: item, score: score.",
        "  order       stated    highest score first.",
        "  items       stated    names.",
        "  queries     stated    each list has its query's id.",
        "  collection  inferred  no: the queries are not the items.",
        "",
        "  q1: b (2)  a (0.5)",
        "  q2: b (1)",
    ]


def test_ranks_that_run_against_the_scores(files):
    files(a=lines(["q", "Q0", item, rank, rank / 10, "l2"] for rank, item in enumerate("abc")))
    with pytest.raises(RerankError, match="against its ranks"):
        rerank.read("a.txt")
    by_rank = rerank.read("a.txt", order="rank")
    assert (by_rank.to_lists(), by_rank.score_kind) == ([list("abc")], "distance")
    assert rerank.read("a.txt", order="score").to_lists() == [list("cba")]
    files(a="q Q0 a 1 3 t\nq Q0 b 2 1 t\nq Q0 c 3 2 t\n")
    assert rerank.read("a.txt").to_lists() == [list("acb")]
    assert "disagree in places" in rerank.read("a.txt").notes[0]
    assert rerank.read("a.txt", order="rank").to_lists() == [list("abc")]


def test_row_labels_name_the_queries_and_are_written(files, cli):
    files(a="q2 5 6 7\nq1 1 2 3\n", b="q1 1 3 2\nq2 5 7 6\n")
    cli("fuse a.txt b.txt -o c.txt")
    assert rerank.read("c.txt").to_dict().keys() == {"q1", "q2"}
    assert rerank.read("c.txt").to_lists() == [["5", "6", "7"], ["1", "2", "3"]]


def test_a_labelled_collection_meets_others_by_label_or_by_number(files):
    files(a="x 0 1\ny 1 2\nz 2 0\n", b="0 1\n1 2\n2 0\n")
    a = rerank.read("a.txt")
    assert rerank.fuse([a, rerank.read("b.txt")]).items.tolist() == a.items.tolist()
    truths = [rerank.Classes("xyz", "aab"), rerank.Classes.from_labels("aab")]
    assert [rerank.evaluate(a, truth, "p@2")["p@2"] for truth in truths] == [2 / 3] * 2
    for queries, items in (("x", "y"), ("x", "1"), ("0", "1")):
        assert rerank.evaluate(a, Answers(queries, items), "mrr")["mrr"] == 0.5


def test_knn_writes_the_ids_of_its_queries(files, cli):
    files(items="a,1,0\nb,0,1\n", queries="second,0,1\nfirst,1,0\n")
    cli("knn items.txt --queries queries.txt -o a.txt")
    assert rerank.evaluate(rerank.read("a.txt"), Answers(["first", "second"], "ab"))["map@20"] == 1


def test_inputs_have_to_meet():
    a = Ranking.from_dict({"q1": {"d1": 1}})
    with pytest.raises(RerankError, match=r"shares no query.*'1'.*'q1'"):
        rerank.fuse([a, a, Ranking.from_dict({"1": {"d1": 1}})])
    [note, _] = rerank.fuse([a, Ranking.from_dict({"q1": {"D1": 1}})]).notes
    assert "shares no item" in note
    assert "'D1'" in note


def test_the_before_row_is_what_eval_says(files, cli, monkeypatch):
    monkeypatch.setattr("rerank.ranking.depths.MATRIX_DEPTH", 10)
    np.save("a.npy", collection().to_distances())
    rerank.write_classes(rerank.Classes.from_labels(blobs()[1]), "classes")
    before = json.loads(cli("eval a.npy --classes classes --json").stdout)["a.npy"]["map"]
    for line in ("refine a.npy -m reciprocal", "fuse a.npy a.npy --depth 5"):
        assert f"{before:.4f}" in cli(f"{line} --classes classes").stderr


@pytest.mark.parametrize("format", ["trec", "json", "table", "numeric", "parquet"])
def test_one_very_long_list_takes_only_its_own_room(files, cli, monkeypatch, format):
    rows = {str(query): [query % 7 + 1, 0] for query in range(3000)}
    rows["1500"] = list(range(1, 3000)) + [0]  # noqa: RUF005
    rerank.write(Ranking.from_lists(rows), "a", "json")
    if format == "numeric":
        Path("a").write_text(lines(rows.values()))
    else:
        rerank.write(rerank.read("a"), "a", format)
    files(qrels="0 0 0 1\n1500 0 0 1\n")
    monkeypatch.setenv("RERANK_MEMORY", "0.05")
    with pytest.raises(RerankError, match="3,000 lists of depth 3,000 would need"):
        rerank.read("a")
    cli("fuse a a -m combsum -o b")
    for path in "ab":
        found = json.loads(cli(f"eval {path} --qrels qrels.txt --metrics mrr --json").stdout)
        assert found[path]["mrr"] == pytest.approx((1 / 2 + 1 / 3000) / 2)
