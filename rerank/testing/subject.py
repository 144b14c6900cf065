"""A method under test: which samples suit it, and running it on one as a user would."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, get_args

import numpy as np

from rerank.data.features import Features
from rerank.data.training import Fitted
from rerank.errors import PluginError, RerankError
from rerank.evaluation import evaluate
from rerank.frame.pipeline import run_chain
from rerank.kernels.types import Floats
from rerank.ranking import Ranking
from rerank.registry import Step
from rerank.registry.parameters import REQUIRED
from rerank.testing import samples, scenes
from rerank.testing.samples import Lists
from rerank.testing.scenes import Scenes
from rerank.text_to_image.retrieval import rank
from rerank.tuning.search import fit

Sample = Lists | Scenes
Result = Ranking | Floats
"""Lists, or a metric's value for each query."""


class Fault(Exception):
    """What a check found, and what to change."""


def _completed(step: Step) -> Step:
    """The step with some valid value for each number or choice that has no default."""
    values: dict[str, Any] = {}
    for name, parameter in step.method.parameters.items():
        if parameter.default is REQUIRED and parameter.keyword not in step.settings:
            for value in (*get_args(parameter.type), 0.5, 5, 1, 100):
                with suppress(RerankError):
                    values.setdefault(name, parameter.convert(value))
    return step.given(**values)


class Subject:
    """A method with its settings. The data that it asks for comes from the sample."""

    def __init__(self, step: Step) -> None:
        self.step, self.method, self.kind = _completed(step), step.method, step.method.kind
        self.ordinary: Sample = scenes.scenes() if self.kind == "ranker" else samples.collection()
        self.large: Callable[[int], Sample] = (
            scenes.scenes if self.kind == "ranker" else samples.large
        )

    def odd(self) -> dict[str, Sample]:
        """The odd samples that meet its needs."""
        if self.kind == "ranker":
            return dict(scenes.odd())
        return {
            name: sample
            for name, sample in samples.odd().items()
            if (sample.collection or self.takes_any_queries)
            and (sample.views[0].scores is not None or "scores" not in self.method.needs)
        }

    @cached_property
    def result(self) -> Result:
        """What it makes of the ordinary sample."""
        return self.run(self.ordinary.copy())

    @cached_property
    def takes_any_queries(self) -> bool:
        """False if it declares that it needs a collection, or leaves saying so to the toolbox."""
        try:
            self.run(self.ordinary.queries(np.arange(20)))
        except (RerankError, PluginError) as error:
            return isinstance(error, PluginError) or "a collection" not in str(error)
        return True

    def inputs(self, sample: Lists) -> list[Ranking]:
        return list(sample.views if self.kind == "fuser" else sample.views[:1])

    def run(self, sample: Sample) -> Result:
        if isinstance(sample, Scenes):
            return rank(sample.dataset(), self.step.spec, depth="all")
        if self.kind == "metric":
            spec = self.step.spec
            return evaluate(sample.views[0], sample.truth(), [spec]).per_query[spec]
        return run_chain([self.step.given(**self._data(sample))], self.inputs(sample), "all")

    def _data(self, sample: Lists) -> dict[str, Any]:
        """Optional data is left out, as most users will."""
        wanted = [key for key, p in self.method.parameters.items() if p.default is REQUIRED]
        makers: dict[str, Callable[[], Any]] = {
            "features": lambda: Features(sample.vectors),
            "bank": lambda: sample.views[1],
            "model": lambda: self._model,
        }
        return {name: make() for name, make in makers.items() if name in wanted}

    @cached_property
    def _model(self) -> Fitted:
        """Learned from another collection than the one that is scored."""
        other = samples.collection(2)
        return fit(other.views, other.classes(), self.step.spec)
