"""Fitting trained fusers, and searching any chain's parameters with cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Literal, get_args, get_origin

import numpy as np

from rerank import registry
from rerank.alignment import align
from rerank.errors import RerankError
from rerank.evaluation import measure, metric_steps
from rerank.evaluation.judged import Rules, Truth
from rerank.kernels.types import Floats, Ints
from rerank.names import encode
from rerank.parameters import REQUIRED, Parameter
from rerank.pipeline import DEFAULT_RERANKER, Chain, Depth, plan, run_chain, trim
from rerank.ranking import Ranking
from rerank.registry import Step
from rerank.training import Fitted, Training

DEFAULT_TUNED = "learned"
_PASSES = 3
_WEIGHTS = (0, 0.25, 0.5, 1, 2, 4)
_FACTORS = (0.25, 0.5, 0.75, 1.5, 2, 4)

Steps = tuple[Step, ...]


@dataclass(frozen=True)
class Tuned:
    """The outcome of `tune`.

    Attributes:
        methods: The chain with its best settings on all queries, as `fuse` and `refine` take it.
        model: What its fuser learned from all queries, if it is a trained one.
        metric: What was maximised.
        cross_validated: The score on held-out queries, with everything chosen without them.
        training: The score of `methods` on the queries that chose them, which flatters it.
        inputs: The inputs' own scores.
    """

    methods: list[str]
    model: Fitted | None
    metric: str
    cross_validated: float
    training: float
    inputs: list[float]


class _Trials:
    """Runs chains on fixed inputs. Queries are numbered as the truth judges them."""

    def __init__(
        self, rankings: Sequence[Ranking], truth: Truth, rules: Rules, metric: str, depth: Depth
    ) -> None:
        self.inputs = align([trim(ranking, depth) for ranking in rankings])
        self._truth, self._rules, self._depth = truth, rules, depth
        self._metric = metric_steps([metric])
        self.judge = truth.judge(self.inputs[0], rules)
        self._seen: dict[str, Floats] = {}

    def scores(self, ranking: Ranking) -> Floats:
        [values] = measure(
            self._truth.judge(ranking, self._rules), self._metric, ranking.depth
        ).values()
        return values

    def fit(self, step: Step, queries: Ints) -> Fitted:
        assert step.method.fit is not None
        queries = queries[self.judge.rows[queries] >= 0]
        training = Training(
            self.inputs,
            self.judge.rows[queries],
            lambda ranking: self._truth.judge(ranking, self._rules).judged(queries),
        )
        names = [
            ranking.origin.path and PurePath(ranking.origin.path).name for ranking in self.inputs
        ]
        values = step.method.fit(training, **step.settings_for(step.method.fit))
        return Fitted([step.spec], [np.asarray(row, np.float64) for row in values], names)

    def run(self, steps: Steps, known: Ints) -> Floats:
        """Every query's score, after learning from the `known` ones if the chain learns."""
        if steps[0].method.fit is not None:
            fitted = steps[0].given(model=self.fit(steps[0], known))
            return self.scores(run_chain([fitted, *steps[1:]], self.inputs, self._depth))
        key = repr([(step.settings, step.top) for step in steps])
        if key not in self._seen:
            self._seen[key] = self.scores(run_chain(steps, self.inputs, self._depth))
        return self._seen[key]

    def merit(self, steps: Steps, known: Ints) -> float:
        """The mean score on the known queries. A chain that learns is tried on half at a time."""
        if steps[0].method.fit is None or len(known) < 2:
            return float(self.run(steps, known)[known].mean())
        halves = known[::2], known[1::2]
        return sum(self.run(steps, a)[b].sum() for a, b in (halves, halves[::-1])) / len(known)


def fit(rankings: Sequence[Ranking], truth: Truth, method: str, **settings: Any) -> Fitted:
    """Fit a trained fuser on all judged queries, for `fuse(rankings, method, model=...)`."""
    step = registry.step(method, "fuser", **settings)
    if step.method.fit is None:
        raise RerankError(f"{step.method.name} learns nothing. To choose its parameters, use tune.")
    trials = _Trials(rankings, truth, Rules(), "map", None)
    return trials.fit(step, np.arange(len(trials.judge.queries)))


