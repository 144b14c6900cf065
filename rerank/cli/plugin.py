import shlex
import sys
from pathlib import Path
from typing import get_args

import click

from rerank import scaffold, testing
from rerank.cli import display, options
from rerank.cli.command import Command
from rerank.registry import Kind


@click.group("plugin", epilog=options.example("rerank plugin new mutual"))
def command() -> None:
    """Start a method of your own, and check it."""


@command.command(cls=Command, epilog=options.example("rerank plugin new my-fuser --kind fuser"))
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice(get_args(Kind)),
    default="reranker",
    show_default=True,
    metavar="KIND",
    help=f"{', '.join(get_args(Kind))}.",
)
def new(name: str, kind: Kind) -> None:
    """Write an installable package with a working method.

    It goes into the new folder NAME, with its entry point and its test.
    """
    module = scaffold.new_plugin(name, kind)
    folder = shlex.quote(f"./{module.parent}")
    display.notes(
        [
            f"Wrote the {kind} {module.parent.name}. Next:",
            f"  edit {module}",
            f"  rerank plugin check {folder}",
            f"  pip install {folder}",
        ]
    )


@command.command(cls=Command, epilog=options.example("rerank plugin check ./mutual"))
@click.argument("target", metavar="PATH_OR_NAME")
@options.run_options
def check(target: str) -> None:
    """Check that a method is sound, and show its effect on MAP.

    Give a plugin's file or folder, or any method as name or name:k=20. If a check fails, the exit
    status is 1.
    """
    sound = True
    display.stage("Checking")
    for report in testing.check_plugin(target):
        display.stage("Checking", visible=False)
        for line in [*display.printable(str(report)).splitlines(), ""]:
            failed = click.style("FAILED", fg="red", bold=True)
            click.echo(line.replace("FAILED", failed, 1), file=sys.stdout)
        sound &= report.passed
    click.get_current_context().exit(0 if sound else 1)


@command.command(cls=Command, epilog=options.example("rerank plugin sample data"))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def sample(folder: Path) -> None:
    """Write a small collection to try a method on.

    It is the one that `check` uses: three rankings and the classes, in a new folder.
    """
    files = scaffold.write_sample(folder)
    display.notes([f"Wrote {', '.join(map(str, files))}."])
