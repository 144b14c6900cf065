from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import rerank
from rerank import Ranking
from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.cli.options import Output, option
from rerank.cli.truth import Scoring, deliver
from rerank.cluster.sources import StoredFeatures
from rerank.datasets.encoders import IMAGE_ENCODER
from rerank.errors import require

app = new_app()


@command(
    app,
    "knn",
    "rerank knn gallery.npy --queries query.npy -o b.txt",
    "rerank knn features.npy --depth 400 -o a.txt",
)
def run(
    features: Annotated[str, typer.Argument(metavar="FEATURES", hidden=True)],
    output: Output,
    scoring: Scoring,
    queries: Annotated[
        str | None, option("", "The queries' vectors, if not the items'.", "FILE")
    ] = None,
    distance: options.DistanceName = "cosine",
    approximate: Annotated[
        bool, option("", "Miss about one neighbour in twenty, for speed.", names="--approximate")
    ] = False,
    names: Annotated[bool | None, option("Input", "Whether a table starts with names.")] = None,
    encoder: Annotated[str, option("", "The model for pictures.", "NAME")] = IMAGE_ENCODER,
    lists: options.Lists = None,
    query_lists: options.QueryLists = None,
    executor: options.Where = None,
) -> None:
    """Rank items by the distance between their feature vectors.

    FEATURES is a .npy file or a CSV table with one row for each item, or a folder of pictures. The
    result is a ranking, by default at most 1,000 deep, which `refine`, `fuse` and `eval` take.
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
