import json
import math
import sys
from typing import Annotated, Any

import typer

from rerank import RerankError, bench
from rerank.bench import INPUT, Comparison, Results
from rerank.cli import display
from rerank.cli.command import command, new_app
from rerank.cli.options import option
from rerank.cli.tables import Cell, Figure, StyleName, Table

app = new_app()

_METHODS = (
    "As name, name:k=20,t=2, or a chain such as rrf+cprr. Repeat it to compare several. "
    f"By default: {', '.join(bench.DEFAULT_METHODS)}."
)
_DEPTH = "Where to cut the inputs. By default lists stay whole, and vectors and matrices give 400."
_FOOTER = ("worst change", "wins/ties/losses", "p against input", "p against best", "seconds")


@command(
    app,
    "bench",
    "rerank bench",
    "rerank bench data/* --plugins mine.py -m mine -m rrf+cprr:k=10 --as latex",
)
def run(
    folders: Annotated[list[str] | None, typer.Argument(metavar="FOLDER", hidden=True)] = None,
    methods: Annotated[list[str] | None, option("", _METHODS, "METHOD", "-m --method")] = None,
    metrics: Annotated[str, option("Scoring", "Such as map,p@5.", "LIST")] = "map",
    depth: Annotated[int | None, option("Input", _DEPTH, "N", min=1)] = None,
    style: StyleName = "table",
    as_json: Annotated[bool, option("Output", "The same as --as json.", names="--json")] = False,
    fresh: Annotated[bool, option("Running", "Reuse no earlier result.", names="--fresh")] = False,
) -> None:
    """Compare methods on labelled collections.

    A folder holds classes.txt, perhaps lists.txt, and a file for each view. Re-rankers run on every
    view and fusers on each folder's views together, with the items shuffled. Without a folder it
    takes the examples and scikit-learn's data sets.
    """
    results = bench.run(
        folders or (),
        methods or bench.DEFAULT_METHODS,
        metrics=metrics,
        depth=depth,
        reuse=not fresh,
        progress=_progress,
    )
    display.notes(_notes(results))
    if as_json or style == "json":
        display.echo(json.dumps(_records(results), indent=2))
    elif style == "csv":
        _flat_table(results).show(style)
    else:
        for comparison in results.comparisons():
            _table(comparison).show(style)
            if style == "table":
                display.echo("")
    if all(row.error for row in results.rows if row.method != INPUT):
        raise RerankError("no method gave a result.")


def _progress(number: int, total: int, what: str) -> None:
    show = display.stage if sys.stderr.isatty() else display.say
    show(f"{number}/{total} {what}")


def _notes(results: Results) -> list[str]:
    notes = [
        f"{row.method} failed on {row.collection} {row.view}: {row.error}"
        for row in results.rows
        if row.error is not None
    ]
    if reused := sum(row.reused for row in results.rows):
        notes.append(f"Results reused from earlier runs: {reused}. --fresh runs them again.")
    return notes


def _records(results: Results) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = results.records()
    for record in records:
        if record.get("error"):
            record["error"] = display.as_options(record["error"])
    return records


def _flat_table(results: Results) -> Table:
    headings = ["collection", "view", "method", *results.metrics, "seconds", "error"]
    values = [[record.get(key) for key in headings] for record in _records(results)]
    return Table(
        headings, [[Figure(v) if isinstance(v, float) else v or "" for v in row] for row in values]
    )


def _table(comparison: Comparison) -> Table:
    methods = list(comparison.scores)
    rows: list[list[Cell]] = [
        [*case, *_marked([comparison.scores[method][row] for method in methods])]
        for row, case in enumerate(comparison.cases)
    ]
    summaries = [comparison.summaries.get(method) for method in methods]
    rows.append(["mean", "", *_marked([one.mean if one else math.nan for one in summaries])])

    footers = [_footer(one) if one else {} for one in summaries[1:]]
    for title in _FOOTER:
        if any(title in footer for footer in footers):
            rows.append([title, "", "", *(footer.get(title, "") for footer in footers)])
    start = ["fused views", "best input"] if comparison.fused else ["view", INPUT]
    return Table([comparison.metric, *start, *methods[1:]], rows)


def _footer(summary: bench.Summary) -> dict[str, Cell]:
    cells: list[Cell | None] = [
        f"{summary.worst:+.4f}",
        f"{summary.wins}/{summary.ties}/{summary.losses}",
        None if summary.p_input is None else Figure(summary.p_input),
        None if summary.p_best is None else Figure(summary.p_best),
        f"{summary.seconds:.2f}",
    ]
    return {title: cell for title, cell in zip(_FOOTER, cells, strict=True) if cell is not None}


def _marked(values: list[float]) -> list[Cell]:
    """Figures, of which those that print as the highest are marked."""
    best = max(round(value, 4) for value in values if not math.isnan(value))
    return ["failed" if math.isnan(v) else Figure(float(v), round(v, 4) == best) for v in values]
