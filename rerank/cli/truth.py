"""The options that give a ground truth, and scoring a command's result by them."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import rerank
from rerank import RerankError, limits
from rerank.cli import display, scores
from rerank.cli.options import FILE, Executor, Output, gather
from rerank.cluster.sources import Source
from rerank.evaluation import Evaluation, metric_steps, shared_rules
from rerank.evaluation.judged import Rules, Truth
from rerank.ranking.depths import Depth, matrix_depth

NO_TRUTH = "give the truth: --classes FILE, --qrels FILE or --answers FILE."


@dataclass(frozen=True)
class Scoring:
    classes: str | None
    qrels: str | None
    answers: str | None
    metrics: str | None
    relevance_level: float | None
    exclude_self: bool
    query_classes: str | None
    cameras: str | None
    query_cameras: str | None
    known: Truth | None = None

    @functools.cached_property
    def truth(self) -> Truth | None:
        readers: list[tuple[str | None, Callable[[str], Truth]]] = [
            (self.classes, rerank.read_classes),
            (self.qrels, rerank.read_qrels),
            (self.answers, rerank.read_answers),
        ]
        given = [(path, read) for path, read in readers if path is not None]
        count = len(given) + (self.known is not None)
        if count > 1:
            own = " A hold-out has its own answers." * (self.known is not None)
            raise RerankError(f"give one of --classes, --qrels and --answers at most.{own}")
        if count == 0 and (asked := [name for name, value in vars(self).items() if value]):
            option = asked[0].replace("_", "-")
            raise RerankError(f"for --{option}, give one of --classes, --qrels and --answers.")
        _check_metrics(self.metrics or "")
        return next((read(path) for path, read in given), self.known)

    def score(self, rankings: Sequence[Source], at: Executor) -> list[Evaluation]:
        """The rows of one table, under one convention. There are none if there is no truth."""
        if (truth := self.truth) is None:
            return []
        display.stage("Scoring")
        rules, note = shared_rules([lists.omits_query for lists in rankings], truth, self.rules)
        display.say_once([note] if note else [])
        evaluate: Callable[..., Evaluation] = at.evaluate
        return [evaluate(lists, truth, self.metrics, **vars(rules)) for lists in rankings]

    def matrix_depth(self, paths: Sequence[str], depth: Depth) -> int | None:
        """How much of a matrix to read: all if it is scored, as by `eval`, and if that fits."""
        size = sum(Path(path).stat().st_size for path in paths if Path(path).is_file())
        if self.has_truth and 12 * size > limits.memory():
            display.say_once([f"A matrix this large is scored to depth {matrix_depth(depth)}."])
            return matrix_depth(depth)
        return None if self.has_truth else matrix_depth(depth)

    @functools.cached_property
    def rules(self) -> Rules:
        classes = None if self.query_classes is None else rerank.read_classes(self.query_classes)
        paths = self.cameras, self.query_cameras
        cameras = (None if path is None else rerank.read_cameras(path) for path in paths)
        return Rules(self.exclude_self, self.relevance_level, classes, *cameras)

    def check(self) -> None:
        """A fault in the truth should not wait for the work."""
        _ = self.truth, self.rules

    @property
    def has_truth(self) -> bool:
        return any((self.classes, self.qrels, self.answers, self.known))


def _check_metrics(metrics: str) -> None:
    try:
        metric_steps(metrics)
    except RerankError as error:
        if re.search(r"(?i)(^|,)\s*(recip_rank|p|[a-z_]+[_.]\d+)(,|$)", metrics):
            cure = "trec_eval's P_10, ndcg_cut_10 and recip_rank are p@10, ndcg@10 and mrr here."
            raise RerankError(f"{error} {cure}") from None
        raise


truth_options = gather(
    "scoring",
    Scoring,
    click.option(
        "--classes", type=FILE, help="Score against name:class lines; a name may have several."
    ),
    click.option("--qrels", type=FILE, help="Score against TREC judgments."),
    click.option(
        "--answers", type=FILE, help="Score against each query's right items, as Kaggle does."
    ),
    click.option(
        "--metrics",
        metavar="LIST",
        multiple=True,
        callback=lambda context, option, lists: ",".join(lists) or None,
        help="Such as map,p@20.  [default: suits the truth]",
    ),
    click.option("--exclude-self", is_flag=True, help="Drop each query from its own list."),
    click.option(
        "--relevance-level",
        type=click.FloatRange(0, min_open=True),
        metavar="GRADE",
        help="The lowest relevant grade.  [default: any above 0]",
    ),
    click.option("--query-classes", type=FILE, help="The queries' classes, if not in --classes."),
    click.option(
        "--cameras",
        type=FILE,
        help="name:camera lines, to ignore same-camera matches and class -1.",
    ),
    click.option("--query-cameras", type=FILE, help="The queries' cameras, if not in --cameras."),
)


def deliver(
    inputs: Sequence[Any],
    result: Source,
    label: str,
    output: Output,
    scoring: Scoring,
    at: Executor,
) -> None:
    """Write a command's result and, given a truth, show its scores below those of the inputs."""
    evaluations = scoring.score([*inputs, result], at)
    output.write(result)
    if evaluations:
        rows = list(zip([*scores.labels(inputs), label], evaluations, strict=True))
        scores.means(rows).show(stderr=True)
        scores.explain(rows, stderr=True)
