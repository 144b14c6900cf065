from pathlib import Path

import click

import rerank
from rerank import Cluster
from rerank.cli import display, options
from rerank.cli.cluster import cluster_option, deliver_from, folder
from rerank.cli.options import Output
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.cluster.sources import StoredFeatures
from rerank.encoders import IMAGE_ENCODER
from rerank.errors import RerankError, require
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
@options.output_options("1000", "named or numeric")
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
    cluster: Cluster | None,
) -> None:
    """Rank items by the distance between their feature vectors.

    FEATURES is a .npy file or a CSV table with one row for each item, or a folder of pictures. The
    result is a ranking, which `refine`, `fuse` and `eval` take.
    """

    def read(path: str, names_file: str | None) -> rerank.Features:
        if not Path(path).is_dir():
            display.stage("Reading")
            return rerank.read_features(path, names_file, named=names)
        display.stage("Encoding")
        encoded = rerank.encode_images(path, encoder)
        return encoded if names_file is None else encoded.named(rerank.read_lists(names_file))

    if approximate:
        if cluster is not None:
            raise RerankError(
                "approximate search does not distribute: its index is built from all vectors, in "
                "one process. Leave out --approximate or --cluster."
            )
        require("faiss", extra="approximate")  # before the vectors are read
    given = [(features, lists), *([(queries, query_lists)] if queries is not None else [])]
    if cluster is not None:  # pictures are encoded here
        sources = [read(*g) if Path(g[0]).is_dir() else StoredFeatures(*g, names) for g in given]
        display.stage("Searching")
        made = cluster.knn(*sources, distance=distance, depth=output.depth, output=folder(output))
        return deliver_from(cluster, made, distance, {}, output, scoring)
    sets = [read(*pair) for pair in given]
    display.stage("Searching")
    result = rerank.knn(*sets, distance=distance, depth=output.depth, approximate=approximate)
    return deliver(result, distance, {}, output, scoring)
