"""The majority methods, RRA, DIBRA and outranking, against plain transcriptions and peers."""

import subprocess
import sys
from fractions import Fraction
from itertools import combinations, pairwise, permutations

import networkx as nx
import numpy as np
import pytest
from samples import collection, random_run
from scipy.stats import beta

import rerank
from benchmarks.majority import flagr, write_flagr_input
from rerank import Ranking, RerankError

CHAINS = ["mc1", "mc2", "mc3", "mc4"]
PAIRWISE = ["condorcet", "copeland", "schulze", "kemeny", "outranking", *CHAINS]
WEIGHTED = [*PAIRWISE, "dibra"]
METHODS = [*WEIGHTED, "rra"]
WEIGHTS = ["1,1,1,1", "0.1,0.2,0.3,0.4", "2,0,1,5"]


def runs(seed, count=4, **shape):
    rng = np.random.default_rng(seed)
    return [Ranking.from_dict(random_run(rng, **shape)) for _ in range(count)]


def elections(inputs, method, weights=None, **settings):
    """For each query: the fused scores, the (weight, list) of each voter, and the order of ties."""
    settings |= {"weights": weights} if weights else {}
    fused = rerank.fuse(inputs, method, depth="all", **settings).to_dict()
    shares = [Fraction(w) for w in weights.split(",")] if weights else [1] * len(inputs)
    lists = [ranking.to_dict() for ranking in inputs]
    for query, scores in fused.items():
        voters = [
            (w, list(r[query])) for w, r in zip(shares, lists, strict=True) if w and r.get(query)
        ]
        places = sorted((r, i, x) for i, (_, ids) in enumerate(voters) for r, x in enumerate(ids))
        yield scores, voters, list(dict.fromkeys(x for *_, x in places))


def rank(ids, item):
    return ids.index(item) if item in ids else 10**6


def margins(voters, pool):
    def support(a, b):
        return sum(w for w, ids in voters if rank(ids, a) < rank(ids, b))

    return {(a, b): support(a, b) - support(b, a) for a in pool for b in pool}


def assert_scores(found, expected):
    """`expected` is in the order of ties."""
    assert found == pytest.approx({x: float(score) for x, score in expected.items()}, rel=1e-6)
    assert list(found) == sorted(expected, key=lambda x: -round(expected[x], 10))


def majority_graph(voters, pool):
    graph = nx.DiGraph()
    graph.add_nodes_from(pool)
    graph.add_weighted_edges_from((*pair, m) for pair, m in margins(voters, pool).items() if m > 0)
    return graph


def condorcet(voters, pool):
    return dict(majority_graph(voters, pool).out_degree)


def copeland(voters, pool):
    margin = margins(voters, pool)
    ties = {a: sum(margin[a, b] == 0 for b in pool) - 1 for a in pool}
    return {a: wins + ties[a] / 2 for a, wins in condorcet(voters, pool).items()}


def schulze(voters, pool):
    """A path's strength is the greatest margin at which it survives the loss of weaker wins."""
    graph, path = majority_graph(voters, pool), dict.fromkeys(margins(voters, pool), 0)
    for least in sorted({margin for *_, margin in graph.edges(data="weight")}):
        graph.remove_edges_from([(a, b) for a, b, m in graph.edges(data="weight") if m < least])
        path |= dict.fromkeys(nx.transitive_closure(graph).edges, least)
    return {a: sum(path[a, b] > path[b, a] for b in pool) for a in pool}


@pytest.mark.parametrize("formula", [condorcet, copeland, schulze])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("seed", range(3))
def test_majorities_against_exact_arithmetic(formula, weights, seed):
    for found, voters, pool in elections(runs(seed, pool=14), formula.__name__, weights):
        assert_scores(found, formula(voters, pool))


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("seed", range(3))
def test_condorcet_with_cycles_as_ties(weights, seed):
    for found, voters, pool in elections(runs(seed, pool=14), "condorcet:tie_cycles=true", weights):
        graph = majority_graph(voters, pool)
        below = {a: nx.descendants(graph, a) - nx.ancestors(graph, a) for a in pool}
        tiers = {}
        for a in sorted(pool, key=lambda a: len(below[a])):
            tiers[a] = max((1 + tiers[b] for b in below[a]), default=0)
        assert_scores(found, {a: tiers[a] for a in pool})


