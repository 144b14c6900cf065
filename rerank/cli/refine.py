from dataclasses import replace

import click

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.options import Data, Inputs, Output
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.neighbours import Distance
from rerank.pipeline import DEFAULT_RERANKER, matrix_depth, plan, title


@click.command(
    "refine",
    epilog=options.example(
        "rerank refine a.txt -m k-reciprocal:k1=30 --classes classes.txt -o b.txt"
    ),
)
@click.argument("source", metavar="A", type=options.FILE)
@options.method_option(DEFAULT_RERANKER, "A re-ranker", "run several in order")
@click.option(
    "--gallery",
    type=options.FILE,
    help="The gallery's own lists. A then holds other queries, and each is treated alone.",
)
@click.option(
    "--joint",
    is_flag=True,
    help="A and the gallery are feature vectors, to re-rank as one collection.",
)
@options.distance_option
@options.output_options("as the input")
@options.input_options
@options.data_options
@truth_options
@options.run_options
def command(
    source: str,
    methods: tuple[str, ...],
    gallery: str | None,
    joint: bool,
    distance: Distance,
    output: Output,
    inputs: Inputs,
    data: Data,
    scoring: Scoring,
) -> None:
    """Improve a ranking, without labels."""
    methods = methods or (DEFAULT_RERANKER,)
    plan(methods, "reranker")
    depth, settings = output.depth, data.read(inputs)
    if joint:
        if gallery is None:
            raise RerankError("--joint goes with --gallery FEATURES.")
        known, asking = (
            rerank.read_features(gallery, inputs.lists),
            rerank.read_features(source, inputs.query_lists),
        )
        plain = [rerank.knn(known, asking, distance=distance, depth=depth)] if scoring.truth else []
    else:
        reader = inputs if gallery is None else replace(inputs, layout="gallery")
        plain = reader.read([source], matrix_depth(depth))
    before = dict(zip([source], scoring.score(plain), strict=False))

    if joint:
        display.stage("Re-ranking")
        result = rerank.refine_jointly(
            asking, known, methods, distance=distance, depth=depth, **settings
        )
    elif gallery is not None:
        [lists] = replace(inputs, query_lists=None).read([gallery], matrix_depth(depth))
        display.stage("Re-ranking")
        result = rerank.GalleryIndex.fit(lists, methods, **settings).query(plain[0], depth=depth)
    else:
        display.stage("Re-ranking")
        result = rerank.refine(plain[0], methods, depth=depth, **settings)
    deliver(result, title(methods), before, output, scoring)
