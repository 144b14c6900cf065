from rerank.cli import options
from rerank.cli.command import command, new_app
from rerank.cli.options import Inputs, Output
from rerank.cluster.local import Local
from rerank.ranking.depths import checked_depth

app = new_app()


@command(app, "convert", "rerank convert a.txt --lists lists.txt --to trec -o a.run")
def run(source: options.OnePath, output: Output, inputs: Inputs) -> None:
    """Write a ranking in another format.

    The formats, for --to and --from:
      named       a line for each query, with its items' names, best first
      numeric     the same with item numbers from 0; numeric1 counts from 1
      list        a single list, with an item on each line
      distance    a matrix with a row for each query; similarity likewise
      trec        a run: query Q0 document rank score tag
      table       CSV or TSV with a header, and a row for each query and item
      msmarco     query, item and rank, with tabs between
      submission  CSV rows: a query, then its items with spaces between
      json        {"query": {"item": score}}
      parquet     a table with a row for each query and item
      npz         NumPy arrays
    """
    limit = checked_depth(output.depth, None)
    output.write(inputs.one(source, limit, Local()).cut(limit))
