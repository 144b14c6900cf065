"""The options that several commands share, gathered into objects that act on them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

import click

import rerank
from rerank import Ranking, RerankError
from rerank.cli import display, scores
from rerank.encoders import TEXT_ENCODER
from rerank.evaluation import Evaluation, metric_steps
from rerank.evaluation.judged import Rules, Truth
from rerank.formats import read_with
from rerank.formats.options import Format, Layout, Options
from rerank.kernels.blocks import map_ordered
from rerank.neighbours import Distance
from rerank.pipeline import MATRIX_DEPTH, Depth
from rerank.plugins import load_from_environment

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(dir_okay=False, allow_dash=True)
FORMATS = click.Choice(get_args(Format))


def gather(keyword: str, into: Any, *options: Decorator) -> Decorator:
    """Add options to a command, which gets them as one argument: the dataclass `into`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def gathered(**given: Any) -> Any:
            group = into(
                **{
                    field.name: given.pop(field.name)
                    for field in fields(into)
                    if field.name in given
                }
            )
            return function(**given, **{keyword: group})

        command: Callable[..., Any] = gathered
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def method_option(default: str, what: str, when_repeated: str) -> Decorator:
    return click.option(
        "-m",
        "--method",
        "methods",
        multiple=True,
        metavar="METHOD",
        help=f"{what}, as name or name:k=20. Repeat it to {when_repeated}. See `rerank methods`.  "
        f"[default: {default}]",
    )


dataset_argument = click.argument(
    "folder", metavar="DATASET", type=click.Path(exists=True, file_okay=False)
)
distance_option = click.option(
    "--distance",
    type=click.Choice(get_args(Distance)),
    default="cosine",
    show_default=True,
    help="How feature vectors are compared.",
)
encoder_option = click.option(
    "--encoder",
    metavar="NAME",
    help=f"Add a pretrained sentence encoder, such as {TEXT_ENCODER}. Needs the extra 'encoders'.",
)


def encoder_settings(encoder: str | None) -> dict[str, Any]:
    return {} if encoder is None else {"encoder": encoder}


@dataclass(frozen=True)
class Inputs:
    lists: str | None
    query_lists: str | None
    format: Format | None
    layout: Layout | None

    def read(self, paths: Sequence[str], matrix_depth: int | None) -> list[Ranking]:
        if [*paths, self.lists, self.query_lists].count("-") > 1:
            raise RerankError("only one input can be standard input.")
        lists, queries = (None if p is None else _names(p) for p in (self.lists, self.query_lists))
        options = Options(self.format, lists, queries, self.layout, matrix_depth)
        display.stage("Reading")
        return list(map_ordered(lambda path: read_with(path, options), paths))


@dataclass(frozen=True)
class Data:
    bank: str | None
    features: str | None

    def read(self, inputs: Inputs) -> dict[str, Any]:
        """The settings that hold data for the methods."""
        settings: dict[str, Any] = {}
        if self.bank is not None:
            [settings["bank"]] = replace(inputs, query_lists=None).read([self.bank], MATRIX_DEPTH)
        if self.features is not None:
            settings["features"] = rerank.read_features(self.features, inputs.lists)
        return settings


data_options = gather(
    "data",
    Data,
    click.option(
        "--bank", type=FILE, help="Other queries' scored lists, for methods that take them."
    ),
    click.option("--features", type=FILE, help="The items' vectors, for methods that take them."),
)


def _names(path: str) -> Any:
    given = click.get_current_context().params
    if path in (given.get("classes"), given.get("query_classes")):
        return rerank.read_classes(path).names
    return rerank.read_lists(path)


lists_option = click.option("--lists", type=FILE, help="The items' names, one a line, in order.")
query_lists_option = click.option(
    "--query-lists", type=FILE, help="The queries' names, where they are not items."
)
input_options = gather(
    "inputs",
    Inputs,
    lists_option,
    query_lists_option,
    click.option(
        "--from",
        "format",
        type=FORMATS,
        metavar="FORMAT",
        help="The inputs' format, where their content does not tell.",
    ),
    click.option(
        "--layout",
        type=click.Choice(get_args(Layout)),
        metavar="LAYOUT",
        help="Whose list a line is, where the content does not tell: item i's (collection), its "
        "first entry's (unordered), or that of a query that is no item (gallery).",
    ),
)