def tune(
    rankings: Sequence[Ranking],
    truth: Truth,
    method: Chain | None = None,
    *,
    metric: str | None = None,
    folds: int = 5,
    depth: Depth = None,
    rules: Rules = Rules(),  # noqa: B008
    **data: Any,
) -> Tuned:
    """Search a chain's parameters and weights, one at a time, for the best mean of a metric.

    Args:
        rankings: The inputs: one to re-rank, or several to fuse.
        truth: Classes, Qrels or Answers.
        method: As for `fuse` or `refine`. Parameters that it sets stay as they are.
        metric: By default the first of the truth's.
        folds: Into how many parts the queries are split. With classes, a class stays in one part.
        depth: As for `fuse`.
        rules: The further options of `evaluate`.
        data: The `bank` or `features` that the methods need.
    """
    fuses = len(rankings) > 1
    chain = method or (DEFAULT_TUNED if fuses else DEFAULT_RERANKER)
    start = tuple(plan(chain, "fuser" if fuses else "reranker", **data))
    metric = metric or truth.default_metrics[0]
    trials = _Trials(rankings, truth, rules, metric, depth)
    groups = np.arange(len(trials.judge.queries))
    if trials.judge.classes is not None and len(encode(trials.judge.classes)[0]) >= folds:
        groups = np.array(encode(trials.judge.classes)[1], int)
    if not 2 <= folds <= groups.max() + 1:
        raise RerankError(f"give from 2 to {groups.max() + 1} folds, one for each query at most.")
    fold_of = (np.random.default_rng(0).permutation(groups.max() + 1) % folds)[groups]

    def choose(known: Ints) -> Steps:
        return _climb(start, len(rankings), lambda steps: trials.merit(steps, known))

    held_out = np.zeros(len(groups))
    for fold in range(folds):
        known = np.flatnonzero(fold_of != fold)
        held_out[fold_of == fold] = trials.run(choose(known), known)[fold_of == fold]
    everyone = np.arange(len(groups))
    best = choose(everyone)
    methods = [step.spec for step in best]
    return Tuned(
        methods,
        replace(trials.fit(best[0], everyone), chain=methods) if best[0].method.fit else None,
        metric,
        float(held_out.mean()),
        float(trials.run(best, everyone).mean()),
        [float(trials.scores(ranking).mean()) for ranking in trials.inputs],
    )


def _climb(start: Steps, inputs: int, merit: Callable[[Steps], float]) -> Steps:
    """Coordinate ascent from the defaults. A change must be strictly better to stay."""
    free = [
        (place, parameter, part)
        for place, step in enumerate(start)
        for parameter in step.method.parameters.values()
        if parameter.keyword not in step.settings and parameter.default not in (REQUIRED, None)
        for part in (range(inputs) if parameter.name == "weights" else [0])
    ]
    best, highest = start, merit(start) if free else 0
    for _ in range(_PASSES):
        before = highest
        for place, parameter, part in free:
            current = best[place].settings.get(parameter.keyword, parameter.default)
            for value in list(_alternatives(parameter, current, part, inputs)):
                changed = replace(
                    best[place], settings=best[place].settings | {parameter.keyword: value}
                )
                trial = (*best[:place], changed, *best[place + 1 :])
                try:
                    score = merit(trial)
                except RerankError:  # the method refuses this combination
                    continue
                if score > highest + 1e-9:
                    best, highest = trial, score
        if highest == before:
            break
    return best


def _alternatives(parameter: Parameter, current: Any, part: int, inputs: int) -> Iterator[Any]:
    """The values to try in place of the current one, from the parameter's type and range."""
    bounds, values = parameter.bounds, list[Any]()
    if parameter.name == "weights":
        current = list(current or [1.0] * inputs)
        values = [[*current[:part], float(weight), *current[part + 1 :]] for weight in _WEIGHTS]
    elif get_origin(parameter.type) is Literal:
        values = list(get_args(parameter.type))
    elif parameter.type is bool:
        values = [not current]
    elif parameter.type is int:
        values = sorted({round(current * f) for f in _FACTORS} | {current - 1, current + 1})
    elif parameter.type is float:
        near = [(current or 1) * factor for factor in _FACTORS]
        if bounds and np.isfinite(bounds.high):  # what matters may be the distance from the top
            near += [bounds.high - (bounds.high - current) * factor for factor in _FACTORS]
        values = sorted({float(f"{value:.3g}") for value in near})
    return (value for value in values if value != current and (bounds is None or value in bounds))
