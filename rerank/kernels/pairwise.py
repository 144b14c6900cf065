"""Square tables over one query's candidates: who is ahead of whom, directly or by a path."""

import numpy as np

from rerank.kernels.jit import kernel
from rerank.kernels.types import Floats, Items


@kernel
def _tally(ranks: Items, weights: Floats, gap: int, out: Floats) -> None:
    for a in range(len(out)):
        totals = out[a]
        totals[:] = 0
        for voter in range(len(ranks)):
            own, weight, bar = ranks[voter], weights[voter, a], ranks[voter, a] + gap
            if weight != 0:
                for b in range(len(totals)):
                    totals[b] += weight if own[b] >= bar else 0.0


def tally(ranks: Items, weights: Floats, gap: int) -> Floats:
    """At [a, b]: the sum of weights[i, a] over the inputs i that rank b at least `gap` after a."""
    out = np.empty((ranks.shape[1], ranks.shape[1]))
    _tally(ranks, np.broadcast_to(weights, ranks.shape), gap, out)
    return out


@kernel
def _widen(scratch: Items, out: Items) -> None:
    """Floyd and Warshall's algorithm."""
    onward = scratch  # a copy, since a loop over two rows of one array is not vectorised
    for via in range(len(out)):
        for b in range(len(out)):
            onward[b] = out[via, b]
        for a in range(len(out)):
            widths, first = out[a], out[a, via]
            if first > 0:
                for b in range(len(widths)):
                    widths[b] = max(widths[b], min(first, onward[b]))


def widest_paths(margins: Floats) -> Items:
    """At [a, b]: the weakest win on the strongest path of wins from a to b, in some unit, or 0."""
    # Minima and maxima of integers vectorise; those of floats, which may be NaN, do not.
    widths: Items = np.ceil(margins.clip(0) * (2**30 / max(1, margins.max()))).astype(np.int32)
    _widen(widths[0].copy(), widths)
    return widths
