"""Evaluations as tables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rerank.cli import display
from rerank.cli.tables import Cell, Figure, Table
from rerank.evaluation import Evaluation
from rerank.evaluation.significance import Difference, margin

Rows = Sequence[tuple[str, Evaluation]]


def labels(inputs: Sequence[Any]) -> list[str]:
    """The inputs' names in a table: as typed, but without a long folder that they all share."""
    paths = [lists.name or "input" for lists in inputs]
    folders = (f"{folder}{os.sep}" for path in paths[:1] for folder in Path(path).parents)
    folder = next((f for f in folders if all(path.startswith(f) for path in paths)), "")
    shorter = [path.removeprefix(folder) for path in paths]
    return shorter if len(folder) > 16 and all(shorter) else list(paths)


def means(rows: Rows, *, margins: bool = False) -> Table:
    """A row for each evaluation, with the best of each metric marked unless all are equal."""
    metrics = list(rows[0][1])
    columns = {name: [evaluation[name] for _, evaluation in rows] for name in metrics}

    def figure(evaluation: Evaluation, name: str) -> Cell:
        best = evaluation[name] == max(columns[name]) > min(columns[name])
        return Figure(evaluation[name], best, margin(evaluation, name) if margins else None)

    return Table(
        ["input", *metrics], [[label, *(figure(e, name) for name in metrics)] for label, e in rows]
    )


def breakdown(found: Mapping[str, Mapping[str, Mapping[str, float]]], headings: list[str]) -> Table:
    """A row for each pair of outer and inner key, such as an input and a query."""
    rows = [
        (outer, inner, values) for outer, group in found.items() for inner, values in group.items()
    ]
    return Table(
        [*headings, *rows[0][2]],
        [[outer, inner, *map(Figure, values.values())] for outer, inner, values in rows],
    )


def differences(found: Sequence[Difference]) -> Table:
    return Table(
        ["metric", "input", "against", "W/T/L", "difference", "p"],
        [
            [
                d.metric,
                d.a,
                d.b,
                f"{d.wins}/{d.ties}/{d.losses}",
                Figure(d.difference, margin=d.high - d.difference),
                Figure(d.p),
            ]
            for d in found
        ],
    )


def explain(rows: Rows, *more: str, stderr: bool) -> None:
    """Name the conventions below a table, and say which queries were left out."""
    for line in dict.fromkeys([*(evaluation.convention for _, evaluation in rows), *more]):
        display.console(stderr=stderr).print(display.printable(line), style="dim")
    warn(rows)


def warn(rows: Rows) -> None:
    display.notes(f"{label}: {note}" for label, evaluation in rows for note in evaluation.notes)