@dataclass(frozen=True)
class Output:
    path: str
    to: Format | None
    depth: Depth

    def write(self, ranking: Ranking) -> None:
        display.stage("Writing", visible=self.path != "-")
        rerank.write(ranking, self.path, self.to)
        display.notes(ranking.notes)


def parse_depth(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    if value in (None, "all"):
        return value
    if not value.isdecimal() or int(value) < 1:
        raise click.BadParameter("give a whole number of at least 1, or all.")
    return int(value)


def depth_option(default: str) -> Decorator:
    text = f"Items to keep for each query.  [default: {default}]"
    return click.option("--depth", metavar="N|all", callback=parse_depth, help=text)


def output_options(default_depth: str) -> Decorator:
    return gather(
        "output",
        Output,
        click.option("-o", "--output", "path", type=FILE, default="-", help="[default: stdout]"),
        click.option(
            "--to",
            type=FORMATS,
            metavar="FORMAT",
            help=f"{', '.join(get_args(Format))}.  [default: by extension, else as the input]",
        ),
        depth_option(default_depth),
    )


@dataclass(frozen=True)
class Scoring:
    classes: str | None
    qrels: str | None
    answers: str | None
    metrics: str | None
    relevance_level: int | None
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
        if count > 1 or (count == 0 and any(vars(self).values())):
            raise RerankError("give one of --classes, --qrels and --answers, or a hold-out.")
        metric_steps(self.metrics or [])
        return next((read(path) for path, read in given), self.known)

    def score(self, rankings: Sequence[Ranking]) -> list[Evaluation]:
        """One evaluation for each Ranking, or none if there is no truth."""
        if (truth := self.truth) is None:
            return []
        display.stage("Scoring")
        return [rerank.evaluate(r, truth, self.metrics, **vars(self.rules)) for r in rankings]

    @functools.cached_property
    def rules(self) -> Rules:
        paths = self.query_classes, self.cameras, self.query_cameras
        labels = (None if path is None else rerank.read_classes(path) for path in paths)
        return Rules(self.exclude_self, self.relevance_level or 1, *labels)

    @property
    def has_truth(self) -> bool:
        return any((self.classes, self.qrels, self.answers, self.known))


truth_options = gather(
    "scoring",
    Scoring,
    click.option("--classes", type=FILE, help="Score against name:class lines."),
    click.option("--qrels", type=FILE, help="Score against TREC judgments."),
    click.option("--answers", type=FILE, help="Score against one right item for each query."),
    click.option("--metrics", metavar="LIST", help="Such as map,p@20.  [default: suits the truth]"),
    click.option(
        "--exclude-self", is_flag=True, help="With --classes, a query is not its own hit."
    ),
    click.option(
        "--relevance-level",
        type=click.IntRange(1),
        metavar="N",
        help="The lowest relevant grade.  [default: 1]",
    ),
    click.option("--query-classes", type=FILE, help="The queries' classes, if not in --classes."),
    click.option("--cameras", type=FILE, help="name:camera lines, to ignore same-camera matches."),
    click.option("--query-cameras", type=FILE, help="The queries' cameras, if not in --cameras."),
)


def deliver(
    result: Ranking, label: str, before: dict[str, Evaluation], output: Output, scoring: Scoring
) -> None:
    """Write a command's result and, given a truth, show its scores below those of the inputs."""
    after = scoring.score([result])
    output.write(result)
    if after:
        rows = [*before.items(), (label, after[0])]
        scores.means(rows).show(stderr=True)
        scores.explain(rows, stderr=True)


def run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add --plugins and --threads, and show progress while the command runs."""

    @click.option(
        "--plugins", type=click.Path(), multiple=True, help="A plugin file, or a folder of them."
    )
    @click.option("--threads", type=click.IntRange(1), metavar="N", help="[default: one per core]")
    @functools.wraps(function)
    def run(plugins: tuple[str, ...], threads: int | None, **given: Any) -> Any:
        load_from_environment()
        rerank.load_plugins(*plugins)
        with rerank.threads(threads), display.progress():
            return function(**given)

    return run
