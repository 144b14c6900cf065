import subprocess
import sys

import numpy as np
import pytest
from samples import child_environment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from rerank import Ranking
from rerank.kernels.blocks import map_blocks, threads
from rerank.rerankers.nested_components import nested_components
from rerank.toolbox import graphs, ranks_in

DENSE = {
    "product": lambda x, y: (x * y).sum(axis=1),
    "minimum": lambda x, y: np.minimum(x, y).sum(axis=1),
    "largest": lambda x, y: (x * y).max(axis=1),
}


def random_case(seed, density):
    rng = np.random.default_rng(seed)
    a, b = (rng.random(shape) * (rng.random(shape) < density) for shape in [(20, 30), (30, 40)])
    items = np.int32(np.argsort(rng.random((20, 40)))[:, : rng.integers(1, 40)])
    items[::3, -1] = -1
    return a, b, items


@pytest.mark.parametrize("operation", DENSE)
@pytest.mark.parametrize("density", [0.1, 0.9])
@pytest.mark.parametrize("seed", range(4))
def test_products(operation, density, seed):
    a, b, items = random_case(seed, density)
    whole = np.pad(DENSE[operation](a[:, :, None], b[None]), ((0, 0), (0, 1)))
    at_items = np.take_along_axis(whole, items, 1)
    left, right = csr_array(a), csr_array(b.T).T
    assert graphs.sampled_product(left, right, items, operation) == pytest.approx(at_items, 1e-5)
    listed, others = graphs.split_product(left, right, items, operation, keep=5)
    assert listed == pytest.approx(at_items, 1e-5)
    np.put_along_axis(whole, items, 0, 1)
    best = whole * (whole > np.sort(whole)[:, [-6]])
    assert others.toarray() == pytest.approx(best[:, :-1], 1e-5)


@pytest.mark.parametrize("density", [0.1, 0.9])
def test_arithmetic_is_that_of_dense_arrays(density):
    (a, right, _), (b, _, _) = (random_case(seed, density) for seed in (0, 1))
    a, graph, other = a - b / 2, csr_array(a - b / 2), csr_array(b.T).T
    for pairing, function in {"sum": np.add, "product": np.multiply, "maximum": np.maximum}.items():
        assert graphs.paired(other, graph, pairing).toarray() == pytest.approx(
            function(b, a), abs=1e-6
        )
    assert graphs.product(other, csr_array(right)).toarray() == pytest.approx(b @ right, 1e-5)
    assert graphs.row_sums(graph, squares=True) == pytest.approx((a * a).sum(axis=1), 1e-5)
    assert graphs.column_sums(other) == pytest.approx(b.sum(axis=0), 1e-5)
    rows, columns = np.arange(20) % 3, np.arange(30) % 2
    scaled = graphs.scaled(graph, rows, columns)
    assert scaled.toarray() == pytest.approx(a * np.outer(rows, columns), 1e-5)
    assert scaled.data.all()


def test_a_wide_product_has_room_for_every_edge():
    rng = np.random.default_rng(0)
    a, b = (csr_array(rng.random(shape) < 0.01, dtype=float) for shape in [(600, 300), (300, 2000)])
    assert (graphs.product(a, b) != a @ b).nnz == 0


def test_extend_lets_better_items_in_and_listed_ones_win_ties():
    ranking = Ranking([[0, 1, 2], [3, -1, -1]], n_items=6, collection=False)
    others = csr_array([[9, 0, 0, 2, 3, 0], [1, 0, 0, 0, 0, 0]])
    assert graphs.extend(ranking, [[1, 2, 3], [0, 0, 0]], others).items.tolist() == [
        [2, 4, 1],
        [0, 3, -1],
    ]


@pytest.mark.parametrize("seed", range(4))
def test_nested_components(seed):
    rng = np.random.default_rng(seed)
    items, heights = (
        np.int32(np.argsort(rng.random((30, 30)))[:, :4]),
        rng.integers(12, size=(30, 4)),
    )
    labels = nested_components(graphs.neighbour_graph(Ranking(items, n_items=30), heights), 11)
    for level in range(11):
        edges = graphs.neighbour_graph(Ranking(items, n_items=30), heights > level)
        expected = connected_components(edges, connection="strong")[1]
        assert np.array_equal(labels[:, [level]] == labels[:, level], expected[:, None] == expected)


def test_no_index_out_of_range_reaches_a_kernel():
    graph = csr_array(np.eye(3))
    for items in (
        np.int32([[3], [0], [0]]),
        np.int32([[-2], [0], [0]]),
        np.int32([[0]]),
        np.int64([[0]] * 3),
    ):
        with pytest.raises(ValueError, match="lists"):
            graphs.sampled_product(graph, graph, items)


def test_blocks_come_in_order_and_errors_get_through():
    with threads(3):
        assert map_blocks(lambda block: block.start, (100, 1), cells=7) == list(range(0, 100, 7))
        with pytest.raises(ZeroDivisionError):
            map_blocks(lambda block: 1 // (block.start - 49), (100, 1), cells=7)


@pytest.mark.parametrize("seed", range(20))
def test_ranks_in(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.choice([30, 2**31 - 1][seed % 2], 12, replace=False).astype(np.int32)
    lists = rng.permuted(np.tile(numbers, (9, 1)), axis=1)[:, : rng.integers(1, 9)].copy()
    lists[::2, 3:] = -1
    items = rng.choice(np.append(numbers, np.int32(-1)), (9, rng.integers(1, 20)))
    expected = [
        [row.index(item) if item in row and item >= 0 else 2**31 - 1 for item in wanted]
        for row, wanted in zip(lists.tolist(), items.tolist(), strict=True)
    ]
    assert ranks_in(lists, items).tolist() == expected


def test_the_first_block_to_fail_is_reported():
    def work(block):
        if block.start in (3, 33):
            raise ValueError(block.start)

    with threads(2), pytest.raises(ValueError, match=r"^3$"):
        map_blocks(work, (64, 1), cells=1)


def test_tallies_leave_out_what_is_out_of_range():
    values = np.random.default_rng(0).integers(-3, 9, (5, 4, 6))
    expected = (values[..., None] == np.arange(6)).sum(axis=(1, 2))
    assert np.array_equal(graphs.tallies(values, 6), expected)


def test_the_toolbox_loads_numba_only_for_kernels():
    script = (
        "import sys, rerank.toolbox\n"
        "assert 'numba' not in sys.modules\n"
        "from rerank.toolbox import Scratch, helper, kernel\n"
        "assert 'numba' in sys.modules and not hasattr(rerank.toolbox, 'colonel')"
    )
    subprocess.run([sys.executable, "-c", script], check=True, env=child_environment())


def test_stacked_graphs():
    a, b, _ = random_case(0, 0.3)
    found = graphs.stacked([csr_array(a), csr_array(b).T])
    assert np.array_equal(found.toarray(), np.vstack([a, b.T]).astype(np.float32))
    with pytest.raises(ValueError, match="incompatible"):
        graphs.stacked([csr_array(a), csr_array(b)])
