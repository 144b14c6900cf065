import shlex

import click

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.options import Data, Executor, Inputs, cluster_option
from rerank.cli.scores import labels
from rerank.cli.tables import Cell, Figure, Table
from rerank.cli.truth import NO_TRUTH, Scoring, truth_options
from rerank.evaluation import metric_steps
from rerank.evaluation.tuning import DEFAULT_TUNED
from rerank.pipeline import DEFAULT_RERANKER
from rerank.ranking.depths import Depth, matrix_depth


@options.command("tune", "rerank tune a.run b.run -m rrf --qrels qrels.txt --metrics ndcg@10")
@click.argument("paths", metavar="A [B ...]", nargs=-1, required=True, type=options.FILE)
@click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    metavar="METHOD",
    help="The method or chain to tune; parameters that it sets stay fixed.  "
    f"[default: {DEFAULT_TUNED} for several inputs, {DEFAULT_RERANKER} for one]",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    default=5,
    show_default=True,
    metavar="N",
    help="For cross-validation.",
)
@click.option(
    "-o", "--output", type=options.FILE, help="Where to save the result as JSON, for --model."
)
@options.depth_option("as the deepest input")
@truth_options
@options.input_options
@options.data_options
@cluster_option
@options.run_options
def command(
    paths: tuple[str, ...],
    methods: tuple[str, ...],
    folds: int,
    output: str | None,
    depth: Depth,
    scoring: Scoring,
    inputs: Inputs,
    data: Data,
    executor: Executor,
) -> None:
    """Find the parameters and weights that score best.

    It needs --classes, --qrels or --answers, maximises the first of --metrics, and prints the
    options to give to `fuse` or `refine`. Trust the cross-validated score, not the training one.
    """
    if (truth := scoring.truth) is None:
        raise RerankError(NO_TRUTH)
    metric = next(iter(metric_steps(scoring.metrics or truth.default_metrics)))
    rankings = inputs.open(paths, matrix_depth(depth), executor)
    display.stage("Tuning")
    tuned = executor.tune(
        rankings,
        truth,
        methods,
        metric=metric,
        folds=folds,
        depth=depth,
        rules=scoring.rules,
        **data.read(inputs),
    )
    words = [word for spec in tuned.methods for word in ("-m", spec)]
    if tuned.model.learned:
        words += ["--model", output or "MODEL.json"]
    if depth is not None:
        words += ["--depth", str(depth)]
    if output:
        rerank.write_model(tuned.model, output)
    rows: list[list[Cell]] = [
        [path, Figure(score)] for path, score in zip(labels(rankings), tuned.inputs, strict=True)
    ]
    rows += [
        ["tuned, on its training queries", Figure(tuned.training)],
        [f"tuned, {folds}-fold cross-validated", Figure(tuned.cross_validated)],
    ]
    Table(["", metric], rows).show(stderr=True)
    if tuned.model.learned and not output:
        display.notes(["To save the model, give -o MODEL.json."])
    display.notes([f"The options for `rerank {'fuse' if len(rankings) > 1 else 'refine'}`:"])
    display.echo(shlex.join(words))