def test_schulze_on_the_usual_example():
    ballots = ["ACBED", "ADECB", "BEDAC", "CABED", "CAEBD", "CBADE", "DCEBA", "EBADC"]
    inputs = [Ranking.from_lists([list(ballot)]) for ballot in ballots]
    fused = rerank.fuse(inputs, "schulze", weights=[5, 5, 8, 3, 7, 2, 7, 8])
    assert fused.to_lists() == [list("EACBD")]


def draws(method, voters, pool, item):
    """(Odds, next item) for each way in which a chain can step from `item`."""
    holders = [(w, ids, ids.index(item) + 1) for w, ids in voters if w and item in ids]
    if not holders:
        return [(1, other) for other in pool]
    if method == "mc1":
        return [(w, x) for w, ids, place in holders for x in ids[:place]]
    if method == "mc2":
        return [(w / place, x) for w, ids, place in holders for x in ids[:place]]
    if method == "mc3":
        return [(w / len(ids), min(x, item, key=ids.index)) for w, ids, _ in holders for x in ids]

    def beats(x):
        asked = [(w, ids) for w, ids in voters if method == "mc4" or {x, item} <= set(ids)]
        return margins(asked, [x, item])[x, item] > 0

    return [(1, x if beats(x) else item) for x in pool]


@pytest.mark.parametrize("method", [*CHAINS, "mc4:only_both=true"])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("seed", range(2))
def test_chains_against_their_definitions(method, weights, seed):
    for found, voters, pool in elections(runs(seed, pool=16), method, weights, jump=0.2):
        moves = np.zeros((len(pool), len(pool)))
        for row, item in enumerate(pool):
            for odds, other in draws(method, voters, pool, item):
                moves[row, pool.index(other)] += odds
        moves = 0.8 * moves / moves.sum(axis=1, keepdims=True) + 0.2 / len(pool)
        assert_scores(found, dict(zip(pool, np.linalg.matrix_power(moves, 256)[0], strict=True)))


def agreement(order, margin):
    return sum(margin[pair] for pair in combinations(order, 2))


@pytest.mark.parametrize("weights", ["1,1,1,1,1", "0.1,0.2,0.3,0.4,0.7"])
@pytest.mark.parametrize("size", range(1, 9))
def test_kemeny_equals_brute_force(size, weights):
    inputs = runs(size, 5, queries=40, pool=size, depth=size)
    orders = {n: np.array(list(permutations(range(n)))) for n in range(1, size + 1)}
    for found, voters, pool in elections(inputs, "kemeny", weights):
        margin, every = margins(voters, pool), orders[len(pool)]
        table = np.array([[float(margin[a, b]) for b in pool] for a in pool])
        totals = sum(table[a, b] for a, b in combinations(every.T, 2))
        assert float(agreement(found, margin)) == pytest.approx(np.max(totals))


@pytest.mark.parametrize("seed", range(3))
def test_kemeny_goes_against_a_majority_only_inside_a_cycle(seed):
    for found, voters, pool in elections(runs(seed, 5), "kemeny"):
        graph, order = majority_graph(voters, pool), list(found)
        overruled = [(a, b) for a, b in graph.edges if order.index(a) > order.index(b)]
        assert all(nx.has_path(graph, b, a) for a, b in overruled)


def shuffles(seed, size, count=5):
    rng = np.random.default_rng(seed)
    return [Ranking([rng.permutation(size) for _ in range(8)]) for _ in range(count)]


def test_kemeny_is_exact_where_local_search_is_not():
    def totals(exact):
        found = elections(shuffles(0, 12), "kemeny", exact=exact)
        return np.array([agreement(order, margins(*election)) for order, *election in found])

    gains = totals(12) - totals(1)
    assert gains.min() >= 0 < gains.max()


