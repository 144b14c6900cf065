"""The options that give a ground truth, and scoring a command's result by them."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import click

import rerank
from rerank import Ranking, RerankError
from rerank.cli import display, scores
from rerank.cli.options import FILE, Output, gather
from rerank.evaluation import Evaluation, metric_steps, shared_rules
from rerank.evaluation.judged import Rules, Truth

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

    def score(self, rankings: Sequence[Ranking]) -> list[Evaluation]:
        """One evaluation for each Ranking, or none if there is no truth.

        A command prints one table, so the rules also suit the rankings that it scored earlier.
        """
        if (truth := self.truth) is None:
            return []
        display.stage("Scoring")
        earlier_note = shared_rules(self.scored, truth, self.rules)[1]
        self.scored.extend(rankings)
        rules, note = shared_rules(self.scored, truth, self.rules)
        if note and not earlier_note:
            display.notes([note])
        return [rerank.evaluate(r, truth, self.metrics, **vars(rules)) for r in rankings]

    @functools.cached_property
    def scored(self) -> list[Ranking]:
        """The rankings in the table so far."""
        return []

    @functools.cached_property
    def rules(self) -> Rules:
        paths = self.query_classes, self.cameras, self.query_cameras
        labels = (None if path is None else rerank.read_classes(path) for path in paths)
        return Rules(self.exclude_self, self.relevance_level, *labels)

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
    result: Ranking, label: str, before: dict[str, Evaluation], output: Output, scoring: Scoring
) -> None:
    """Write a command's result and, given a truth, show its scores below those of the inputs."""
    inputs = list(scoring.scored)
    after = scoring.score([result])
    changed = any(row.convention != after[0].convention for row in before.values())
    if changed and len(inputs) == len(before):
        before = dict(zip(before, scoring.score(inputs), strict=True))  # the result set the rules
    output.write(result)
    show_change(before, label, after)


def show_change(before: dict[str, Evaluation], label: str, after: Sequence[Evaluation]) -> None:
    """The before-and-after table, if there was a truth to score by."""
    if after:
        rows = [*before.items(), (label, after[0])]
        scores.means(rows).show(stderr=True)
        scores.explain(rows, stderr=True)
