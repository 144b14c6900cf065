"""The options that several commands share, gathered into objects that act on them."""

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

import click

import rerank
from rerank import Ranking, RerankError
from rerank.cli import catalogue, display
from rerank.cli.command import Command
from rerank.encoders import TEXT_ENCODER
from rerank.errors import PluginError
from rerank.formats import read_with
from rerank.formats.options import Format, Layout, Options
from rerank.kernels.blocks import map_ordered
from rerank.neighbours import Distance
from rerank.ranking.depths import MATRIX_DEPTH, Depth, checked_depth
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


@dataclass(frozen=True)
class Inputs:
    lists: str | None
    query_lists: str | None
    format: Format | None
    layout: Layout | None

    def options(self, matrix_depth: int | None) -> Options:
        lists, queries = (None if p is None else _names(p) for p in (self.lists, self.query_lists))
        return Options(self.format, lists, queries, self.layout, matrix_depth)

    def read(self, paths: Sequence[str], matrix_depth: int | None) -> list[Ranking]:
        if [*paths, self.lists, self.query_lists].count("-") > 1:
            raise RerankError("only one input can be standard input.")
        options = self.options(matrix_depth)
        display.stage("Reading")
        return list(map_ordered(lambda path: read_with(path, options), paths))

    def read_cut(self, paths: Sequence[str], depth: Depth) -> list[Ranking]:
        """The inputs at this depth, or whole."""
        limit = checked_depth(depth, None)
        return [ranking.cut(limit or ranking.depth) for ranking in self.read(paths, limit)]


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

    def write(self, ranking: Ranking) -> None:
        if self.file is None and sys.stdout.isatty() and ranking.items.size > _SCREENFULS:
            size = f"{len(ranking.items):,} lists of up to {ranking.depth:,} items"
            ranking = ranking.noted(
                f"The result, {size}, is too long to show. -o FILE saves it, and -o - prints it."
            )
        else:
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
