"""Fitting trained fusers, and searching any chain's parameters with cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self, TypeVar, get_args, get_origin

import numpy as np

from rerank import registry
from rerank.data.judged import Judged
from rerank.data.training import Fitted, Training
from rerank.errors import RerankError
from rerank.evaluation.judge import Rules, Truth
from rerank.evaluation.scorer import Scorer, checked_metrics, lists_in, shared_rules
from rerank.frame.alignment import align
from rerank.frame.pipeline import DEFAULT_RERANKER, Chain, plan, run_chain, trim
from rerank.kernels.types import PADDING, Floats, Ints
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth
from rerank.ranking.names import encode
from rerank.registry import Step
from rerank.registry.parameters import REQUIRED, Parameter

DEFAULT_TUNED = "learned"
_PASSES = 3
_WEIGHTS = (0, 0.25, 0.5, 1, 2, 4)
_FACTORS = (0.25, 0.5, 0.75, 1.5, 2, 4)

A = TypeVar("A")
R = TypeVar("R")

Steps = tuple[Step, ...]
Changes = tuple[dict[str, Any], ...]
"""For each step of a chain, the settings that the search has chosen."""
Trial = tuple[Changes, Ints | None]
"""Settings to try, and the queries to learn from if the chain learns."""


@dataclass(frozen=True)
class Tuned:
    """The outcome of `tune`.

    Attributes:
        methods: The chain with its best settings on all queries, as `fuse` and `refine` take it.
        model: The same chain, with what its fuser learned from all queries if it is a trained one.
            `write_model` saves it, and `fuse` and `refine` take it as `model`.
        metric: What was maximised.
        cross_validated: The score on held-out queries, with everything chosen without them.
        training: The score of `methods` on the queries that chose them, which flatters it.
        inputs: The inputs' own scores.
    """

    methods: list[str]
    model: Fitted
    metric: str
    cross_validated: float
    training: float
    inputs: list[float]


@dataclass(frozen=True)
class Task:
    """What to tune, and by what."""

    start: Steps
    inputs: int
    truth: Truth
    rules: Rules
    metric: dict[str, Step]
    depth: Depth

    @classmethod
    def of(
        cls,
        inputs: int,
        truth: Truth,
        method: Chain | None,
        metric: str | None,
        depth: Depth,
        rules: Rules,
        data: dict[str, Any],
    ) -> Self:
        chain = method or (DEFAULT_TUNED if inputs > 1 else DEFAULT_RERANKER)
        start = tuple(plan(chain, "fuser" if inputs > 1 else "reranker", **data))
        steps = checked_metrics(truth, metric and [metric])
        return cls(start, inputs, truth, rules, dict([next(iter(steps.items()))]), depth)

    def steps(self, changes: Changes) -> Steps:
        pairs = zip(self.start, changes, strict=True)
        return tuple(replace(step, settings=step.settings | changed) for step, changed in pairs)


class Trials:
    """Runs chains on fixed inputs. Queries are numbered as the truth judges them."""

    def __init__(self, rankings: Sequence[Ranking], task: Task) -> None:
        self.inputs = align([trim(ranking, task.depth) for ranking in rankings])
        omitting = [ranking.omits_query for ranking in self.inputs]
        self._task = replace(task, rules=shared_rules(omitting, task.truth, task.rules)[0])
        self.judge = task.truth.judge(self.inputs[0], self._task.rules)

    def scores(self, ranking: Ranking) -> Floats:
        """Each query's value, weighted so that their mean is the metric's."""
        task = self._task
        evaluation = Scorer(ranking, task.truth, task.rules, task.metric).evaluation()
        [(metric, values)] = evaluation.per_query.items()
        return values * evaluation.weights(metric)

    def fit(self, step: Step, queries: Ints) -> Fitted:
        names = [ranking.origin.file_name for ranking in self.inputs]
        if step.method.fit is None:
            return Fitted([step.spec], [np.empty(0) for _ in names], names)
        queries = queries[self.judge.rows[queries] >= 0]

        def judged(ranking: Ranking) -> Judged:
            judge = self._task.truth.judge(ranking, self._task.rules)
            lists = lists_in(ranking, judge.rows[queries])
            # Ignored results keep their places, so that a hit stays in its item's column.
            return judge.judged(queries, np.where(judge.ignored(queries, lists), PADDING, lists))

        training = Training(self.inputs, self.judge.rows[queries], judged)
        values = step.method.fit(training, **step.settings_for(step.method.fit))
        return Fitted([step.spec], [np.asarray(row, np.float64) for row in values], names)

    def model(self, changes: Changes) -> Fitted:
        """What the chain's first method learns from all queries, which may be nothing."""
        return self.fit(self._task.steps(changes)[0], np.arange(len(self.judge.queries)))

    def run(self, trial: Trial) -> Floats | RerankError:
        """Every query's score, or why the method refuses these settings."""
        changes, known = trial
        first, *rest = self._task.steps(changes)
        try:
            if known is not None:
                first = first.given(model=self.fit(first, known))
            return self.scores(run_chain([first, *rest], self.inputs, self._task.depth))
        except RerankError as error:
            return error.with_traceback(None)  # which would keep the lists alive


