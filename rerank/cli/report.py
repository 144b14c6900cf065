from dataclasses import replace
from typing import Any, Literal, get_args

import click

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.options import Inputs
from rerank.cli.truth import Scoring, truth_options
from rerank.cluster.local import Local
from rerank.evaluation.significance import Test
from rerank.ranking.depths import Depth
from rerank.ranking.names import name_of
from rerank.report import MEGABYTES, TOP
from rerank.report.paths import endings

_FOLDER = click.Path(exists=True, file_okay=False)


@options.command(
    "report",
    "rerank report a.run b.run --qrels qrels.txt -o report.html",
    "rerank report a.txt b.txt --lists lists.txt --images images/ -o page.html",
)
@click.argument("paths", metavar="A [B ...]", nargs=-1, required=True, type=options.FILE)
@click.option(
    "-o", "--output", type=options.FILE, required=True, help="The page to write.  [required]"
)
@click.option("--images", type=_FOLDER, metavar="DIR", help="Image files, named as the items are.")
@click.option(
    "--query-images", type=_FOLDER, metavar="DIR", help="The queries' images, if not in --images."
)
@click.option(
    "--descriptions",
    type=click.Path(exists=True),
    help="The queries' texts: a folder with a file for each, or a file of query<TAB>text lines.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    default=TOP,
    metavar="N",
    help=f"Results to show of each list.  [default: {TOP}]",
)
@click.option("--names", metavar="LIST", help="What to call the inputs, such as before,after.")
@click.option("--title", metavar="TEXT", help="The page's heading.")
@click.option(
    "--megabytes",
    type=click.FloatRange(0.1, 500),
    default=MEGABYTES,
    metavar="N",
    help=f"The size to stay under, by leaving out images and queries.  [default: {MEGABYTES}]",
)
@truth_options
@click.option(
    "--test",
    type=click.Choice([*get_args(Test), "none"]),
    default="t",
    show_default=True,
    metavar="NAME",
    help=f"How differences are tested: {', '.join(get_args(Test))} or none.",
)
@options.depth_option("all")
@options.input_options
@options.run_options
def command(
    paths: tuple[str, ...],
    output: str,
    names: str | None,
    scoring: Scoring,
    test: Test | Literal["none"],
    depth: Depth,
    inputs: Inputs,
    **page: Any,
) -> None:
    """Write a web page of scores, curves and lists.

    A is the baseline for the others. Without a truth, the page shows what moved. It works offline.
    """
    truth = (scoring if scoring.has_truth else replace(scoring, metrics=None)).truth
    rankings = [lists.whole() for lists in inputs.cut(paths, depth, Local())]
    paths = tuple(str(ranking.origin.path) for ranking in rankings)
    labels = endings(paths) if names is None else names.split(",")
    if not len(paths) == len(labels) == len({name.strip() for name in labels} - {""}):
        raise RerankError(
            f"each input needs a name of its own. Give {len(paths)}, as in --names before,after."
        )
    display.stage("Making the page", visible=output != "-")
    notes = rerank.write_report(
        dict(zip(map(str.strip, labels), rankings, strict=True)),
        output,
        truth,
        scoring.metrics,
        test=None if test == "none" else test,
        **page,
        **vars(scoring.rules),
    )
    if page["descriptions"] is None and name_of(rankings[0].query_names, 0).endswith(".txt"):
        notes.append("To show the queries' texts, give their folder as --descriptions.")
    if page["images"] and rankings[0].item_names is None:
        notes.append("The items have only numbers. --lists FILE gives their file names.")
    display.notes(notes)
