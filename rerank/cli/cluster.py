"""The option --cluster, and the steps of a command that differ with it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from rerank import Cluster, Evaluation, Ranking
from rerank.cli import display
from rerank.cli.options import Inputs, Output
from rerank.cli.truth import Scoring, deliver, show_change
from rerank.cluster.sources import Stored
from rerank.formats import parts


def cluster_option(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add --cluster. The command gets a `Cluster`, or None."""

    @click.option(
        "--cluster",
        metavar="ADDRESS",
        help="Run on the workers of this Dask scheduler. Needs the extra 'cluster'. They also "
        "write a ranking whose name ends in .parts.",
    )
    @functools.wraps(function)
    def run(cluster: str | None, **given: Any) -> Any:
        if cluster is None:
            return function(**given, cluster=None)
        with Cluster(cluster) as connection:
            return function(**given, cluster=connection)

    return run


def stored(
    paths: Sequence[str], inputs: Inputs, matrix_depth: int | None, depth: int | None = None
) -> list[Stored]:
    """`inputs.read`, left to the workers."""
    how = inputs.options(matrix_depth)
    return [Stored(path, how, depth) for path in paths]


def folder(output: Output) -> str | None:
    """Where the workers write, unless the result is to be gathered and written here."""
    return output.path if output.to is None and parts.is_named(output.path) else None


def score(cluster: Cluster, sources: Sequence[Stored], scoring: Scoring) -> list[Evaluation]:
    """`scoring.score`, on the workers."""
    if (truth := scoring.truth) is None:
        return []
    display.stage("Scoring")
    return [cluster.evaluate(one, truth, scoring.metrics, **vars(scoring.rules)) for one in sources]


def deliver_from(
    cluster: Cluster,
    result: Ranking | Stored,
    label: str,
    before: dict[str, Evaluation],
    output: Output,
    scoring: Scoring,
) -> None:
    """`deliver`, for a result that the workers may have written already."""
    if isinstance(result, Ranking):
        return deliver(result, label, before, output, scoring)
    after = score(cluster, [result], scoring)
    display.notes(result.notes)
    return show_change(before, label, after)