def test_kemeny_solves_each_small_component_of_a_long_list():
    parts = shuffles(1, 10), shuffles(2, 10), shuffles(3, 10)
    joined = [
        Ranking(np.hstack([part[i].items + 10 * k for k, part in enumerate(parts)]))
        for i in range(5)
    ]

    def totals(inputs):
        found = elections(inputs, "kemeny")
        return np.array([agreement(order, margins(*election)) for order, *election in found])

    assert np.array_equal(totals(joined), sum(map(totals, parts)) + 5 * 3 * 10 * 10)


def test_no_single_move_improves_a_large_kemeny_order():
    for found, voters, pool in elections(runs(0, 5, pool=30, depth=30), "kemeny", exact=1):
        order, margin = list(found), margins(voters, pool)
        best = agreement(order, margin)
        for item in order:
            rest = [x for x in order if x != item]
            moved = ([*rest[:i], item, *rest[i:]] for i in range(len(order)))
            assert max(agreement(other, margin) for other in moved) == best
        assert all(margin[a, b] or pool.index(a) < pool.index(b) for a, b in pairwise(order))


@pytest.mark.parametrize("distil", [False, True])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("shares", ["0 0.75 0 0.25", "0.1 0.3 0.5 0.3"])
def test_outranking(shares, weights, distil):
    names = ["preference", "veto", "concordance", "discordance"]
    settings = dict(zip(names, shares.split(), strict=True), distil=distil)
    lead, veto, least, most = map(Fraction, shares.split())
    for found, voters, pool in elections(runs(0, pool=16), "outranking", weights, **settings):
        total, edges = sum(w for w, _ in voters), {}
        for a, b in permutations(pool, 2):
            gaps = [(w, rank(ids, b) - rank(ids, a)) for w, ids in voters]
            agreeing = sum(w for w, gap in gaps if gap >= int(lead * len(pool)))
            objecting = sum(w for w, gap in gaps if -gap >= max(1, int(veto * len(pool))))
            if agreeing >= least * total and objecting <= most * total:
                edges[a, b] = agreeing
        expected, left, stage = {a: sum(edges.get((a, b), 0) for b in pool) for a in pool}, pool, 0
        while distil and left:
            leads = {a: sum(((a, b) in edges) - ((b, a) in edges) for b in left) for a in left}
            stage -= 1
            expected |= dict.fromkeys(left, stage)
            left = [a for a in left if leads[a] < max(leads.values())]
        assert_scores(found, expected)


@pytest.mark.parametrize("seed", range(4))
def test_rra(seed):
    for found, voters, pool in elections(runs(seed, 5), "rra"):
        m, k = len(voters), np.arange(1, len(voters) + 1)
        ranks = np.sort(
            [[min(1, (rank(ids, x) + 1) / len(pool)) for _, ids in voters] for x in pool]
        )
        bounds = m * beta.cdf(ranks, k, m - k + 1).min(axis=1)
        assert_scores(found, dict(zip(pool, -np.log10(bounds), strict=True)))


def test_rra_of_many_lists_does_not_underflow():
    fused = rerank.fuse([Ranking([np.arange(1000)])] * 200, "rra")
    assert fused.scores[0, :2] == pytest.approx(-200 * np.log10([0.001, 0.002]) - np.log10(200))


def borda(voters, pool):
    def points(ids, x):
        return len(pool) - ids.index(x) if x in ids else Fraction(len(pool) - len(ids) + 1, 2)

    return {x: sum(w * points(ids, x) for w, ids in voters) for x in pool}


def cosine(ids, order):
    dot = sum((len(ids) - r) * (order.index(x) + 1) for r, x in enumerate(ids[:-1]))
    norms = [np.linalg.norm(range(2, len(ids) + 2)), np.linalg.norm(range(len(order) + 1))]
    return 1 - dot / np.prod(norms)


def footrule(ids, order):
    return 2 * np.mean([abs(order.index(x) / len(order) - r / len(ids)) for r, x in enumerate(ids)])


