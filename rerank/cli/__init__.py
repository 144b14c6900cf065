"""The `rerank` command. Each subcommand parses its options, calls the library, and prints."""

import atexit
import gc
import os
from importlib import import_module
from typing import Annotated, Any

import pyarrow as pa
import typer
from typer.core import TyperGroup

from rerank import __version__
from rerank.cli import display, interrupt
from rerank.errors import suggest

COMMANDS = "fuse refine eval report tune bench knn rank search inspect convert methods plugin udlf"


class _Commands(TyperGroup):
    """Loads a subcommand only when it is asked for."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        display.survive_any_encoding()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: Any) -> list[str]:
        return COMMANDS.split()

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in (known := COMMANDS.split()):
            ctx.fail(f"there is no command {cmd_name!r}. {suggest(cmd_name, known)}")
        return typer.main.get_command(import_module(f"rerank.cli.{cmd_name}").app)


app = typer.Typer(
    cls=_Commands,
    name="rerank",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Example:\n  rerank fuse a.txt b.txt -m auto -o best.txt",
)


def _show_version(asked: bool) -> None:
    if asked:
        display.echo(f"rerank {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, metavar="", description="Show the version."
        ),
    ] = False,
) -> None:
    """Combine ranked lists, improve them without labels, and score them.

    A ranking is a file of ranked lists, a matrix, a run or a table; its content tells which.
    `rerank COMMAND --help` explains a command.
    """


def run() -> None:
    """The program itself, which may tune the interpreter as a library should not."""
    # Imports make most of the objects, and none of those is garbage, while running or at the end.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Arrow's own allocator would keep what the readers free, where NumPy cannot reuse it.
    pa.set_memory_pool(pa.system_memory_pool())
    if request := os.environ.get("_RERANK_COMPLETE"):
        print(import_module("rerank.cli.completion").answer(request, typer.main.get_command(app)))
        return
    interrupt.watch()
    app(prog_name="rerank")
