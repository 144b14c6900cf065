from dataclasses import replace
from typing import Any

import click

import rerank
from rerank import GalleryIndex, RerankError
from rerank.cli import display, options
from rerank.cli.options import Data, Executor, Inputs, Output, cluster_option
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.cluster.jobs import why_whole
from rerank.gallery import is_index
from rerank.neighbours import Distance
from rerank.pipeline import DEFAULT_RERANKER, plan, title
from rerank.ranking.depths import matrix_depth
from rerank.ranking.origin import Origin
from rerank.ranking.paged import Paged


@options.command(
    "refine",
    "rerank refine a.txt -m cprr --lists lists.txt --classes classes.txt",
    "rerank refine query.npy --gallery gallery.npy --joint -o b.txt",
    "rerank refine a.txt -m k-reciprocal:k1=30,k2=6 -o b.txt",
)
@click.argument("source", metavar="A", type=options.FILE)
@options.method_option(DEFAULT_RERANKER, "A re-ranker", "run several in order")
@click.option("--model", type=options.FILE, help="Run what `rerank tune -o` saved.")
@click.option(
    "--gallery",
    type=options.FILE,
    help="The gallery's own lists, or a saved index. A then holds other queries, and each is "
    "treated alone.",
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
@cluster_option
@options.run_options
def command(
    source: str,
    methods: tuple[str, ...],
    model: str | None,
    gallery: str | None,
    joint: bool,
    distance: Distance,
    output: Output,
    inputs: Inputs,
    data: Data,
    scoring: Scoring,
    executor: Executor,
) -> None:
    """Improve a ranking, without labels.

    A is a file of ranked lists or a matrix. Most methods need a collection, in which every item
    has a list of its own; `rerank knn` makes one from feature vectors. With --classes, --qrels or
    --answers, it also prints the scores before and after.
    """
    index = None
    if gallery is not None and is_index(gallery):
        if methods or model or joint or data.bank or data.features:
            raise RerankError(
                f"{gallery} is an index, which is re-ranked already. Leave out -m, --model, "
                "--joint, --bank and --features, or give the gallery itself."
            )
        index = GalleryIndex.load(gallery)
    settings: dict[str, Any] = {} if model is None else {"model": rerank.read_model(model)}
    methods = methods or (tuple(settings["model"].chain) if model else (DEFAULT_RERANKER,))
    steps = plan(methods, "reranker", **settings)
    if joint and gallery is None:
        raise RerankError("--joint goes with --gallery FEATURES.")
    if distance != "cosine" and not joint:
        raise RerankError("--distance goes with --joint. Lists are ranked already.")
    if joint:
        reason = "joint mode does not distribute: a query's result depends on the other queries."
        executor.needs_one_machine(reason)
    elif gallery is None:
        executor.needs_one_machine(why_whole(steps))
    settings |= data.read(inputs) | {"depth": output.depth}
    scoring.check()

    if joint and gallery is not None:
        known = rerank.read_features(gallery, inputs.lists)
        asking = rerank.read_features(source, inputs.query_lists)
        display.stage("Re-ranking")
        result = rerank.refine_jointly(asking, known, methods, distance=distance, **settings)
        before = []
        if scoring.has_truth:
            plain = rerank.knn(known, asking, distance=distance, depth=output.depth)
            before = [Paged.of(plain.replace(origin=Origin(source)))]
        return deliver(before, result, title(methods), output, scoring, executor)

    reader = inputs if gallery is None else replace(inputs, layout="gallery")
    lists = reader.one(source, scoring.matrix_depth([source], output.depth), executor)
    if gallery is not None:
        reader = replace(inputs, query_lists=None)
        settings["gallery"] = index or reader.one(gallery, matrix_depth(output.depth), executor)
    display.stage("Re-ranking")
    result = executor.refine(lists, methods, output=output.folder, **settings)
    label = title(methods) if index is None else index.method
    return deliver([lists], result, label, output, scoring, executor)
