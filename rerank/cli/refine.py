from dataclasses import replace
from typing import Annotated, Any

import rerank
from rerank import GalleryIndex, RerankError
from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.cli.options import Data, Inputs, Output, option
from rerank.cli.truth import Scoring, deliver
from rerank.cluster.jobs import why_whole
from rerank.frame.pipeline import default_reranker, plan, title
from rerank.gallery.index import is_index
from rerank.ranking.depths import matrix_depth
from rerank.ranking.origin import Origin
from rerank.ranking.paged import Paged

app = new_app()


@command(
    app,
    "refine",
    "rerank refine a.txt -m cprr --lists lists.txt --classes classes.txt",
    "rerank refine query.npy --gallery gallery.npy --joint -o b.txt",
    "rerank refine a.txt -m k-reciprocal:k1=30,k2=6 -o b.txt",
)
def run(
    source: options.OnePath,
    output: Output,
    inputs: Inputs,
    data: Data,
    scoring: Scoring,
    methods: options.Methods = None,
    model: options.Model = None,
    gallery: Annotated[
        str | None,
        option("", "The lists or the index of the gallery that the queries search.", "FILE"),
    ] = None,
    joint: Annotated[
        bool,
        option(
            "", "FILE and the gallery are vectors, to re-rank as one collection.", names="--joint"
        ),
    ] = False,
    distance: options.DistanceName = "cosine",
    executor: options.Where = None,
) -> None:
    """Improve a ranking, without labels.

    FILE has ranked lists or a matrix. The default method is auto. Most methods need a
    collection, in which every item has a list of its own; `rerank knn` makes one from vectors. With
    --classes, --qrels or --answers, it also prints the scores before and after.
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
    chain = methods or default_reranker(settings)
    steps = plan(chain, "reranker", **settings)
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
        result = rerank.refine_jointly(asking, known, chain, distance=distance, **settings)
        before = []
        if scoring.has_truth:
            plain = rerank.knn(known, asking, distance=distance, depth=output.depth)
            before = [Paged.of(plain.replace(origin=Origin(source)))]
        return deliver(before, result, title(chain), output, scoring, executor)

    reader = inputs if gallery is None else replace(inputs, layout="gallery")
    lists = reader.one(source, scoring.matrix_depth([source], output.depth), executor)
    if gallery is not None:
        reader = replace(inputs, query_lists=None)
        settings["gallery"] = index or reader.one(gallery, matrix_depth(output.depth), executor)
    display.stage("Re-ranking")
    result = executor.refine(lists, chain, output=output.folder, **settings)
    label = title(chain) if index is None else index.method
    return deliver([lists], result, label, output, scoring, executor)
