"""Running work on a Dask cluster."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from rerank import evaluation
from rerank.cluster import jobs, sources, workers
from rerank.cluster.results import deliver
from rerank.cluster.sources import Lists, Stored, Vectors, lists_source, vectors_source
from rerank.cluster.workers import Job
from rerank.errors import RerankError
from rerank.evaluation import Evaluation
from rerank.evaluation.judge import Rules, Truth
from rerank.formats.streams import PathLike
from rerank.frame import pipeline
from rerank.frame.pipeline import Chain, default_fuser, plan
from rerank.gallery.index import GalleryIndex
from rerank.neighbours.search import Distance
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth
from rerank.ranking.options import Options
from rerank.ranking.paged import PART_CELLS
from rerank.registry import Step
from rerank.tuning import search as tuning


class Cluster:
    """A connection to a Dask scheduler, made on first use, for data that stays in files.

    The methods are those of `rerank`, and give the same results. Their inputs may also be paths,
    which the workers read. With `output`, the workers write a folder of parts there, and the
    result is a `Stored` path. Without it the result is gathered here.

    Args:
        address: Such as "tcp://host:8786"; or a `distributed.Client`, which is left open.
    """

    def __init__(self, address: Any) -> None:
        self._address = address
        self._client: Any = None
        self._checked = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._client is not None and self._client is not self._address:
            self._client.close()
        self._client, self._checked = None, False

    def needs_one_machine(self, reason: str | None) -> None:
        """Refuse work that does not distribute, if there is a reason why."""
        if reason is not None:
            raise RerankError(f"{reason} Run it without `Cluster`.")

    def open(self, paths: Sequence[PathLike], options: Options) -> list[Stored]:
        """The inputs in some files, which a worker reads."""
        files = [(Stored(sources.absolute(path), options), str(path)) for path in paths]
        found = self._job(tuple).map(lambda _, file: _described(*file), files)
        return [source for inputs in found for source in inputs]

    def knn(
        self,
        features: Vectors,
        queries: Vectors | None = None,
        *,
        distance: Distance = "cosine",
        depth: Depth = None,
        output: PathLike | None = None,
    ) -> Any:
        sets = [vectors_source(given) for given in (features, queries) if given is not None]
        return deliver(self._job(partial(jobs.neighbours, sets, distance, depth)), output)

    def fuse(
        self,
        rankings: Sequence[Lists],
        method: Chain | None = None,
        *,
        depth: Depth = None,
        output: PathLike | None = None,
        **settings: Any,
    ) -> Any:
        if not isinstance(rankings, list | tuple) or not rankings:
            raise RerankError("fuse takes a list of Rankings or paths.")
        method = method or default_fuser(settings)
        return self._chain(rankings, plan(method, "fuser", **settings), depth, output)

    def refine(
        self,
        ranking: Lists,
        method: Chain | None = None,
        *,
        gallery: Lists | GalleryIndex | None = None,
        depth: Depth = None,
        output: PathLike | None = None,
        **settings: Any,
    ) -> Any:
        """With `gallery`, as `GalleryIndex` does. One worker re-ranks the gallery first."""
        if isinstance(gallery, GalleryIndex):
            job = self._job(partial(jobs.Queries, lists_source(ranking), depth, gallery))
            return deliver(job, output)
        method = method or pipeline.default_reranker(settings)
        steps = plan(method, "reranker", **settings)
        if gallery is None:
            return self._chain([ranking], steps, depth, output)
        queries = partial(jobs.Queries, lists_source(ranking), depth)
        fit = partial(_fit, lists_source(gallery), steps, pipeline.title(method))
        index = self._job(fit, steps).keep(lambda index: index)
        return deliver(self._job(queries, (), index), output)

    def evaluate(
        self, ranking: Lists, truth: Truth, metrics: str | Sequence[str] | None = None, **rules: Any
    ) -> Evaluation:
        source, steps = lists_source(ranking), evaluation.checked_metrics(truth, metrics)
        job = self._job(partial(_scorer, source, truth, Rules(**rules), steps), steps.values())
        shares = job.ask(lambda scorer: scorer.shares(PART_CELLS))
        found = job.map(evaluation.Scorer.values, shares)
        return job.ask(evaluation.Scorer.blank).filled(steps, found)

    def tune(
        self,
        rankings: Sequence[Lists],
        truth: Truth,
        method: Chain | None = None,
        *,
        metric: str | None = None,
        folds: int = 5,
        depth: Depth = None,
        rules: Rules = Rules(),  # noqa: B008
        **data: Any,
    ) -> tuning.Tuned:
        """The trials are shared out, and every worker holds the inputs whole."""
        inputs = list(map(lists_source, rankings))
        task = tuning.Task.of(len(inputs), truth, method, metric, depth, rules, data)
        job = self._job(partial(_trials, inputs, task), [*task.start, *task.metric.values()])
        return tuning.search(job, task, folds)

    def _chain(
        self, rankings: Sequence[Lists], steps: list[Step], depth: Depth, output: PathLike | None
    ) -> Any:
        self.needs_one_machine(jobs.why_whole(steps))
        inputs = list(map(lists_source, rankings))
        return deliver(self._job(partial(jobs.Chain, inputs, steps, depth), steps), output)

    def _job(self, make: Callable[..., Any], steps: Any = (), *given: Any) -> Job[Any]:
        if self._client is None:
            is_client = hasattr(self._address, "submit")
            self._client = self._address if is_client else workers.connect(str(self._address))
        if not self._checked:
            workers.check_installed(self._client)
            self._checked = True
        return Job(self._client, make, steps, *given)


def _described(source: Stored, name: str) -> list[Stored]:
    """Each input in a file, with what a worker has found out about it."""
    found = []
    for number, lists in enumerate(source.inputs()):
        own, *notes = (
            t.replace(str(source.path), name, 1) for t in (lists.name or "", *lists.notes)
        )
        known: dict[str, Any] = {
            "name": own,
            "notes": tuple(notes),
            "omits_query": lists.omits_query,
        }
        found.append(replace(source, number=number, **known))
    return found


def _fit(source: Ranking | Stored, steps: Sequence[Step], title: str) -> GalleryIndex:
    return GalleryIndex.from_steps(sources.opened(source).whole(), steps, title)


def _scorer(source: Ranking | Stored, *how: Any) -> evaluation.Scorer:
    return evaluation.Scorer(sources.opened(source), *how)


def _trials(inputs: Sequence[Ranking | Stored], task: tuning.Task) -> tuning.Trials:
    return tuning.Trials([sources.opened(source).whole() for source in inputs], task)
