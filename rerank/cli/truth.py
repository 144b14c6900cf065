"""The options that give a ground truth, and scoring a command's result by them."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import rerank
from rerank import RerankError, limits
from rerank.cli import display, scores
from rerank.cli.options import Executor, Output, option
from rerank.cluster.sources import Source
from rerank.evaluation import Evaluation, metric_steps, shared_rules
from rerank.evaluation.judge import Rules, Truth
from rerank.ranking.depths import Depth, matrix_depth

NO_TRUTH = "give the truth: --classes FILE, --qrels FILE or --answers FILE."


TestName = Annotated[
    Literal["t", "randomisation", "tukey", "none"] | None,
    option("Scoring", "How inputs are compared: t by default, but none in JSON and CSV.", "NAME"),
]


def _file(text: str) -> Any:
    return option("Scoring", text, "FILE")


@dataclass
class Scoring:
    classes: Annotated[str | None, _file("Score against name:class lines, or a table.")] = None
    qrels: Annotated[str | None, _file("Score against relevance judgments.")] = None
    answers: Annotated[str | None, _file("Score against right items, as Kaggle does.")] = None
    asked: Annotated[
        list[str] | None, option("Scoring", "Such as map,p@20.", "LIST", "--metrics")
    ] = None
    relevance_level: Annotated[
        float | None, option("Scoring", "The lowest relevant grade, if not any above 0.", "GRADE")
    ] = None
    exclude_self: Annotated[
        bool, option("Scoring", "Drop each query from its own list.", names="--exclude-self")
    ] = False
    query_classes: Annotated[str | None, _file("The queries' classes, if apart.")] = None
    cameras: Annotated[str | None, _file("Ignore same-camera matches, and class -1.")] = None
    query_cameras: Annotated[str | None, _file("The queries' cameras, if apart.")] = None

    @property
    def metrics(self) -> str | None:
        return ",".join(self.asked or ()) or None

    def use(self, answers: Truth) -> None:
        """Score by a hold-out's answers."""
        if self.has_truth:
            raise RerankError("a hold-out has its own answers. Give no other truth.")
        _check_metrics(self.metrics or "")
        self.truth = answers

    @functools.cached_property
    def truth(self) -> Truth | None:
        readers: list[tuple[str | None, Callable[[str], Truth]]] = [
            (self.classes, rerank.read_classes),
            (self.qrels, rerank.read_qrels),
            (self.answers, rerank.read_answers),
        ]
        given = [(path, read) for path, read in readers if path is not None]
        if len(given) > 1:
            raise RerankError("give one of --classes, --qrels and --answers at most.")
        if not given and (asked := [name for name, value in vars(self).items() if value]):
            flag = asked[0].replace("_", "-").replace("asked", "metrics")
            raise RerankError(f"for --{flag}, give one of --classes, --qrels and --answers.")
        _check_metrics(self.metrics or "")
        return next((read(path) for path, read in given), None)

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
        return any((self.classes, self.qrels, self.answers, vars(self).get("truth")))


def _check_metrics(metrics: str) -> None:
    try:
        metric_steps(metrics)
    except RerankError as error:
        if re.search(r"(?i)(^|,)\s*(recip_rank|p|[a-z_]+[_.]\d+)(,|$)", metrics):
            cure = "trec_eval's P_10, ndcg_cut_10 and recip_rank are p@10, ndcg@10 and mrr here."
            raise RerankError(f"{error} {cure}") from None
        raise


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
