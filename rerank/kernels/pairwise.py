"""Square tables over one query's candidates: who is ahead of whom, and orders that follow."""

import numpy as np

from rerank.kernels.jit import helper, kernel
from rerank.kernels.types import Array, Bools, Floats, Ints, Items

_NOISE = 1e-7  # a sum of margins that is smaller than this is a tie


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
def _net(ranks: Items, weights: Floats, handicaps: Floats, out: Floats) -> None:
    for a in range(len(out)):
        totals = out[a]
        for b in range(len(totals)):
            totals[b] = handicaps[b] - handicaps[a]
        for voter in range(len(ranks)):
            own, weight, bar = ranks[voter], weights[voter], ranks[voter, a]
            for b in range(len(totals)):
                totals[b] += (weight if own[b] > bar else 0.0) - (weight if own[b] < bar else 0.0)
        for b in range(len(totals)):
            totals[b] = np.rint(totals[b] * 1e9) / 1e9


def net_wins(ranks: Items, weights: Floats, handicaps: Floats) -> Floats:
    """At [a, b], to nine decimals: the weight that prefers a less its handicap, less that of b."""
    out = np.empty((ranks.shape[1], ranks.shape[1]))
    _net(ranks, np.broadcast_to(weights, len(ranks)), np.broadcast_to(handicaps, len(out)), out)
    return out


@helper
def _widen(onward: Array, out: Array) -> None:
    """`onward` takes a copy, since a loop over two rows of one array is not vectorised."""
    for via in range(len(out)):
        for b in range(len(out)):
            onward[b] = out[via, b]
        for a in range(len(out)):
            widths, first = out[a], out[a, via]
            if first > 0:
                for b in range(len(widths)):
                    widths[b] = max(widths[b], min(first, onward[b]))


@kernel
def _widest(scratch_row: Items, out: Items) -> None:
    _widen(scratch_row, out)


@kernel
def _reachable(scratch_row: Array, out: Array) -> None:
    _widen(scratch_row, out)


def widest_paths(margins: Floats) -> Items:
    """At [a, b]: the weakest win on the strongest path of wins from a to b, in some unit, or 0."""
    # Minima and maxima of integers vectorise; those of floats, which may be NaN, do not.
    widths: Items = np.ceil(margins.clip(0) * (2**30 / max(1, margins.max()))).astype(np.int32)
    _widest(widths[0].copy(), widths)
    return widths


@kernel
def _best_order(margins: Floats, scratch_gains: Floats, scratch_heads: Array, out: Ints) -> None:
    """For every subset, find the member to put first, given the best orders of smaller ones."""
    count = len(margins)
    scratch_gains[0] = 0
    for subset in range(1, 1 << count):
        best = -np.inf
        for head in range(count):
            if subset >> head & 1:
                gain = scratch_gains[subset ^ (1 << head)]
                for other in range(count):
                    gain += margins[head, other] * (subset >> other & 1)
                if gain > best + _NOISE:
                    best, scratch_heads[subset] = gain, head
        scratch_gains[subset] = best
    left = (1 << count) - 1
    for place in range(count):
        out[place] = scratch_heads[left]
        left ^= 1 << out[place]


@kernel
def _improve(margins: Floats, out: Ints) -> None:
    """Move one candidate at a time to its best place, until no move gains anything."""
    moved = True
    while moved:
        moved = False
        for start in range(len(out)):
            mover, target, best = out[start], start, 0.0
            for step in (-1, 1):
                gain, place = 0.0, start + step
                while 0 <= place < len(out):
                    gain -= step * margins[mover, out[place]]
                    if gain > best + _NOISE:
                        best, target = gain, place
                    place += step
            if target == start:  # neighbours that tie go into the order of ties
                while target and out[target - 1] > mover and margins[mover, out[target - 1]] == 0:
                    target -= 1
            step = 1 if target > start else -1
            for place in range(start, target, step):
                out[place] = out[place + step]
            out[target] = mover
            moved |= target != start


def kemeny_order(margins: Floats, exact: int) -> Ints:
    """An order that goes against as little of the margins as it can.

    Some best order keeps each strongly connected component of the wins together. Components of up
    to `exact` candidates are solved exactly, and larger ones by local search.
    """
    wins = margins > 0
    reaches = (wins | np.eye(len(wins), dtype=bool)).view(np.uint8)
    _reachable(reaches[0].copy(), reaches)
    component = (reaches & reaches.T).argmax(axis=1)
    # Whatever reaches a component reaches those after it too, so this count sorts them.
    order = np.lexsort((-wins.sum(axis=1), component, reaches.sum(axis=0)))
    sizes = np.bincount(component)
    for label in np.flatnonzero((sizes > 1) & (sizes <= exact)):
        members, subsets = np.flatnonzero(component == label), 1 << sizes[label]
        best, among = np.empty_like(members), margins[np.ix_(members, members)]
        _best_order(among, np.empty(subsets), np.empty(subsets, np.int8), best)
        order[component[order] == label] = members[best]
    _improve(margins, order)
    return order


@kernel
def _distil(outranks: Bools, scratch_leads: Ints, out: Ints) -> None:
    left, stage = len(out), 0
    while left:
        stage, best = stage + 1, -len(out)
        for a in range(len(out)):
            if out[a] == 0:
                best = max(best, scratch_leads[a])
        for a in range(len(out)):
            if out[a] == 0 and scratch_leads[a] == best:
                out[a], left = stage, left - 1
        for a in range(len(out)):
            if out[a] == stage:
                for b in range(len(out)):
                    scratch_leads[b] += np.int64(outranks[a, b]) - np.int64(outranks[b, a])


def distillation(outranks: Bools) -> Ints:
    """Each candidate's class, from 1: the best of those left, by outranking less outranked."""
    classes = np.zeros(len(outranks), np.int64)
    _distil(outranks, outranks.sum(axis=1) - outranks.sum(axis=0), classes)
    return classes
