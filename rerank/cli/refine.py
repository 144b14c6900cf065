import click

import rerank
from rerank.cli import display, options
from rerank.cli.options import Data, Inputs, Output, Scoring
from rerank.pipeline import DEFAULT_RERANKER, matrix_depth, plan


@click.command(
    "refine",
    epilog=options.example(
        "rerank refine a.txt -m k-reciprocal:k1=30 --classes classes.txt -o b.txt"
    ),
)
@click.argument("source", metavar="A", type=options.FILE)
@options.method_option(DEFAULT_RERANKER, "A re-ranker", "run several in order")
@options.output_options("as the input")
@options.input_options
@options.data_options
@options.truth_options
@options.run_options
def command(
    source: str,
    methods: tuple[str, ...],
    output: Output,
    inputs: Inputs,
    data: Data,
    scoring: Scoring,
) -> None:
    """Improve a ranking, without labels."""
    plan(methods, "reranker")
    [ranking] = inputs.read([source], matrix_depth(output.depth))
    before = dict(zip([source], scoring.score([ranking]), strict=False))
    display.stage("Re-ranking")
    result = rerank.refine(ranking, methods, depth=output.depth, **data.read(inputs))
    options.deliver(result, " → ".join(methods), before, output, scoring)
