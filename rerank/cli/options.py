"""The options that several commands share, in objects that act on them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import typer

import rerank
from rerank.cli import display
from rerank.cluster.local import Local
from rerank.cluster.remote import Cluster
from rerank.cluster.sources import Source, Stored
from rerank.errors import RerankError
from rerank.formats import parts
from rerank.neighbours.search import Distance
from rerank.ranking.depths import MATRIX_DEPTH, Depth, checked_depth
from rerank.ranking.options import Format, Layout, Options, Order
from rerank.ranking.paged import Paged

Executor = Local | Cluster
_SCREENFULS = 2000  # the most items that are printed to a terminal unasked


def option(panel: str, text: str, metavar: str | None = "", names: str = "", **more: Any) -> Any:
    """A Typer option under a heading of --help.

    The metavars FILE, DIR and PATH mark what is read or written. With None, the choices are shown.
    """
    more |= {"rich_help_panel": panel or None, "description": text, "metavar": metavar}
    return typer.Option(*names.split(), **more)


def _depth(value: str) -> Depth:
    if value != "all" and (not value.isdecimal() or int(value) < 1):
        raise typer.BadParameter("give a whole number of at least 1, or all.")
    return "all" if value == "all" else int(value)


def _executor(context: typer.Context, address: str | None) -> Executor:
    executor: Executor = Local() if address is None else Cluster(address)
    context.call_on_close(executor.close)
    return executor


Paths = Annotated[list[str], typer.Argument(metavar="FILE", hidden=True)]
OnePath = Annotated[str, typer.Argument(metavar="FILE", hidden=True)]
DatasetFolder = Annotated[str, typer.Argument(metavar="DATASET", hidden=True)]
Methods = Annotated[
    list[str] | None,
    option("", "As name or name:k=20,t=2. Repeat it to add re-rankers.", "METHOD", "-m --method"),
]
Model = Annotated[str | None, option("", "Run what `rerank tune -o` saved.", "FILE")]
DistanceName = Annotated[Distance, option("", "How feature vectors are compared.", None)]
TextEncoder = Annotated[
    str | None, option("", "Add a pretrained sentence encoder. Needs the extra 'encoders'.", "NAME")
]
Cut = Annotated[Any, option("Output", "Items to keep for each query.", "N|all", parser=_depth)]
Lists = Annotated[
    str | None, option("Input", "The items' names, for inputs that only number them.", "FILE")
]
QueryLists = Annotated[
    str | None, option("Input", "The queries' names, where they are not items.", "FILE")
]
Where = Annotated[
    Any,
    option(
        "Running",
        "Run on the workers of this Dask scheduler. Needs the extra 'cluster'.",
        "ADDRESS",
        "--cluster",
        parser=str,
        callback=_executor,
    ),
]


@dataclass(frozen=True)
class Inputs:
    lists: Lists = None
    query_lists: QueryLists = None
    format: Annotated[
        Format | None,
        option("Input", "The format, if the content does not tell.", "FORMAT", "--from"),
    ] = None
    layout: Annotated[
        Layout | None,
        option(
            "Input",
            "Whose list a line is: item i's (collection), its first entry's (unordered), or that "
            "of a query that is no item (gallery).",
            "LAYOUT",
        ),
    ] = None
    columns: Annotated[
        str | None,
        option("Input", "A table's columns, as query,-,item,rank or as item=url.", "ROLES"),
    ] = None
    header: Annotated[bool | None, option("Input", "Whether the first line is a header.")] = None
    row_labels: Annotated[
        bool | None, option("Input", "Whether each row starts with its query's id.")
    ] = None
    order: Annotated[
        Order | None, option("Input", "What decides where a run's columns disagree.", None)
    ] = None

    def open(self, paths: Sequence[str], matrix_depth: int | None, at: Executor) -> list[Any]:
        """The inputs in some files. What was inferred about them is said at once."""
        if [*paths, self.lists, self.query_lists].count("-") > 1:
            raise RerankError("only one input can be standard input.")
        files = {"lists": self.lists, "query_lists": self.query_lists}
        names = {key: rerank.read_lists(path) for key, path in files.items() if path}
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
    bank: Annotated[
        str | None, option("Input", "Other queries' scored lists, for some methods.", "FILE")
    ] = None
    features: Annotated[
        str | None, option("Input", "The items' vectors, for methods that take them.", "FILE")
    ] = None

    def read(self, inputs: Inputs) -> dict[str, Any]:
        """The settings that hold data for the methods."""
        settings: dict[str, Any] = {}
        if self.bank is not None:
            bank = replace(inputs, query_lists=None).one(self.bank, MATRIX_DEPTH, Local())
            settings["bank"] = bank.whole()
        if self.features is not None:
            settings["features"] = rerank.read_features(self.features, inputs.lists)
        return settings


@dataclass(frozen=True)
class Output:
    file: Annotated[
        str | None, option("Output", "The file to write, if not stdout.", "FILE", "-o --output")
    ] = None
    to: Annotated[
        Format | None,
        option("Output", "The format, if not the extension's or the input's.", "FORMAT"),
    ] = None
    depth: Cut = None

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
