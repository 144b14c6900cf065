import json

import click

from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.options import Inputs, Scoring
from rerank.pipeline import Depth, checked_depth


@click.command(
    "eval",
    epilog=options.example("rerank eval a.txt b.txt --classes classes.txt --metrics map,p@20"),
)
@click.argument("paths", metavar="A [B ...]", nargs=-1, required=True, type=options.FILE)
@options.truth_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@options.depth_option("all")
@options.input_options
@options.run_options
def command(
    paths: tuple[str, ...], scoring: Scoring, as_json: bool, depth: Depth, inputs: Inputs
) -> None:
    """Score rankings against a ground truth."""
    if scoring.truth is None:
        raise RerankError("give the truth: --classes FILE, --qrels FILE or --answers FILE.")
    limit = checked_depth(depth, None)
    rankings = [r.cut(limit or r.depth) for r in inputs.read(paths, limit)]
    rows = list(zip(paths, scoring.score(rankings), strict=True))
    if as_json:
        display.notes(f"{path}: {note}" for path, evaluation in rows for note in evaluation.notes)
        click.echo(json.dumps({path: dict(evaluation) for path, evaluation in rows}, indent=2))
    else:
        display.scores(rows, stderr=False)