class Runner(Protocol):
    """Has the `Trials`, here or on a cluster."""

    def ask(self, piece: Callable[[Trials], R]) -> R: ...
    def map(self, piece: Callable[[Trials, A], R], inputs: Sequence[A]) -> list[R]: ...


@dataclass(frozen=True)
class _Here:
    trials: Trials

    def ask(self, piece: Callable[[Trials], R]) -> R:
        return piece(self.trials)

    def map(self, piece: Callable[[Trials, A], R], inputs: Sequence[A]) -> list[R]:
        return [piece(self.trials, one) for one in inputs]


class _Scores:
    """Runs trials several at a time. Those of a chain that learns nothing are run only once."""

    def __init__(self, runner: Runner, task: Task) -> None:
        self._runner, self._learns = runner, task.start[0].method.fit is not None
        self._seen: dict[str, Floats | RerankError] = {}

    def _run(self, tried: Sequence[Changes], known: Sequence[Ints]) -> list[Floats | RerankError]:
        if self._learns:
            return self._runner.map(Trials.run, list(zip(tried, known, strict=True)))
        new = {
            repr(changes): (changes, None) for changes in tried if repr(changes) not in self._seen
        }
        self._seen.update(zip(new, self._runner.map(Trials.run, list(new.values())), strict=True))
        return [self._seen[repr(changes)] for changes in tried]

    def of(self, changes: Changes, known: Ints) -> Floats:
        """Every query's score, after learning from the `known` ones if the chain learns."""
        [found] = self._run([changes], [known])
        if isinstance(found, RerankError):
            raise found
        return found

    def merits(self, tried: Sequence[Changes], known: Ints) -> list[float | RerankError]:
        """Mean scores on the known queries. A chain that learns is tried on half at a time."""
        taught = [known[::2], known[1::2]] if self._learns and len(known) > 1 else [known]
        found = iter(self._run([one for one in tried for _ in taught], taught * len(tried)))

        def merit(runs: list[Any]) -> float | RerankError:
            if refused := [run for run in runs if isinstance(run, RerankError)]:
                return refused[0]
            totals = (run[tested].sum() for run, tested in zip(runs, taught[::-1], strict=True))
            return float(sum(totals) / len(known))

        return [merit([next(found) for _ in taught]) for _ in tried]


def fit(rankings: Sequence[Ranking], truth: Truth, method: str, **settings: Any) -> Fitted:
    """Fit a trained fuser on all judged queries, for `fuse(rankings, method, model=...)`."""
    step = registry.step(method, "fuser", **settings)
    if step.method.fit is None:
        raise RerankError(f"{step.method.name} learns nothing. To choose its parameters, use tune.")
    trials = Trials(rankings, Task((step,), len(rankings), truth, Rules(), {}, None))
    return trials.model(({},))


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
    task = Task.of(len(rankings), truth, method, metric, depth, rules, data)
    return search(_Here(Trials(rankings, task)), task, folds)


def search(runner: Runner, task: Task, folds: int) -> Tuned:
    count, classes = runner.ask(lambda trials: (len(trials.judge.queries), trials.judge.classes))
    groups = everyone = np.arange(count)
    if classes is not None and len(encode(classes)[0]) >= folds:
        groups = np.array(encode(classes)[1], int)
    if not 2 <= folds <= groups.max() + 1:
        raise RerankError(f"give from 2 to {groups.max() + 1} folds, one for each query at most.")
    fold_of = (np.random.default_rng(0).permutation(groups.max() + 1) % folds)[groups]
    scores = _Scores(runner, task)

    def choose(known: Ints) -> Changes:
        return _climb(task, lambda tried: scores.merits(tried, known))

    held_out = np.zeros(count)
    for fold in range(folds):
        known = np.flatnonzero(fold_of != fold)
        held_out[fold_of == fold] = scores.of(choose(known), known)[fold_of == fold]
    best = choose(everyone)
    methods = [step.spec for step in task.steps(best)]
    model = replace(runner.ask(lambda trials: trials.model(best)), chain=methods)
    return Tuned(
        methods,
        model,
        next(iter(task.metric)),
        float(held_out.mean()),
        float(scores.of(best, everyone).mean()),
        runner.ask(lambda trials: [float(trials.scores(one).mean()) for one in trials.inputs]),
    )


def _climb(task: Task, merits: Callable[[list[Changes]], list[float | RerankError]]) -> Changes:
    """Coordinate ascent from the defaults. A change must be strictly better to stay."""
    free = [
        (place, parameter, part)
        for place, step in enumerate(task.start)
        for parameter in step.method.parameters.values()
        if parameter.keyword not in step.settings and parameter.default not in (REQUIRED, None)
        for part in (range(task.inputs) if parameter.name == "weights" else [0])
    ]
    best: Changes = tuple({} for _ in task.start)
    highest = merits([best])[0] if free else 0.0
    if isinstance(highest, RerankError):
        raise highest
    for _ in range(_PASSES):
        before = highest
        for place, parameter, part in free:
            current = best[place].get(parameter.keyword, parameter.default)
            tried = [
                (*best[:place], best[place] | {parameter.keyword: value}, *best[place + 1 :])
                for value in _alternatives(parameter, current, part, task.inputs)
            ]
            for trial, score in zip(tried, merits(tried), strict=True):
                if not isinstance(score, RerankError) and score > highest + 1e-9:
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
