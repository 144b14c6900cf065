"""Hub correction against dense transcriptions of its formulas."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.special import logsumexp

import rerank
from rerank import Ranking, RerankError
from rerank.toolbox import best_per_item
from rerank.toolbox.graphs import cheapest_matching

METHODS = ["csls", "nnn", "inverted-softmax", "sinkhorn", "assignment"]
rng = np.random.default_rng(0)
SCORES, BANK = (rng.normal(size=(rows, 30)) + np.linspace(0, 2, 30) for rows in (30, 50))


def refined(matrix, method, **settings):
    return rerank.refine(Ranking.from_similarities(matrix), method, **settings).to_similarities()


def gap(matrix):
    return np.mean(np.sort(matrix)[:, -1] - np.sort(matrix)[:, -20])


def test_csls():
    near_query, near_item = np.sort(SCORES)[:, -10:].mean(1), np.sort(SCORES.T)[:, -10:].mean(1)
    assert refined(SCORES, "csls") == pytest.approx(2 * SCORES - near_query[:, None] - near_item)


@pytest.mark.parametrize("bank", [None, BANK])
def test_nnn_and_inverted_softmax(bank):
    judges = SCORES if bank is None else bank
    given = {"bank": None if bank is None else Ranking.from_similarities(bank)}
    bias = 0.75 * np.sort(judges.T)[:, -4:].mean(axis=1)
    assert refined(SCORES, "nnn", **given) == pytest.approx(SCORES - bias)
    scale = 0.2 * gap(judges)
    expected = SCORES / scale - logsumexp(judges / scale, axis=0)
    assert refined(SCORES, "inverted-softmax", **given) == pytest.approx(expected)


def test_a_bank_lines_up_by_name_and_leaves_queries_independent(files, cli):
    names = [f"i{number}" for number in range(30)]
    wider = np.column_stack([BANK[:, ::-1], BANK[:, 0]])
    rerank.write(Ranking.from_similarities(wider, item_names=[*names[::-1], "other"]), "bank.npz")
    rerank.write(Ranking.from_similarities(SCORES[:1], item_names=names), "one.npz")
    cli("refine one.npz -m nnn --bank bank.npz -o out.npz")
    expected = refined(SCORES, "nnn", bank=Ranking.from_similarities(BANK))[:1]
    assert rerank.read("out.npz").to_similarities() == pytest.approx(expected)
    assert "cannot use --bank" in cli("refine one.npz -m csls --bank bank.npz", status=2).stderr


def test_sinkhorn_balances_both_sides():
    odds = np.exp(refined(SCORES, "sinkhorn", temperature=0.5, iterations=5000))
    assert (odds / odds.sum(axis=1, keepdims=True)).sum(axis=0) == pytest.approx(1, abs=1e-2)


def test_sinkhorn_leaves_a_lone_query_alone():
    assert np.array_equal(np.argsort(refined(SCORES[:1], "sinkhorn")), np.argsort(SCORES[:1]))


@pytest.mark.parametrize("matrix", [SCORES, SCORES[:10], BANK])
def test_assignment(matrix):
    before = Ranking.from_similarities(matrix)
    matched = dict(zip(*linear_sum_assignment(matrix, maximize=True), strict=True))
    expected = [
        sorted(row, key=lambda i: i != matched.get(q)) for q, row in enumerate(before.items)
    ]
    assert np.array_equal(rerank.refine(before, "assignment").items, expected)


@pytest.mark.parametrize("method", METHODS)
def test_scale_and_sign_change_nothing(method):
    expected = rerank.refine(Ranking.from_similarities(SCORES, depth=25), method)
    found = rerank.refine(Ranking.from_distances(9000 - 1000 * SCORES, depth=25), method)
    assert np.array_equal(found.items, expected.items)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "run",
    [
        {"q": {"a": 1}},
        {"q": {}, "r": {}},
        {"q": {"a": 1, "b": 1}, "r": {}, "s": {"a": 1}},
        {"q": {"a": np.inf, "b": 2, "c": -np.inf}, "r": {"a": -1e30}},
    ],
)
def test_odd_runs(method, run):
    result = rerank.refine(Ranking.from_dict(run), method)
    result.check()
    assert [set(row) for row in result.to_lists()] == [set(row) for row in run.values()]


def test_ranks_alone_are_refused():
    with pytest.raises(RerankError, match="needs scores"):
        rerank.refine(Ranking([[1, 0]]), "sinkhorn")


@pytest.mark.parametrize("seed", range(60))
def test_assignment_on_short_ragged_lists(seed):
    """As many queries as can be are matched, and of those matchings it is the best."""
    rng = np.random.default_rng(seed)
    queries, count = rng.integers(1, 60, 2) if seed > 3 else rng.integers(1200, 1500, 2)
    listed = rng.random((queries, count)) < rng.uniform(1, 4) / np.arange(3, count + 3) ** 0.9
    costs = listed * rng.integers(1, 5 if seed % 2 else 1000, listed.shape)
    matched = cheapest_matching(csr_array(costs * (queries + 1)))  # so no saving is too small
    rows = np.flatnonzero(matched >= 0)
    assert len(set(matched[rows])) == len(rows)
    assert listed[rows, matched[rows]].all()
    gains = np.where(listed, 10**7 - costs, 0)
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert gains[rows, matched[rows]].sum() == best


@pytest.mark.parametrize("seed", range(20))
def test_assignment_breaks_ties_by_rank_and_never_by_item_number(seed):
    rng = np.random.default_rng(seed)
    items = np.argsort(rng.random((40, 50)) * np.arange(1, 51))[:, :8]
    scores, numbers = -np.sort(rng.integers(0, 2, items.shape)), rng.permutation(50)
    found = rerank.refine(Ranking(items, scores, n_items=50), "assignment").items
    renumbered = rerank.refine(Ranking(numbers[items], scores, n_items=50), "assignment").items
    assert np.array_equal(renumbered, numbers[found])
    passed_over = (items == found[:, :1]).cumsum(axis=1) == 0
    assert set(items[passed_over]) <= set(found[:, 0])


@pytest.mark.parametrize("unit", [1e-310, 1e300])
def test_assignment_at_the_ends_of_the_floats(unit):
    ranking = Ranking([[0, 1], [0, 1]], unit * np.array([[1, 0.5], [1, -1]]), collection=False)
    assert rerank.refine(ranking, "assignment").items.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("method", [*METHODS, "combsum"])
def test_the_largest_floats_count_as_infinite(method):
    masked = np.where(np.median(SCORES) < SCORES, SCORES, -np.inf)
    masked[0, 0] = np.inf

    def run(scores):
        order = np.argsort(-masked, axis=1)
        ranking = Ranking(order, np.take_along_axis(scores, order, 1), collection=False)
        return (
            rerank.fuse([ranking], method) if "comb" in method else rerank.refine(ranking, method)
        ).items

    assert np.array_equal(run(np.nan_to_num(masked)), run(masked))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scores", [[[1e300, 1e300], [1e-300, 0]], [[5e-324, 0], [0, 0]]])
def test_gaps_that_vanish_beside_the_scores(method, scores):
    result = rerank.refine(Ranking([[0, 1], [1, 0]], scores, collection=False), method)
    assert result.items.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("cost", [-1, np.nan, 1e30])
def test_matching_refuses_costs_that_it_cannot_add_up(cost):
    with pytest.raises(ValueError, match="expected costs"):
        cheapest_matching(csr_array([[1, cost]]))


@pytest.mark.parametrize("k", [1, 3, 10])
def test_best_per_item_on_many_short_lists(k):
    rng = np.random.default_rng(k)
    items = np.argsort(rng.random((900, 80)) * np.arange(1, 81) ** 2)[:, :9].copy()
    items[::7, 5:] = -1
    ranking = Ranking(items, -np.sort(rng.random(items.shape).round(2)), n_items=80)
    usual = ranking.scores[np.arange(900), ranking.lengths - 1].mean()
    own = [sorted(ranking.scores[items == item], reverse=True) for item in range(80)]
    expected = [np.mean((scores + [min([usual, *scores])] * k)[:k]) for scores in own]
    assert best_per_item(ranking, k) == pytest.approx(expected)
