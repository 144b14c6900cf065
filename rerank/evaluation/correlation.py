"""How alike two Rankings are, which needs no truth."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from rerank.errors import RerankError
from rerank.frame.alignment import align
from rerank.kernels.blocks import map_blocks
from rerank.kernels.rows import ranks_in, shared_by_depth
from rerank.kernels.types import ABSENT, PADDING, Floats, Items
from rerank.ranking import Ranking

DEFAULT_MEASURES = ("rbo", "kendall", "jaccard@10")


def _rbo(a: Items, b: Items, p: float) -> Floats:
    """Extrapolated rank-biased overlap (Webber et al., 2010), down to the shorter list's end."""
    ends = np.minimum((a != PADDING).sum(axis=1), (b != PADDING).sum(axis=1))[:, None]
    depths = np.arange(1, a.shape[1] + 1)
    weights = p ** (depths - 1) * ((depths == ends) + (1 - p) * (depths < ends))
    return np.asarray((shared_by_depth(a, b) / depths * weights).sum(axis=1))


def _jaccard(a: Items, b: Items) -> Floats:
    common = (ranks_in(b, a) != ABSENT).sum(axis=1)
    return np.asarray(common / ((a != PADDING).sum(axis=1) + (b != PADDING).sum(axis=1) - common))


def _kendall(a: Items, b: Items) -> Floats:
    """Kendall's τ among the items that both lists hold; NaN where those are fewer than two."""
    from rerank.kernels.inversions import inversions

    shared = ((ranks := ranks_in(b, a)) != ABSENT).sum(axis=1)
    pairs = np.where(shared > 1, shared * (shared - 1) / 2, np.nan)
    return np.asarray(1 - 2 * inversions(ranks, b.shape[1]) / pairs)


def correlate(
    a: Ranking, b: Ranking, measures: str | Sequence[str] | None = None
) -> dict[str, float]:
    """The mean similarity of two Rankings' lists, over the queries that both have results for.

    Measures are `rbo` (or `rbo:p=0.98`; p is 0.9), `kendall` and `jaccard`, each with an optional
    `@k`. In a collection, the query is left out of its own lists.
    """
    a, b = (r.without_query() if r.collection else r for r in align([a, b]))
    rows = np.flatnonzero((a.lengths > 0) & (b.lengths > 0))
    if len(rows) == 0:
        raise RerankError("the inputs have no query in common.")

    def mean(spec: str) -> float:
        match = re.fullmatch(
            r"(rbo|kendall|jaccard)(?:@([1-9]\d*))?(?:(?::p=)(0?\.\d+))?", spec.strip().lower()
        )
        if match is None or (match[3] and match[1] != "rbo"):
            raise RerankError(
                f"{spec!r} needs a truth, from `read_classes`, `read_qrels` or the like. Without "
                "one, inputs are compared by rbo, rbo:p=0.98, kendall or jaccard@10."
            )
        k = int(match[2]) if match[2] else None
        function = {"kendall": _kendall, "jaccard": _jaccard}.get(match[1]) or partial(
            _rbo, p=float(match[3] or 0.9)
        )
        blocks = map_blocks(
            lambda block: function(a.items[rows[block], :k], b.items[rows[block], :k]),
            (len(rows), a.depth),
        )
        values = np.concatenate(blocks)
        return float("nan") if np.isnan(values).all() else float(np.nanmean(values))

    specs = measures.split(",") if isinstance(measures, str) else measures or DEFAULT_MEASURES
    return {spec: mean(spec) for spec in specs}
