from typing import Any

import click

import rerank
from rerank import Ranking, RerankError
from rerank.cli import display, options
from rerank.cli.options import Data, Executor, Inputs, Output, cluster_option
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.cluster.jobs import why_whole
from rerank.pipeline import DEFAULT_FUSER, plan, title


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
    executor: Executor,
) -> None:
    """Combine several rankings of the same queries into one.

    Each input is a file of ranked lists, a matrix, a run or a table of several. With --classes,
    --qrels or --answers, it also prints the scores before and after.
    """
    settings: dict[str, Any] = {} if weights is None else {"weights": weights}
    if model is not None:
        settings["model"] = rerank.read_model(model)
    by_default = not (methods or model)
    methods = methods or (tuple(settings["model"].chain) if model else (DEFAULT_FUSER,))
    executor.needs_one_machine(why_whole(plan(methods, "fuser", **settings)))
    settings |= data.read(inputs) | {"depth": output.depth, "output": output.folder}
    rankings = inputs.open(paths, scoring.matrix_depth(paths, output.depth), executor)
    if len(rankings) < 2:
        raise RerankError("fuse takes two or more inputs. To improve one, use `rerank refine`.")
    scoring.check()
    display.stage("Fusing")
    result = executor.fuse(rankings, methods, **settings)
    if by_default and isinstance(result, Ranking) and result.collection:
        result = result.noted("These are collections: -m auto weighs them and re-ranks the result.")
    deliver(rankings, result, title(methods), output, scoring, executor)
