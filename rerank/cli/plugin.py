import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from rerank import scaffold, testing
from rerank.cli import display
from rerank.cli.command import command, new_app
from rerank.cli.options import option
from rerank.registry import Kind

app = new_app(
    name="plugin",
    description="Start a method of your own, and check it.",
    epilog="Example:\n  rerank plugin new mutual",
    no_args_is_help=True,
)


@command(app, "new", "rerank plugin new my-fuser --kind fuser")
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", hidden=True)],
    kind: Annotated[Kind, option("", "What the method does.", None)] = "reranker",
) -> None:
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


@command(app, "check", "rerank plugin check ./mutual")
def check(target: Annotated[str, typer.Argument(metavar="PATH_OR_NAME", hidden=True)]) -> None:
    """Check that a method is sound, and show its effect on MAP.

    Give a plugin's file or folder, or any method as name or name:k=20. If a check fails, the exit
    status is 1.
    """
    sound = True
    display.stage("Checking")
    for report in testing.check_plugin(target):
        display.stage("Checking", visible=False)
        for line in [*display.printable(str(report)).splitlines(), ""]:
            failed = typer.style("FAILED", fg="red", bold=True)
            typer.echo(line.replace("FAILED", failed, 1), file=sys.stdout)
        sound &= report.passed
    raise typer.Exit(0 if sound else 1)


@command(app, "sample", "rerank plugin sample data")
def sample(folder: Annotated[Path, typer.Argument(metavar="FOLDER", hidden=True)]) -> None:
    """Write a small collection to try a method on.

    It is the one that `check` uses: three rankings and the classes, in a new folder.
    """
    files = scaffold.write_sample(folder)
    display.notes([f"Wrote {', '.join(map(str, files))}."])