@pytest.mark.parametrize("distance", [cosine, footrule])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("rounds", [2, 50])
def test_dibra(distance, weights, rounds):
    settings = {"distance": distance.__name__, "rounds": rounds}
    for found, voters, pool in elections(runs(1), "dibra", weights, **settings):
        voters = [(float(w), ids) for w, ids in voters if w]
        merits = np.zeros(len(voters))
        for t in range(1, rounds + 2):
            earned = (merits - merits.min()) / np.ptp(merits) if np.ptp(merits) else merits * 0 + 1
            scores = borda([(w * e, ids) for (w, ids), e in zip(voters, earned, strict=True)], pool)
            order = sorted(pool, key=lambda x: -round(scores[x], 10))
            gains = np.exp([-1.5 * t * distance(ids, order) for _, ids in voters])
            if gains.max() <= 0.01:
                break
            merits += gains
        assert_scores(found, scores)


@pytest.mark.parametrize("method", PAIRWISE)
def test_the_rest_follows_in_borda_order(method):
    inputs, weights = runs(2), [0.1, 0.2, 0.3, 0.4]
    base = rerank.fuse(inputs, "borda", weights=weights, depth="all")
    fused = rerank.fuse(inputs, method, weights=weights, candidates=7, depth="all")
    fused.check()
    assert np.array_equal(fused.items[:, 7:], base.items[:, 7:])
    assert np.array_equal(np.sort(fused.items[:, :7]), np.sort(base.items[:, :7]))
    assert not np.array_equal(fused.items, base.items)
    assert "leading 7 of" in fused.notes[0]


@pytest.mark.parametrize("method", ["copeland", "schulze", *CHAINS])
def test_the_leaders_are_ordered_as_if_they_were_all(method):
    inputs = shuffles(0, 20)
    fused = rerank.fuse(inputs, method, candidates=8).cut(8)
    kept = [
        Ranking([row[np.isin(row, top)] for row, top in zip(r.items, fused.items, strict=True)])
        for r in inputs
    ]
    assert fused.scores == pytest.approx(rerank.fuse(kept, method).scores)


def test_too_many_candidates_are_refused_only_if_they_are_there():
    with pytest.raises(RerankError, match="100,000 candidates"):
        rerank.fuse([Ranking([np.arange(100_000)])] * 2, "copeland", candidates=10**6)
    fused = rerank.fuse([Ranking([[4, 2]])] * 2, "copeland", candidates=10**12)
    assert fused.to_dict() == {"0": {"4": 1, "2": 0}}
    with pytest.raises(RerankError, match="from 1 to 20, not 40"):
        rerank.fuse([Ranking([[4, 2]])] * 2, "kemeny", exact=40)


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_ties_go_to_the_best_rank_then_the_earlier_input(self, method):
        spec = "dibra:tolerance=1" if method == "dibra" else method  # later rounds take sides
        fused = rerank.fuse([Ranking([[9, 3]]), Ranking([[1, 2]])], spec, depth="all")
        assert fused.items.tolist() == [[9, 1, 3, 2]]

    def test_item_numbers_and_threads_change_nothing(self, method):
        inputs = [Ranking(collection(s, depth=60).items, collection=False) for s in range(3)]
        inputs = [Ranking(np.tile(ranking.items, (3, 1))) for ranking in inputs]
        new = np.random.default_rng(0).permutation(80) * 20_000_000
        with rerank.threads(1):
            expected = rerank.fuse(inputs, method)
        with rerank.threads(3):
            found = rerank.fuse([Ranking(new[ranking.items]) for ranking in inputs], method)
        assert np.array_equal(found.items, new[expected.items])
        assert np.array_equal(found.scores, expected.scores)

    def test_an_input_without_a_list_does_not_vote(self, method):
        inputs = shuffles(0, 9, 3)
        found = rerank.fuse([Ranking(np.full((8, 12), -1)), *inputs], method, depth="all")
        expected = rerank.fuse(inputs, method)
        assert np.array_equal(found.items, expected.items)
        assert found.scores == pytest.approx(expected.scores)

    def test_tiny_and_empty_lists(self, method):
        a = Ranking([[-1, -1], [5, -1], [-1, -1], [7, 3]])
        b = Ranking([[-1], [5], [2], [-1]])
        expected = [[], ["5"], ["2"], ["7", "3"]]
        assert rerank.fuse([a, b, Ranking(np.empty((4, 0), int))], method).to_lists() == expected
        assert rerank.fuse([a], method).to_lists() == a.to_lists()
        if method in WEIGHTED:
            assert rerank.fuse([a, b], method, weights=[0, 1]).to_lists() == b.to_lists()

    def test_a_block_of_queries_without_lists(self, method):
        items = np.full((3, 100_000), -1)
        items[1, :2] = 7, 3
        assert rerank.fuse([Ranking(items)] * 2, method).to_lists() == [[], ["7", "3"], []]


