import json
from dataclasses import asdict
from itertools import combinations
from typing import Annotated, Any

import typer

import rerank
from rerank import Evaluation, Ranking, RerankError
from rerank.cli import display, options, scores
from rerank.cli.command import command, new_app
from rerank.cli.options import Inputs, option
from rerank.cli.tables import Cell, Figure, Style, StyleName, Table
from rerank.cli.truth import NO_TRUTH, Scoring, TestName
from rerank.evaluation.significance import Test, describe

app = new_app()


@command(
    app,
    "eval",
    "rerank eval a.run b.run --qrels qrels.txt --metrics map,ndcg@10",
    "rerank eval a.txt b.txt --lists lists.txt --classes classes.txt",
)
def run(
    paths: options.Paths,
    scoring: Scoring,
    inputs: Inputs,
    style: StyleName = "table",
    as_json: Annotated[bool, option("Output", "The same as --as json.", names="--json")] = False,
    per_query: Annotated[
        bool, option("Output", "Each query's values.", names="--per-query")
    ] = False,
    per_class: Annotated[
        bool, option("Output", "Each class's means.", names="--per-class")
    ] = False,
    test: TestName = None,
    depth: options.Cut = None,
    executor: options.Where = None,
) -> None:
    """Score rankings against a ground truth, and compare them.

    The truth is one of --classes, --qrels and --answers. Without one, it estimates which input is
    best, or with --metrics rbo,kendall,jaccard@10 tells how alike they are.
    """
    style, paths = "json" if as_json else style, list(dict.fromkeys(paths))
    per = "query" if per_query else "class" if per_class else None
    if not scoring.has_truth and (per or test):
        raise RerankError(NO_TRUTH)
    if not scoring.has_truth:
        executor.needs_one_machine("only scoring against a truth distributes.")
    rankings = inputs.cut(paths, depth, executor)
    labels = scores.labels(rankings) if style == "table" else [lists.name for lists in rankings]
    labels = ["-" if label == "stdin" and "-" in paths else label for label in labels]
    if not scoring.has_truth:
        named = {label: lists.whole() for label, lists in zip(labels, rankings, strict=True)}
        if scoring.metrics and len(named) == 1:
            raise RerankError(NO_TRUTH)
        if scoring.metrics:
            return _correlations(named, scoring.metrics, style)
        return _estimates(named, style)

    found = dict(zip(labels, scoring.score(rankings, executor), strict=True))
    if per:
        parts = {
            path: e.by_query() if per == "query" else e.by_class() for path, e in found.items()
        }
        scores.warn(list(found.items()))
        return _nested(parts, ["input", per], style)
    test = test or ("none" if style in ("json", "csv") else "t")
    return _means(found, None if test == "none" or len(found) == 1 else test, style)


def _print_json(value: Any) -> None:
    display.notes([])
    plain = json.loads(json.dumps(value), parse_constant=lambda _: None)  # JSON has no NaN
    display.echo(json.dumps(plain, indent=2))


def _nested(found: dict[str, Any], headings: list[str], style: Style) -> None:
    if style == "json":
        _print_json(found)
    else:
        scores.breakdown(found, headings).show(style)


def _estimates(rankings: dict[str, Ranking], style: Style) -> None:
    found = dict(zip(rankings, rerank.estimate(list(rankings.values())), strict=True))
    if style == "json":
        _print_json(found)
    else:
        rows: list[list[Cell]] = [[path, *map(Figure, row.values())] for path, row in found.items()]
        Table(["input", *next(iter(found.values()))], rows).show(style)
    if len(rankings) == 2 and not any(ranking.collection for ranking in rankings.values()):
        display.notes(["Runs are judged by agreement, so it takes a third to tell two apart."])
    display.notes(
        [
            "These are estimates from the lists alone, not scores. Higher suggests better.",
            "To score them, give --classes, --qrels or --answers. To see how alike they are, give "
            "--metrics rbo.",
        ]
    )


def _correlations(rankings: dict[str, Ranking], measures: str, style: Style) -> None:
    found: dict[str, Any] = {}
    for a, b in combinations(rankings, 2):
        found.setdefault(a, {})[b] = rerank.correlate(rankings[a], rankings[b], measures)
    _nested(found, ["input", "against"], style)
    display.notes(
        ["These say how alike the inputs are. To score them, give --classes, --qrels or --answers."]
    )


def _means(found: dict[str, Evaluation], test: Test | None, style: Style) -> None:
    rows, compared = list(found.items()), rerank.compare(found, test) if test else []
    if style == "json":
        scores.warn(rows)
        extra = {"comparisons": list(map(asdict, compared))} if test else {}
        return _print_json({path: dict(evaluation) for path, evaluation in rows} | extra)
    scores.means(rows, margins=bool(test)).show(style)
    if test:
        typer.echo(nl=style in ("table", "csv"))
        scores.differences(compared).show(style)
    legend = [f"* best; ± 95% interval; wins/ties/losses; p: {describe(test)}"] if test else []
    return scores.explain(rows, *legend, stderr=style != "table")
