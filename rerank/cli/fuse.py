from typing import Any

import click

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.options import Data, Inputs, Output
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.pipeline import DEFAULT_FUSER, matrix_depth, plan, title


@click.command(
    "fuse", epilog=options.example("rerank fuse a.txt b.txt -m rrf -m diffusion -o best.txt")
)
@click.argument("paths", metavar="A B [C ...]", nargs=-1, required=True, type=options.FILE)
@options.method_option(DEFAULT_FUSER, "A fuser", "add re-rankers")
@click.option("--weights", metavar="2,1", help="How much each input counts.")
@click.option("--model", type=options.FILE, help="What `rerank tune` learned, for a trained fuser.")
@options.output_options("as the deepest input")
@options.input_options
@options.data_options
@truth_options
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
) -> None:
    """Combine several rankings of the same queries into one."""
    if len(paths) < 2:
        raise RerankError("fuse takes two or more inputs. To improve one, use `rerank refine`.")
    settings: dict[str, Any] = {} if weights is None else {"weights": weights}
    if model is not None:
        settings["model"] = rerank.read_model(model)
    methods = methods or (tuple(settings["model"].chain) if model else (DEFAULT_FUSER,))
    plan(methods, "fuser", **settings)
    rankings = inputs.read(paths, matrix_depth(output.depth))
    before = dict(zip(paths, scoring.score(rankings), strict=False))
    display.stage("Fusing")
    result = rerank.fuse(rankings, methods, depth=output.depth, **settings, **data.read(inputs))
    deliver(result, title(methods), before, output, scoring)
