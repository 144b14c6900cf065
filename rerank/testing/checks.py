"""The checks. Each returns what it saw, or None if it does not apply, or raises a Fault."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rerank.errors import PluginError, RerankError
from rerank.evaluation.judge import Rules
from rerank.kernels.blocks import threads
from rerank.kernels.rows import renumber
from rerank.kernels.types import PADDING, Bools, Ints
from rerank.ranking import Ranking
from rerank.testing import samples
from rerank.testing.growth import memory_growth, time_growth
from rerank.testing.samples import Lists
from rerank.testing.subject import Fault, Result, Sample, Subject

# Sums round differently in another order, and so may swap a few all but equal scores.
_ROUNDING = 0.002

_CURES = {
    "without scores": 'Declare needs="scores", or use toolbox.relative_distances.',
    "ragged": "Only cells with ranking.items >= 0 hold an item, and only those have a score.",
    "empty": "A query may have no results; ranking.lengths tells. For shares, use toolbox.ratio.",
    "not items": 'If it looks up the items\' own lists, declare needs="collection".',
    "depths": 'Declare needs="equal depths", or use toolbox.combine.',
    "infinite": "Use toolbox.finite_scores.",
    "the same": "Do not divide by a range that may be 0.",
}
_TINY = "Assume no size: a list may be shorter than k, and there may be one query or one item."


def _validate(subject: Subject, sample: Sample, result: Result) -> None:
    """What the frame lets pass, since it can work with it."""
    if not isinstance(result, Ranking):
        if not np.isfinite(result).all():
            raise Fault("A value is NaN or infinite, which spoils the mean. Return 0 there.")
        return
    if len(result) != sample.size[0]:
        raise Fault(f"{sample.size[0]} queries got {len(result)} lists. Return one for each.")
    if not isinstance(sample, Lists):
        return
    inputs = subject.inputs(sample)
    longest = np.max([ranking.lengths for ranking in inputs], axis=0)
    if (short := result.lengths < longest).any():
        row = short.argmax()
        raise Fault(
            f"List {row} went in with {longest[row]} items and came out with "
            f"{result.lengths[row]}. Keep the rest: toolbox.followed_by(result, ranking)."
        )
    if _finite(inputs[0]) and not _finite(result):
        raise Fault("A listed item's score is infinite. Avoid dividing by 0, and log(0).")


def _finite(ranking: Ranking) -> bool:
    return ranking.scores is None or np.isfinite(ranking.scores[ranking.items != PADDING]).all()


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, Ranking):
        return _same([a.items, a.scores], [b.items, b.scores])
    if isinstance(a, dict):
        return _same(list(a.items()), list(b.items()))
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return bool(np.array_equal(a, b))


def _differences(a: Result, b: Result) -> Bools:
    """Where two results differ, other than in the order of items with equal scores."""
    if not isinstance(a, Ranking) or not isinstance(b, Ranking):
        return np.asarray(~np.isclose(np.asarray(a), np.asarray(b)))[:, None]
    if a.depth != b.depth:
        return np.ones(a.items.shape, bool)
    differs: Bools = a.items != b.items
    if a.scores is None or b.scores is None:
        return differs
    level = np.isclose(a.scores[:, 1:], a.scores[:, :-1], atol=0)
    # The last item may be tied with one that did not make the list.
    tied = np.pad(level, ((0, 0), (1, 0))) | np.pad(level, ((0, 0), (0, 1)), constant_values=True)
    differs &= ~(tied & np.isclose(a.scores, b.scores, atol=0))
    return differs


def _rows(result: Result, rows: Ints) -> Result:
    if not isinstance(result, Ranking):
        return result[rows]
    scores = None if result.scores is None else result.scores[rows]
    return result.replace(items=result.items[rows], scores=scores)


def _compare(a: Result, b: Result, cause: str) -> None:
    if (differs := _differences(a, b)).mean() > _ROUNDING:
        raise Fault(f"{differs.any(axis=1).sum()} of {len(differs)} queries got another {cause}")


def valid_output(subject: Subject) -> str:
    _validate(subject, subject.ordinary, subject.result)
    return (
        "a finite value for each query" if subject.kind == "metric" else "whole lists, no repeats"
    )


def input_unchanged(subject: Subject) -> str:
    sample = subject.ordinary.copy()
    if subject.kind == "metric" and isinstance(sample, Lists):
        judge = sample.truth().judge(sample.views[0], Rules())
        judged = judge.judged(np.arange(len(judge.rows)), sample.views[0].items[judge.rows])
        parts = {
            f"judged.{key}": part for key, part in (vars(judged) | {"hits": judged.hits}).items()
        }
        before = copy.deepcopy(parts)
        subject.step(judged)
    else:
        before = subject.ordinary.parts()
        subject.run(sample)
        parts = sample.parts()
    for name in parts:
        if not _same(before[name], parts[name]):
            raise Fault(
                f"It changed {name}, which others go on using. Work on a .copy(), and mind that "
                "*=, .sort() and out= write in place."
            )
    return "unchanged"


def same_twice(subject: Subject) -> str:
    if not _same(subject.result, subject.run(subject.ordinary.copy())):
        raise Fault(
            "Two runs on one input differ. Seed what is random, as in np.random.default_rng(0) "
            "inside the function, and keep nothing between calls."
        )
    return "the same result twice"


def any_threads(subject: Subject) -> str | None:
    if subject.kind == "ranker":  # its threads are those of BLAS, whose last digits vary with them
        return None
    sample, results = samples.large(1700, depth=40), []  # enough for several blocks
    for count in (1, 3):
        with threads(count):
            results.append(subject.run(sample.copy()))
    if not _same(*results):
        raise Fault(
            "One thread and three give different results. In map_blocks, let each block write "
            "only to its own rows, and read nothing that another writes."
        )
    return "the same result on one and on three"


def renumbering(subject: Subject) -> str:
    sample = subject.ordinary
    new = np.random.default_rng(0).permutation(sample.size[1])
    expected, found = subject.result, subject.run(sample.renumbered(new).copy())
    cause = (
        "result once the items were renumbered. Let no item's number count. For ties, use "
        "ranking.reorder, which keeps their order, or show them with as_scores=True."
    )
    _compare(expected, _numbered_back(found, sample, new), cause)
    if isinstance(sample, Lists):
        sample = sample.ragged()
        try:
            expected, found = subject.run(sample.copy()), subject.run(sample.renumbered(new))
        except (PluginError, RerankError):  # the check of odd inputs reports it
            return "changes nothing but ties, in full lists"
        cause = (
            "result once the items of ragged lists were renumbered. Padding is -1, so "
            "array[ranking.items] reads the last item there: mask it with ranking.items >= 0."
        )
        _compare(expected, _numbered_back(found, sample, new), cause)
    return "changes nothing but ties"


def _numbered_back(result: Result, sample: Sample, new: Ints) -> Result:
    if isinstance(result, Ranking):
        result = result.replace(items=renumber(result.items, np.argsort(new)))
    return _rows(result, new) if sample.collection else result


def odd_inputs(subject: Subject) -> str:
    failures = {}
    for name, sample in (odd := subject.odd()).items():
        try:
            _validate(subject, sample, subject.run(sample.copy()))
        except (Fault, PluginError, RerankError) as error:
            failures[name] = error
    if not failures:
        single = ", single-query" if subject.takes_any_queries else ""
        return f"{len(odd)} cases: ragged, empty, tiny{single}"
    first, *others = failures
    cure = next((cure for word, cure in _CURES.items() if word in first), _TINY)
    also = f"\nIt also fails on: {'; '.join(others)}." if others else ""
    raise Fault(f"On {first}:\n{failures[first]}\n{cure}{also}")


def per_query(subject: Subject) -> str | None:
    if not (subject.method.per_query or subject.kind == "metric") or not subject.takes_any_queries:
        return None
    whole = subject.ordinary.queries(np.arange(40))
    rows = np.arange(0, 40, 8)
    together = subject.run(whole.copy())
    cure = (
        "A metric gets its queries in blocks, so compute each value from its own row."
        if subject.kind == "metric"
        else "Use each query's own lists alone, or take per_query=True out."
    )
    for row in rows[:, None]:
        alone, among = subject.run(whole.queries(row).copy()), _rows(together, row)
        if isinstance(among, Ranking):
            among = among.cut(int(among.lengths.max()))
        if _differences(among, alone).any():
            raise Fault(f"Query {row[0]} gets another result alone than among others. {cure}")
    return "a query alone gets the same result"


def effect(subject: Subject) -> str:
    sample, result = subject.ordinary, subject.result
    if not isinstance(sample, Lists):
        assert isinstance(result, Ranking)
        chance = np.mean(1 / np.arange(1, sample.size[1] + 1))
        return f"MAP {sample.map(result):.4f} on generated scenes; chance is {chance:.4f}"
    if not isinstance(result, Ranking):
        view = sample.views[0]
        hits_first = view.reorder(sample.labels[view.items] == sample.labels[:, None])
        best = np.mean(np.asarray(subject.run(replace(sample, views=(hits_first,)))))
        return f"{result.mean():.4f} on generated lists, {best:.4f} with the hits first"
    before = max(map(sample.map, subject.inputs(sample)))
    after = sample.map(result.cut(sample.views[0].depth))
    start = "the best input's " if subject.kind == "fuser" else ""
    return f"{start}MAP {before:.4f} → {after:.4f} ({round(after, 4) - round(before, 4):+.4f})"


CHECKS: dict[str, tuple[Callable[[Subject], str | None], tuple[str, ...]]] = {
    "output": (valid_output, ()),
    "input": (input_unchanged, ("output",)),
    "repeatable": (same_twice, ("output",)),
    "threads": (any_threads, ("output", "repeatable")),
    "renumbering": (renumbering, ("output", "repeatable")),
    "odd inputs": (odd_inputs, ("output",)),
    "per query": (per_query, ("output", "repeatable")),
    "memory": (memory_growth, ("output", "input")),
    "time": (time_growth, ("output", "input", "memory")),
    "effect": (effect, ("output",)),
}
"""Each check by name, and those without which it would mislead, or exhaust the machine."""
