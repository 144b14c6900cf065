"""The options that several commands share, gathered into objects that act on them."""

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

import click

import rerank
from rerank import Cluster, RerankError
from rerank.cli import catalogue, display
from rerank.cli.command import Command
from rerank.cluster.local import Local
from rerank.cluster.sources import Source, Stored
from rerank.encoders import TEXT_ENCODER
from rerank.errors import PluginError
from rerank.formats import parts
from rerank.neighbours import Distance
from rerank.ranking.depths import MATRIX_DEPTH, Depth, checked_depth
from rerank.ranking.options import Format, Layout, Options, Order
from rerank.ranking.paged import Paged
from rerank.registry.faults import prints_to_stderr
from rerank.registry.plugins import load_from_environment

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(allow_dash=True)
FORMATS = click.Choice(get_args(Format))
_SCREENFULS = 2000  # the most items that are printed to a terminal unasked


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
    return f"\b\nExample{'s' * (len(lines) > 1)}:\n" + "\n".join(f"  {line}" for line in lines)


def command(name: str, *examples: str) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, epilog=example(*examples))


def method_option(default: str, what: str, when_repeated: str) -> Decorator:
    return click.option(
        "-m",
        "--method",
        "methods",
        multiple=True,
        metavar="METHOD",
        help=f"{what}, as name or name:k=20,t=2. Repeat it to {when_repeated}.  "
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
    metavar="NAME",
    help="How feature vectors are compared: cosine or euclidean.",
)
encoder_option = click.option(
    "--encoder",
    metavar="NAME",
    help=f"Add a pretrained sentence encoder, such as {TEXT_ENCODER}. Needs the extra 'encoders'.",
)


def encoder_settings(encoder: str | None) -> dict[str, Any]:
    return {} if encoder is None else {"encoder": encoder}


Executor = Local | Cluster


