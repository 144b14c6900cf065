from typing import Any

import click

import rerank
from rerank import Cluster, RerankError
from rerank.cli import display, options
from rerank.cli.cluster import cluster_option, deliver_from, folder, score, stored
from rerank.cli.options import Data, Inputs, Output
from rerank.cli.scores import labels
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.cluster.calls import check_distributes
from rerank.pipeline import DEFAULT_FUSER, plan, title
from rerank.ranking.depths import matrix_depth


@options.command(
    "fuse",
    "rerank fuse a.run b.run --qrels qrels.txt -o fused.run",
    "rerank fuse a.txt b.txt -m auto -o best.txt",
)
@click.argument("paths", metavar="A B [C ...]", nargs=-1, required=True, type=options.FILE)
@options.method_option(DEFAULT_FUSER, "A fuser", "add re-rankers")
@click.option("--weights", metavar="2,1", help="How much each input counts.")
@click.option("--model", type=options.FILE, help="Run what `rerank tune -o` saved.")
@options.output_options("as the deepest input")
@options.input_options
@options.data_options
@truth_options
@cluster_option
@options.run_options
def command(
    paths: tuple[str, ...],
    methods: tuple[str, ...],
    weights: str | None,
    model: str | None,
    output: Output,
    inputs: Inputs,
    data: Data,
    scoring: Scoring,
    cluster: Cluster | None,
) -> None:
    """Combine several rankings of the same queries into one.

    Each input is a file of ranked lists, a matrix, a TREC run or a submission. With --classes,
    --qrels or --answers, it also prints the scores before and after.
    """
    if len(paths) < 2:
        raise RerankError("fuse takes two or more inputs. To improve one, use `rerank refine`.")
    settings: dict[str, Any] = {} if weights is None else {"weights": weights}
    if model is not None:
        settings["model"] = rerank.read_model(model)
    by_default = not (methods or model)
    methods = methods or (tuple(settings["model"].chain) if model else (DEFAULT_FUSER,))
    steps = plan(methods, "fuser", **settings)
    settings |= data.read(inputs) | {"depth": output.depth}
    if cluster is not None:
        check_distributes(steps)
        sources = stored(paths, inputs, matrix_depth(output.depth))
        before = dict(zip(labels(paths), score(cluster, sources, scoring), strict=False))
        display.stage("Fusing")
        made = cluster.fuse(sources, methods, output=folder(output), **settings)
        return deliver_from(cluster, made, title(methods), before, output, scoring)
    rankings = inputs.read(paths, matrix_depth(output.depth))
    before = dict(zip(labels(paths), scoring.score(rankings), strict=False))
    display.stage("Fusing")
    result = rerank.fuse(rankings, methods, **settings)
    if by_default and result.collection:
        result = result.noted("These are collections: -m auto weighs them and re-ranks the result.")
    return deliver(result, title(methods), before, output, scoring)
