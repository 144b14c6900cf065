from dataclasses import dataclass, replace
from typing import Annotated

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.cli.options import Inputs, option
from rerank.cli.truth import Scoring, TestName
from rerank.cluster.local import Local
from rerank.ranking.names import name_of
from rerank.report import MEGABYTES, TOP
from rerank.report.paths import endings


@dataclass(frozen=True)
class Page:
    images: Annotated[str | None, option("", "Image files, named as the items are.", "DIR")] = None
    query_images: Annotated[str | None, option("", "The queries' own images.", "DIR")] = None
    descriptions: Annotated[
        str | None,
        option("", "The queries' texts: a folder of files, or query<TAB>text lines.", "PATH"),
    ] = None
    top: Annotated[int, option("", "Results to show of each list.", "N", min=1)] = TOP
    title: Annotated[str | None, option("", "The page's heading.", "TEXT")] = None
    megabytes: Annotated[float, option("", "The size to stay under.", "N", min=0.1, max=500)] = (
        MEGABYTES
    )


app = new_app()


@command(
    app,
    "report",
    "rerank report a.run b.run --qrels qrels.txt -o report.html",
    "rerank report a.txt b.txt --lists lists.txt --images images/ -o page.html",
)
def run(
    paths: options.Paths,
    output: Annotated[str, option("Output", "The page to write.", "FILE", "-o --output")],
    page: Page,
    scoring: Scoring,
    inputs: Inputs,
    names: Annotated[str | None, option("", "What to call the inputs, as a,b.", "LIST")] = None,
    test: TestName = None,
    depth: options.Cut = None,
) -> None:
    """Write a web page of scores, curves and lists.

    The first input is the baseline. Without a truth, the page shows what moved. It works offline.
    """
    truth = (scoring if scoring.has_truth else replace(scoring, asked=None)).truth
    rankings = [lists.whole() for lists in inputs.cut(paths, depth, Local())]
    paths = [str(ranking.origin.path) for ranking in rankings]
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
        test=None if test == "none" else test or "t",
        **vars(page),
        **vars(scoring.rules),
    )
    if page.descriptions is None and name_of(rankings[0].query_names, 0).endswith(".txt"):
        notes.append("To show the queries' texts, give their folder as --descriptions.")
    if page.images and rankings[0].item_names is None:
        notes.append("The items have only numbers. --lists FILE gives their file names.")
    display.notes(notes)