def cluster_option(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add --cluster. The command gets the executor to run on."""

    @click.option(
        "--cluster",
        metavar="ADDRESS",
        help="Run on the workers of this Dask scheduler. Needs the extra 'cluster'. They also "
        "write a ranking whose name ends in .parts.",
    )
    @functools.wraps(function)
    def run(cluster: str | None, **given: Any) -> Any:
        with Local() if cluster is None else Cluster(cluster) as executor:
            return function(**given, executor=executor)

    return run


@dataclass(frozen=True)
class Inputs:
    lists: str | None
    query_lists: str | None
    format: Format | None
    layout: Layout | None
    columns: str | None
    header: bool | None
    row_labels: bool | None
    order: Order | None

    def open(self, paths: Sequence[str], matrix_depth: int | None, at: Executor) -> list[Any]:
        """The inputs in some files. What was inferred about them is said at once."""
        if [*paths, self.lists, self.query_lists].count("-") > 1:
            raise RerankError("only one input can be standard input.")
        names = {key: _names(path) for key, path in vars(self).items() if "lists" in key and path}
        display.stage("Reading")
        inputs = at.open(paths, Options(**vars(self) | names, depth=matrix_depth))
        display.say_once(note for lists in inputs for note in lists.notes)
        return inputs

    def one(self, path: str, matrix_depth: int | None, at: Executor) -> Any:
        if len(inputs := self.open([path], matrix_depth, at)) > 1:
            names = ", ".join(lists.name for lists in inputs[:3])
            raise RerankError(f"{path} holds {len(inputs)} rankings ({names}). Fuse them first.")
        return inputs[0]

    def cut(self, paths: Sequence[str], depth: Depth, at: Executor) -> list[Any]:
        """The inputs at this depth, or whole."""
        limit = checked_depth(depth, None)
        return [lists.cut(limit) for lists in self.open(paths, limit, at)]


@dataclass(frozen=True)
class Data:
    bank: str | None
    features: str | None

    def read(self, inputs: Inputs) -> dict[str, Any]:
        """The settings that hold data for the methods."""
        settings: dict[str, Any] = {}
        if self.bank is not None:
            bank = replace(inputs, query_lists=None).one(self.bank, MATRIX_DEPTH, Local())
            settings["bank"] = bank.whole()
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


lists_option = click.option(
    "--lists", type=FILE, help="The items' names, one a line, for inputs that only number them."
)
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
        help="The inputs' format, where their content does not tell. "
        "`rerank convert --help` lists them.",
    ),
    click.option(
        "--layout",
        type=click.Choice(get_args(Layout)),
        metavar="LAYOUT",
        help="Whose list a line is, where the content does not tell: item i's (collection), its "
        "first entry's (unordered), or that of a query that is no item (gallery).",
    ),
    click.option(
        "--columns",
        metavar="ROLES",
        help="A table's columns in order, as query,item,rank,score, or by heading, as item=url. "
        "Others are distance, system, and - to leave one out.",
    ),
    click.option("--header/--no-header", default=None, help="Whether the first line is a header."),
    click.option(
        "--row-labels/--no-row-labels",
        default=None,
        help="Whether each list, or row of a matrix, starts with its query's id.",
    ),
    click.option(
        "--order",
        type=click.Choice(get_args(Order)),
        metavar="score|rank",
        help="Which of a run's columns decides, where they disagree.",
    ),
)


@dataclass(frozen=True)
class Output:
    file: str | None
    to: Format | None
    depth: Depth

    def __post_init__(self) -> None:
        if self.to in ("npz", "parquet") and self.path == "-" and sys.stdout.isatty():
            raise RerankError(f"{self.to} is not text, so a terminal cannot show it. Give -o FILE.")

    @property
    def path(self) -> str:
        return "-" if self.file is None else self.file

    @property
    def folder(self) -> str | None:
        """Where a cluster's workers may write the result themselves."""
        return self.path if self.to is None and parts.is_named(self.path) else None

    def write(self, result: Source) -> None:
        notes = list(result.notes)
        if not isinstance(result, Stored):  # or it is written already
            lists = Paged.of(result)
            if self.file is None and sys.stdout.isatty() and lists.widths.sum() > _SCREENFULS:
                size = f"{len(lists):,} lists of up to {lists.depth:,} items"
                cure = "-o FILE saves it, and -o - prints it."
                notes.append(f"The result, {size}, is too long to show. {cure}")
            else:
                display.stage("Writing", visible=self.path != "-")
                rerank.write(lists, self.path, self.to)
        display.notes(notes)


def parse_depth(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    if value in (None, "all"):
        return value
    if not value.isdecimal() or int(value) < 1:
        raise click.BadParameter("give a whole number of at least 1, or all.")
    return int(value)


def depth_option(default: str) -> Decorator:
    text = f"Items to keep for each query.  [default: {default}]"
    return click.option("--depth", metavar="N|all", callback=parse_depth, help=text)


def output_options(default_depth: str, default_format: str = "as the input") -> Decorator:
    return gather(
        "output",
        Output,
        click.option(
            "-o", "--output", "file", type=FILE, help="The file to write.  [default: stdout]"
        ),
        click.option(
            "--to",
            type=FORMATS,
            metavar="FORMAT",
            help=f"{', '.join(get_args(Format))}.  "
            f"[default: by the extension of -o, else {default_format}]",
        ),
        depth_option(default_depth),
    )


def run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add --plugins, --threads and a --help that knows the methods, and show progress."""

    @click.option(
        "--plugins",
        type=click.Path(),
        multiple=True,
        is_eager=True,  # before --help
        help="A plugin's file or folder, if it is not installed.",
    )
    @click.option(
        "--threads",
        type=click.IntRange(1),
        metavar="N",
        help="How many to use.  [default: one per core]",
    )
    @click.help_option("-h", "--help", is_eager=False, callback=catalogue.show_help)
    @functools.wraps(function)
    def run(plugins: tuple[str, ...], threads: int | None, **given: Any) -> Any:
        with prints_to_stderr(), rerank.threads(threads), display.progress():
            rerank.load_plugins(*plugins)
            load_from_environment()
            try:
                return function(**given)
            except PluginError as error:
                raise RerankError(str(error)) from None

    return run
