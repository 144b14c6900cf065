from typing import get_args

import click

import rerank
from rerank.cli import display, options
from rerank.cli.options import Output, Scoring
from rerank.neighbours import Distance


@click.command("knn", epilog=options.example("rerank knn features.npy --depth 400 -o a.txt"))
@click.argument("features", type=options.FILE)
@click.option("--queries", type=options.FILE, help="The queries' vectors.  [default: the items']")
@click.option(
    "--distance", type=click.Choice(get_args(Distance)), default="cosine", show_default=True
)
@click.option(
    "--names/--no-names",
    default=None,
    help="Whether a table's first column holds names.  [default: if it holds text]",
)
@options.lists_option
@options.query_lists_option
@options.output_options("1000")
@options.truth_options
@options.run_options
def command(
    features: str,
    queries: str | None,
    distance: Distance,
    names: bool | None,
    lists: str | None,
    query_lists: str | None,
    output: Output,
    scoring: Scoring,
) -> None:
    """Rank items by the distance between their feature vectors.

    FEATURES is a .npy file or a CSV table, with one row for each item.
    """
    display.stage("Reading")
    gallery = rerank.read_features(features, lists, named=names)
    asking = None if queries is None else rerank.read_features(queries, query_lists, named=names)
    display.stage("Searching")
    result = rerank.knn(gallery, asking, distance=distance, depth=output.depth)
    options.deliver(result, distance, {}, output, scoring)
