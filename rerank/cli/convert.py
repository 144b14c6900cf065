import click

from rerank.cli import options
from rerank.cli.options import Inputs, Output
from rerank.pipeline import checked_depth


@click.command(
    "convert", epilog=options.example("rerank convert a.txt --lists lists.txt --to trec")
)
@click.argument("source", metavar="A", type=options.FILE)
@options.output_options("all")
@options.input_options
@options.run_options
def command(source: str, output: Output, inputs: Inputs) -> None:
    """Write a ranking in another format."""
    limit = checked_depth(output.depth, None)
    [ranking] = inputs.read([source], limit)
    output.write(ranking.cut(limit or ranking.depth))