def test_rra_and_dibra_need_numpy_alone():
    script = (
        "import sys, rerank\n"
        "for method in ('rra', 'dibra'): rerank.fuse([rerank.Ranking([[1, 2]])] * 2, method)\n"
        "sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture(scope="module")
def robust03(data):
    """Ten runs, for a few queries."""
    whole = [rerank.read(path).to_dict() for path in sorted(data.glob("robust03/runs/*"))]
    return [{query: list(run[query]) for query in sorted(whole[0])[::20]} for run in whole]


def shared(lists, size):
    """The runs with only the documents that all have, so that no convention on absence matters."""
    common = {
        q: [x for x in ids if all(x in run[q] for run in lists)][:size]
        for q, ids in lists[0].items()
    }
    return [{q: [x for x in run[q] if x in common[q]] for q in common} for run in lists]


def from_flagr(method, inputs, folder):
    pytest.importorskip("pyflagr")
    write_flagr_input(inputs, folder / "input.csv")
    table = flagr(method).aggregate(str(folder / "input.csv"), out_dir=str(folder))[0]
    return {str(q): dict(zip(r.ItemID, r.Score, strict=True)) for q, r in table.groupby("Query")}


@pytest.mark.parametrize(
    ("method", "depth", "convert", "slack"),
    [
        ("condorcet", 50, lambda score, _: score, 0),
        ("copeland", 50, lambda score, _: score, 0),
        ("outranking", 50, lambda score, _: score, 0),
        ("rra", 1000, lambda score, _: min(1, 10**-score), 1e-6),
        # Ties in a round's order fall differently, which shifts the weights a little.
        ("dibra", 1000, lambda score, pool: score / pool, 0.001),
    ],
)
def test_scores_equal_pyflagr(robust03, tmp_path, method, depth, convert, slack):
    inputs = [Ranking.from_lists(run).cut(depth) for run in robust03]
    expected = from_flagr(method, inputs, tmp_path)
    for query, scores in rerank.fuse(inputs, method, depth="all").to_dict().items():
        found = {x: convert(score, len(scores)) for x, score in scores.items()}
        assert found == pytest.approx(expected[query], abs=slack)


def test_mc4_equals_pyflagr_on_full_lists(robust03, tmp_path):
    inputs = [Ranking.from_lists(run) for run in shared(robust03[1:4], 100)]
    expected = from_flagr("mc4", inputs, tmp_path)
    for query, scores in rerank.fuse(inputs, "mc4").to_dict().items():
        assert scores == pytest.approx(expected[query], abs=1e-6)


def test_kemeny_is_as_good_as_pyflagr_on_full_lists(robust03, tmp_path):
    inputs = [Ranking.from_lists(run) for run in shared(robust03[1:6], 7)]
    expected = from_flagr("kemeny", inputs, tmp_path)
    for query, (found, *election) in zip(robust03[0], elections(inputs, "kemeny"), strict=True):
        margin = margins(*election)
        assert agreement(found, margin) == agreement(expected[query], margin)


def test_condorcet_differs_from_ranx_only_inside_cycles(robust03):
    ranx = pytest.importorskip("ranx")
    inputs = [Ranking.from_lists(run) for run in shared(robust03[1:4], 40)]
    theirs = ranx.fuse([ranx.Run(r.to_dict()) for r in inputs], norm=None, method="condorcet")
    compared = 0
    for query, (found, voters, pool) in zip(
        robust03[0], elections(inputs, "condorcet"), strict=True
    ):
        components = nx.condensation(majority_graph(voters, pool))
        labels, order = components.graph["mapping"], sorted(pool, key=theirs[query].get)[::-1]
        assert [labels[x] for x in found] == [labels[x] for x in order]
        compared += len(components)
    assert compared > 20
