from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import rerank
from rerank import Ranking
from rerank.cli import display, options
from rerank.cli.options import Executor, Output, cluster_option
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.cluster.sources import StoredFeatures
from rerank.encoders import IMAGE_ENCODER
from rerank.errors import require
from rerank.neighbours import Distance


@options.command(
    "knn",
    "rerank knn gallery.npy --queries query.npy -o b.txt",
    "rerank knn features.npy --depth 400 -o a.txt",
)
@click.argument("features", type=click.Path(allow_dash=True))
@click.option(
    "--queries",
    type=click.Path(allow_dash=True),
    help="The queries' vectors.  [default: the items']",
)
@options.distance_option
@click.option(
    "--approximate",
    is_flag=True,
    help="Miss about one neighbour in twenty, for speed. Needs the extra 'approximate'.",
)
@click.option(
    "--names/--no-names",
    default=None,
    help="Whether a table's first column holds names.  [default: if it holds text]",
)
@click.option(
    "--encoder",
    default=IMAGE_ENCODER,
    show_default=True,
    metavar="NAME",
    help="The Hugging Face model for pictures.",
)
@options.lists_option
@options.query_lists_option
@options.output_options("1000", "lists, or a run for named queries")
@truth_options
@cluster_option
@options.run_options
def command(
    features: str,
    queries: str | None,
    distance: Distance,
    approximate: bool,
    names: bool | None,
    encoder: str,
    lists: str | None,
    query_lists: str | None,
    output: Output,
    scoring: Scoring,
    executor: Executor,
) -> None:
    """Rank items by the distance between their feature vectors.

    FEATURES is a .npy file or a CSV table with one row for each item, or a folder of pictures. The
    result is a ranking, which `refine`, `fuse` and `eval` take.
    """

    def vectors(path: str, names_file: str | None) -> Any:
        if not Path(path).is_dir():
            return StoredFeatures(path, names_file, names)
        display.stage("Encoding")
        encoded = rerank.encode_images(path, encoder)
        return encoded if names_file is None else encoded.named(rerank.read_lists(names_file))

    how: dict[str, Any] = {"distance": distance, "depth": output.depth, "output": output.folder}
    if approximate:
        executor.needs_one_machine(
            "approximate search does not distribute: its index is built from all vectors."
        )
        require("faiss", extra="approximate")  # before the vectors are read
        how["approximate"] = True
    sets = [vectors(features, lists), *([vectors(queries, query_lists)] if queries else [])]
    display.stage("Searching")
    result = executor.knn(*sets, **how)
    if query_lists and isinstance(result, Ranking):  # plain lists then lose nothing
        result = result.replace(origin=replace(result.origin, query_lists=True))
    deliver([], result, distance, output, scoring, executor)
