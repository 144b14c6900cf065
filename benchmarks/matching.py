"""One-to-one matching where queries compete for the same items, against SciPy's sparse solver."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Comparison, Work, in_process


def contested(count: int, tool: str) -> Work:
    """Each query is a noisy copy of an item, and all lean one way."""
    import numpy as np
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    import rerank

    rng = np.random.default_rng(0)
    items, noise = rng.standard_normal((2, count, 16), np.float32)
    ranking = rerank.knn(items, rng.permutation(items + 0.5 * noise + 0.3), depth=100)
    if tool == "rerank":
        rerank.refine(ranking.cut(1), "assignment")  # compiles
        return lambda: rerank.refine(ranking, "assignment")
    costs = 1 + np.round(-ranking.scores.ravel() * 2**23)
    graph = csr_array((costs, ranking.items.ravel(), 100 * np.arange(count + 1)), (count, count))
    with_stand_ins = hstack([graph, eye_array(count) * 2.0**25 * count], format="csr")
    return lambda: min_weight_full_bipartite_matching(with_stand_ins)


def comparisons() -> Iterator[Comparison]:
    for count in (20_000, 200_000):
        timed = partial(in_process, contested, count, least=1)
        yield Comparison(
            f"assignment: {count:,} contested lists, in process",
            partial(timed, "rerank"),
            {"SciPy": partial(timed, "scipy")} if count <= 20_000 else {},
            faster=2,
        )
