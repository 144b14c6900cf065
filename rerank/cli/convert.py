import click

from rerank.cli import options
from rerank.cli.options import Inputs, Output


@options.command("convert", "rerank convert a.txt --lists lists.txt --to trec -o a.run")
@click.argument("source", metavar="A", type=options.FILE)
@options.output_options("all")
@options.input_options
@options.run_options
def command(source: str, output: Output, inputs: Inputs) -> None:
    """Write a ranking in another format.

    \b
    The formats, for --to and --from:
      named       a line for each query, with its items' names, best first
      numeric     the same with item numbers from 0; numeric1 counts from 1
      distance    a matrix with a row for each query; similarity likewise
      trec        a run: query Q0 document rank score tag
      submission  CSV rows: a query, then its items with spaces between
      json        {"query": {"item": score}}
      parquet     a table with a row for each query and item
      npz         NumPy arrays
    """
    output.write(*inputs.read_cut([source], output.depth))
