import shlex

import numpy as np
import pytest
from samples import blobs, collection

import rerank
from rerank import Classes, Count, Qrels, Ranking, reranker


def task(noises, queries=60):
    """Runs that see the same merit through more or less noise."""
    rng = np.random.default_rng(0)
    merit = rng.normal(size=(queries, 40))
    rows, items = np.nonzero(merit > 1.2)
    names = {"query_names": range(queries), "item_names": range(40)}
    runs = [
        Ranking.from_similarities(merit + n * rng.normal(size=merit.shape), depth=20, **names)
        for n in noises
    ]
    return runs, Qrels(rows, items, np.ones(len(rows)))


@pytest.mark.parametrize("method", ["rrf", "combsum", "learned", "slidefuse"])
def test_tuning_turns_the_noisy_inputs_down(method):
    runs, qrels = task([0.5, 30, 30])
    tuned = rerank.tune(runs, qrels, method)
    assert tuned.cross_validated > rerank.evaluate(rerank.fuse(runs), qrels)["map"] + 0.1
    again = rerank.fuse(runs, tuned.methods, model=tuned.model)
    assert rerank.evaluate(again, qrels)["map"] == pytest.approx(tuned.training)


def test_learned_counts_twins_once_and_nothing_against_an_item():
    (twin, other), qrels = task([1, 1], queries=300)
    misleading = other.reorder(np.arange(other.depth))
    runs = [twin, twin, twin, other, misleading]
    model = rerank.tune(runs, qrels, "learned").model
    assert np.min(model.values) >= 0
    learned, plain, outvoted = (
        rerank.evaluate(fused, qrels)["map"]
        for fused in (
            rerank.fuse(runs, "learned", model=model),
            rerank.fuse([twin, other]),
            rerank.fuse(runs[:4]),
        )
    )
    assert learned > plain - 0.01 > outvoted


def test_held_out_queries_are_never_seen():
    """On pure noise, only a leak could lift the cross-validated score toward the training one."""
    runs, qrels = task([1000] * 8, queries=30)
    tuned = rerank.tune(runs, qrels, "posfuse")
    assert tuned.training > max(tuned.inputs) + 0.1
    assert tuned.cross_validated < max(tuned.inputs) + 0.02


@pytest.mark.usefixtures("own_registry")
def test_a_plugins_parameters_are_searched_unless_they_are_set():
    @reranker
    def spoil(ranking, *, count: Count = 8, flip: bool = True):
        return ranking.reorder(np.arange(ranking.depth) >= count if flip else 0)

    arguments = [collection(depth=30)], Classes.from_labels(blobs()[1])
    assert "flip=false" in rerank.tune(*arguments, "spoil:count=8").methods[0]
    assert (
        rerank.tune(*arguments, "spoil:flip=true").methods[0].startswith("spoil:flip=true,count=")
    )


@pytest.mark.parametrize("method", ["rrf", "probfuse"])
def test_the_printed_options_give_the_training_score(files, cli, method):
    runs, qrels = task([0.5, 3])
    for name, run in zip("ab", runs, strict=True):
        rerank.write(run, name, "trec")
    rerank.write_qrels(qrels, "qrels")
    tuned = cli(f"tune a b -m {method} --qrels qrels --metrics ndcg@10 -o model.json")
    assert "5-fold cross-validated" in tuned.stderr
    [training] = [line.split()[-1] for line in tuned.stderr.splitlines() if "training" in line]
    assert training in cli("fuse a b --qrels qrels", *shlex.split(tuned.stdout)).stderr
    if method == "probfuse":
        assert "model's order: a b" in cli("fuse b a --model model.json", status=2).stderr


def test_robust03(data):
    runs = [rerank.read(path) for path in sorted(data.glob("robust03/runs/*"))]
    assert (
        rerank.tune(runs, rerank.read_qrels(data / "robust03/qrels.txt")).cross_validated >= 0.333
    )


def test_recall_is_averaged_by_class_as_in_evaluation():
    ranking = collection(depth=30)
    classes = Classes.from_labels(np.minimum(blobs()[1], 2))  # one large class
    tuned = rerank.tune([ranking], classes, "cprr:k=5,t=1", metric="recall@10", folds=2)
    scores = [
        rerank.evaluate(lists, classes, "recall@10")
        for lists in (ranking, rerank.refine(ranking, tuned.methods))
    ]
    assert scores[0]["recall@10"] != pytest.approx(scores[0].per_query["recall@10"].mean())
    assert [*tuned.inputs, tuned.training] == pytest.approx([s["recall@10"] for s in scores])
