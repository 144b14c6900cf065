"""Running methods over labelled collections, for the table of a paper. See docs/bench.md."""

import os
import time
from collections.abc import Callable, Iterator, Sequence

from rerank.bench import bundled, folders, store
from rerank.bench.collection import Collection, Source, shuffled
from rerank.bench.contender import Contender, contenders
from rerank.bench.results import INPUT, Comparison, Results, Row, Summary
from rerank.errors import PluginError, RerankError
from rerank.evaluation import evaluate, metric_steps
from rerank.ranking import Ranking

__all__ = [
    "DEFAULT_METHODS",
    "INPUT",
    "Collection",
    "Comparison",
    "Results",
    "Row",
    "Source",
    "Summary",
    "run",
    "shuffled",
]

DEFAULT_METHODS = ("auto", "cprr", "gnn", "rrf")

Folder = str | os.PathLike[str]
Views = tuple[str, ...]


def run(
    collections: Folder | Sequence[Folder | Source] = (),
    methods: str | Sequence[str] = DEFAULT_METHODS,
    *,
    metrics: str | Sequence[str] = "map",
    depth: int | None = None,
    reuse: bool = True,
    progress: Callable[[int, int, str], None] | None = None,
) -> Results:
    """Score methods on every view of some collections, and on each one's views fused.

    Args:
        collections: Folders with a `classes.txt` and a file for each view, or folders of those.
            Without any, it takes the examples and the data sets that scikit-learn ships.
        methods: Such as "auto", "cprr:k=10", or the chain "rrf+cprr". Re-rankers run on each
            view, and fusers on all of a collection's views. One that fails gets an `error`.
        metrics: As in `evaluate`.
        depth: Where to cut the inputs. By default lists stay whole, and others give 400 items.
        reuse: Whether to take earlier results for the same lists, settings and source code.
        progress: Called before each run, with its number, the total, and what it is.
    """
    sources = _sources([collections] if isinstance(collections, str | os.PathLike) else collections)
    titles = [methods] if isinstance(methods, str) else dict.fromkeys(methods)
    field = [contender for title in titles for contender in contenders(title)]
    total = sum(len(entered) for source in sources for _, entered in _heats(source, field))
    if not total:
        raise RerankError("fusers need a collection with several views. Add one, or a re-ranker.")

    judge, rows, started = _Judge(metrics, field, reuse), [], 0
    for source in sources:
        collection = source.load(depth)
        for views, entered in _heats(source, field):
            rows.append(Row(source.name, views, INPUT, judge.best_input(collection, views), 0.0))
            for contender in entered:
                started += 1
                if progress:
                    progress(started, total, f"{source.name} {'+'.join(views)}: {contender.title}")
                rows.append(judge.row(source.name, collection, views, contender))
    return Results(judge.metrics, rows)


def _sources(given: Sequence[Folder | Source]) -> list[Source]:
    if not given:
        return bundled.sources()
    made = [one for one in given if isinstance(one, Source)]
    return made + folders.sources([one for one in given if not isinstance(one, Source)])


def _heats(source: Source, field: list[Contender]) -> Iterator[tuple[Views, list[Contender]]]:
    """Each view with the re-rankers, and then all the views with the fusers."""
    rerankers = [contender for contender in field if contender.kind == "reranker"]
    fusers = [contender for contender in field if contender.kind == "fuser"]
    if rerankers:
        for view in source.views:
            yield (view,), rerankers
    if fusers and len(source.views) > 1:
        yield source.views, fusers


class _Judge:
    """Runs, times and scores contenders, unless it finds that done already."""

    def __init__(self, metrics: str | Sequence[str], field: list[Contender], reuse: bool) -> None:
        steps = metric_steps(metrics)
        if not steps:
            raise RerankError("name at least one metric.")
        self.metrics, self._reuse = list(steps), reuse
        measures = [step.method for step in steps.values()]
        self._code = {
            (one.title, one.kind): store.code_digest(m.function for m in one.methods + measures)
            for one in field
        }
        self._warm: set[tuple[str, str]] = set()

    def best_input(self, collection: Collection, views: Views) -> dict[str, float]:
        """The scores of the view that is best by the first metric."""
        found = [self._scores(collection.views[view], collection) for view in views]
        return max(found, key=lambda scores: scores[self.metrics[0]])

    def row(self, name: str, collection: Collection, views: Views, contender: Contender) -> Row:
        key = self._key(collection, views, contender)
        saved = store.load(key) if self._reuse else None
        try:
            figures = saved or self._measured(collection, views, contender)
        except Exception as error:  # the other methods go on
            expected = isinstance(error, RerankError | PluginError)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            return Row(name, views, contender.title, {}, error=cause)
        if not saved:
            store.save(key, figures)
        seconds = figures.pop(":seconds")
        return Row(name, views, contender.title, figures, seconds, reused=bool(saved))

    def _measured(
        self, collection: Collection, views: Views, contender: Contender
    ) -> dict[str, float]:
        if (contender.title, contender.kind) not in self._warm:
            self._warm.add((contender.title, contender.kind))
            contender.warm_up()
        start = time.perf_counter()
        result = contender(collection, views)
        seconds = time.perf_counter() - start
        # A deeper list would score more for that alone.
        result = result.cut(max(collection.views[view].depth for view in views))
        return self._scores(result, collection) | {":seconds": seconds}

    def _scores(self, ranking: Ranking, collection: Collection) -> dict[str, float]:
        return dict(evaluate(ranking, collection.classes, self.metrics))

    def _key(self, collection: Collection, views: Views, contender: Contender) -> str:
        parts: list[object] = [
            self._code[contender.title, contender.kind],
            contender.chain,
            self.metrics,
        ]
        for view in views:
            lists = collection.views[view]
            parts += [lists.items, lists.scores, lists.score_kind, collection.vectors.get(view)]
        return store.digest([*parts, collection.labels])
