"""The `rerank` command. Each subcommand parses its options, calls the library, and prints."""

import atexit
import gc
import logging
import os
import sys
from importlib import import_module
from typing import Any

import click
import pyarrow as pa

from rerank import RerankError, __version__
from rerank.cli import interrupt
from rerank.cli.display import say, survive_any_encoding
from rerank.errors import suggest

_COMMANDS = [
    "fuse",
    "refine",
    "eval",
    "report",
    "tune",
    "bench",
    "knn",
    "rank",
    "search",
    "inspect",
    "convert",
    "methods",
    "plugin",
    "udlf",
]


class _Commands(click.Group):
    """Loads a subcommand when it is asked for, and turns bad input into one message."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        survive_any_encoding()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"there is no command {cmd_name!r}. {suggest(cmd_name, _COMMANDS)}")
        command: click.Command = import_module(f"rerank.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # the reader has what it wanted, as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except KeyboardInterrupt:
            interrupt.die()
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            place = error.ctx or ctx
            say(f"Error: {error.format_message()}\n\n{place.get_usage()}")
            say(f"`{place.command_path} --help` has the options and an example.")
        except (RerankError, OSError) as error:
            say(f"Error: {error}")
        except MemoryError as error:
            say(f"Error: out of memory. {error} Try a smaller --depth.")
        raise click.exceptions.Exit(2)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage())


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  rerank fuse a.txt b.txt -m auto -o best.txt",
)
@click.version_option(__version__, message="rerank %(version)s")
def main() -> None:
    """Combine ranked lists, improve them without labels, and score them.

    A ranking is a file of ranked lists, a matrix, a TREC run or a submission; its content tells
    which. `rerank COMMAND --help` explains a command.
    """
    logger = logging.getLogger("rerank")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)


def run() -> None:
    """The program itself, which may tune the interpreter as a library should not."""
    # Imports make most of the objects, and none of those is garbage, while running or at the end.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Arrow's own allocator would keep what the readers free, where NumPy cannot reuse it.
    pa.set_memory_pool(pa.system_memory_pool())
    if "_RERANK_COMPLETE" in os.environ:
        import_module("rerank.cli.completion")
    interrupt.watch()
    main()
