"""A method or a chain that takes part in a benchmark."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rerank import registry
from rerank.bench.collection import Collection, shuffled
from rerank.errors import RerankError
from rerank.frame.pipeline import fuse, plan, refine
from rerank.ranking import Ranking
from rerank.registry import Kind, Method


@dataclass(frozen=True)
class Contender:
    """One column of the table, as it runs on single views or on fusions.

    Attributes:
        title: As typed, such as `rrf+cprr:k=10`.
        chain: The same, step by step.
        kind: That of the first step.
        methods: The steps' methods.
    """

    title: str
    chain: list[str]
    kind: Kind
    methods: list[Method]

    def __call__(self, collection: Collection, views: tuple[str, ...]) -> Ranking:
        rankings = [collection.views[view] for view in views]
        if self.kind == "fuser":
            return fuse(rankings, self.chain)
        [view] = views
        takes_vectors = any("features" in method.parameters for method in self.methods)
        if takes_vectors and view in collection.vectors:
            return refine(rankings[0], self.chain, features=collection.vectors[view])
        return refine(rankings[0], self.chain)

    def warm_up(self) -> None:
        """Run on a small collection, so that loading and compiling are not timed."""
        points = np.random.default_rng(0).normal(size=(100, 4))
        small = shuffled(np.zeros(100), {}, {"a": points[:, :3], "b": points[:, 1:]})
        with suppress(Exception):  # a failure that matters comes again, and is then reported
            self(small, ("a", "b") if self.kind == "fuser" else ("a",))


def contenders(title: str) -> list[Contender]:
    """Check `name:key=value+name...`. Some methods, such as `auto`, both re-rank and fuse."""
    chain = [step.strip() for step in re.split(r"\+(?=\s*[^\W\d])", title)]
    kinds: tuple[Kind, ...] = ("reranker", "fuser")
    found, refusals = [], []
    for kind in kinds:
        try:
            methods = [step.method for step in plan(chain, kind)]
        except RerankError as error:
            refusals.append(error)
        else:
            found.append(Contender(title, chain, kind, methods))
    if not found:
        first = registry.find(chain[0].partition(":")[0], *kinds)
        raise refusals[kinds.index(first.kind)]
    return found
