import shlex
from typing import Annotated

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.command import command, new_app
from rerank.cli.options import Data, Inputs, option
from rerank.cli.scores import labels
from rerank.cli.tables import Cell, Figure, Table
from rerank.cli.truth import NO_TRUTH, Scoring
from rerank.evaluation import metric_steps
from rerank.ranking.depths import matrix_depth

app = new_app()


@command(app, "tune", "rerank tune a.run b.run -m rrf --qrels qrels.txt --metrics ndcg@10")
def run(
    paths: options.Paths,
    scoring: Scoring,
    inputs: Inputs,
    data: Data,
    methods: options.Methods = None,
    folds: Annotated[int, option("", "For cross-validation.", "N", min=2)] = 5,
    output: Annotated[
        str | None, option("Output", "Save the result, for --model.", "FILE", "-o --output")
    ] = None,
    depth: options.Cut = None,
    executor: options.Where = None,
) -> None:
    """Find the parameters and weights that score best.

    It needs --classes, --qrels or --answers, maximises the first of --metrics, and prints the
    options to give to `fuse` or `refine`. Trust the cross-validated score, not the training one.
    Parameters that -m sets stay fixed. The default is learned for several inputs, and auto for one.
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
