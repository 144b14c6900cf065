"""Score, rank and trained fusers against plain transcriptions, and against ranx where installed."""

import math
import statistics

import numpy as np
import pytest
from samples import random_run

import rerank
from rerank import Qrels, Ranking, RerankError


def normalised(scores, norm):
    s, n = np.array(list(scores.values())), len(scores)
    level = np.ptp(s) == 0
    z = np.ones(n) if level else (s - s.mean()) / s.std()
    values = {
        "min-max": lambda: np.ones(n) if level else (s - s.min()) / np.ptp(s),
        "max": lambda: np.ones(n) if level else s / s.max(),
        "sum": lambda: np.ones(n) / n if level else (s - s.min()) / (s - s.min()).sum(),
        "z-score": lambda: z,
        "distribution": lambda: (z + 3) / 6,
        "rank": lambda: 1 - np.arange(n) / n,
        "none": lambda: s,
    }[norm]()
    return dict(zip(scores, values, strict=True))


def check(method, seed, expected, **settings):
    """`expected(item, lists)` is an item's score, given each input's `{item: score}` in order."""
    rng = np.random.default_rng(seed)
    inputs = [Ranking.from_dict(random_run(rng)) for _ in range(4)]
    for query, scores in rerank.fuse(inputs, method, depth="all", **settings).to_dict().items():
        lists = [ranking.to_dict().get(query, {}) for ranking in inputs]
        assert scores == pytest.approx({x: expected(x, lists) for own in lists for x in own})


REDUCERS = {
    "combsum": sum,
    "combmnz": lambda values: sum(values) * len(values),
    "combanz": statistics.mean,
    "combgmnz": lambda values: sum(values) * len(values) ** 0.5,
    "combmax": max,
    "combmin": min,
    "combmed": statistics.median,
}


@pytest.mark.parametrize("method", REDUCERS)
@pytest.mark.parametrize(
    "norm", ["min-max", "max", "sum", "z-score", "distribution", "rank", "none"]
)
def test_score_fusion(method, norm):
    def expected(item, lists):
        votes = zip(weights, lists, strict=True)
        return REDUCERS[method](
            [w * normalised(own, norm)[item] for w, own in votes if item in own]
        )

    weights = [1, 2, 0.5, 1]
    for seed in range(3):
        check(method, seed, expected, norm=norm, weights=weights)


def test_wmnz():
    def expected(item, lists):
        votes = [(w, own) for w, own in zip(weights, lists, strict=True) if item in own]
        return sum(normalised(own, "min-max")[item] for _, own in votes) * sum(w for w, _ in votes)

    weights = [1, 2, 0.5, 1]
    for seed in range(3):
        check("wmnz", seed, expected, weights=weights)


BY_RANKS = {
    "isr": lambda ranks: sum(r**-2 for r in ranks) * len(ranks),
    "log-isr": lambda ranks: sum(r**-2 for r in ranks) * math.log(len(ranks)),
    "logn-isr": lambda ranks: sum(r**-2 for r in ranks) * math.log(len(ranks) + 0.01),
    "rbc": lambda ranks: sum(0.05 * 0.95 ** (r - 1) for r in ranks),
}


@pytest.mark.parametrize("method", BY_RANKS)
def test_rank_fusion(method):
    check(
        method,
        0,
        lambda x, lists: BY_RANKS[method]([list(o).index(x) + 1 for o in lists if x in o]),
    )


@pytest.mark.parametrize("seed", range(4))
def test_median_rank(seed):
    def expected(item, lists):
        beyond = max(map(len, lists)) + 1
        return 1 / statistics.median(
            list(o).index(item) + 1 if item in o else beyond for o in lists if o
        )

    check("median", seed, expected)


def test_borda_normalisation_gives_the_borda_count():
    inputs = [Ranking.from_dict(random_run(np.random.default_rng(seed))) for seed in range(3)]
    assert (
        rerank.fuse(inputs, "combsum:norm=borda").to_lists()
        == rerank.fuse(inputs, "borda").to_lists()
    )


@pytest.mark.parametrize("norm", ["min-max", "max", "sum", "z-score", "distribution"])
def test_distances_fuse_with_similarities(norm):
    near = Ranking.from_distances([[90, 10, 20, 50]])
    alike = Ranking.from_similarities([[0.1, 0.8, 0.81, 0.3]])
    assert rerank.fuse([near, alike], "combsum", norm=norm).items.tolist() == [[1, 2, 3, 0]]


@pytest.mark.parametrize("norm", ["min-max", "max", "sum", "z-score", "distribution", "rank"])
@pytest.mark.parametrize("run", [{"a": -3}, {"a": 0, "b": 0}, {"a": np.inf, "b": 1, "c": -np.inf}])
def test_a_lone_hit_or_level_scores_still_count(norm, run):
    fused = rerank.fuse([Ranking.from_dict({"q": run})] * 2, "combmnz", norm=norm)
    assert np.isfinite(fused.scores).all()
    assert fused.to_dict()["q"]["a"] > 0


def test_one_query_keeps_its_id_objects():
    assert rerank.fuse_one([[3, (1,), "s"], ["t", "u", "s"]]) == ["s", 3, "t", (1,), "u"]
    assert rerank.fuse_one(
        [{"a": 1, "b": 9, "c": 8}, {"c": 2, "a": 1}, []], "combsum", depth=2
    ) == ["c", "b"]
    assert rerank.fuse_one([[], []]) == []
    assert rerank.fuse_one([["a", "a"]]) == ["a"]


HITS = {"q": "a..b.", "r": "c...."}
RUN = Ranking.from_lists(
    {q: [c if c != "." else f"x{i}" for i, c in enumerate(row)] for q, row in HITS.items()}
)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("posfuse", [1, 0, 0, 0.5, 0]),
        ("slidefuse:window=1", [1 / 2, 1 / 3, 1 / 6, 1 / 6, 1 / 4]),
        ("mapfuse", 0.875 / np.arange(1, 6)),
        ("probfuse:segments=2", [1 / 3] * 3 + [1 / 4 / 2] * 2),
        ("segfuse", 0.3 * (1 + np.linspace(1, 0, 5))),
        ("bayesfuse", [math.log(0.3 / 0.7 * 999)] * 5),
    ],
)
def test_trained_fusers_on_a_worked_example(files, method, expected):
    rerank.write_model(rerank.fit([RUN], Qrels("qqr", "abc", [1, 1, 1]), method), "model.json")
    scores = rerank.fuse([RUN], model=rerank.read_model("model.json")).to_dict()["q"]
    assert [scores[item] for item in RUN.to_lists()[0]] == pytest.approx(expected)


def test_a_model_fits_only_its_method_and_inputs(files):
    model = rerank.fit([RUN, RUN], Qrels("q", "a", [1]), "posfuse")
    for inputs, method, given, cause in [
        ([RUN] * 2, "posfuse", None, "learn first"),
        ([RUN] * 3, "posfuse", model, "with 2 inputs"),
        ([RUN] * 2, "mapfuse", model, "for posfuse"),
    ]:
        with pytest.raises(RerankError, match=cause):
            rerank.fuse(inputs, method, model=given)
    files(new='{"rerank_model_version": 2}', other='{"q": {"a": 1}}')
    for name, cause in {"new.txt": "Upgrade", "other.txt": "not a model"}.items():
        with pytest.raises(RerankError, match=cause):
            rerank.read_model(name)
