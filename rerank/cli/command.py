"""What every subcommand shares: plugins, threads, progress, and one message for bad input."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any

import typer

import rerank
from rerank.cli import catalogue, display, interrupt
from rerank.cli.options import option
from rerank.cli.outputs import check_outputs
from rerank.errors import PluginError, RerankError
from rerank.registry.faults import prints_to_stderr
from rerank.registry.plugins import load_from_environment

Function = Callable[..., None]


@dataclass(frozen=True)
class _Running:
    plugins: Annotated[
        list[str] | None,
        option("Running", "A plugin's file or folder, if not installed.", "PATH", is_eager=True),
    ] = None
    threads: Annotated[
        int | None, option("Running", "How many to use; by default one per core.", "N", min=1)
    ] = None
    help: Annotated[
        bool, option("", "Show this help.", names="-h --help", callback=catalogue.show_help)
    ] = False


def new_app(**settings: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, **settings)


def command(app: typer.Typer, name: str, *examples: str) -> Callable[[Function], Function]:
    """Register a command. A parameter that is a dataclass stands for the options in its fields."""

    def register(function: Function) -> Function:
        own = inspect.signature(function).parameters.values()
        shared: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
        fields = {
            key: inspect.signature(kind).parameters
            for key, kind in (shared | {"running": _Running}).items()
        }

        def run(context: typer.Context, **given: Any) -> None:
            parts = {key: {name: given.pop(name) for name in fields[key]} for key in fields}
            with _running(context, _Running(**parts.pop("running"))):
                function(**given, **{key: shared[key](**part) for key, part in parts.items()})

        parameters = [next(iter(inspect.signature(run).parameters.values()))]
        parameters += [p for p in own if p.name not in shared]
        parameters += [p for part in fields.values() for p in part.values()]
        signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
        vars(run)["__signature__"], run.__doc__ = signature, _unwrapped(function)
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        epilog = "\n  ".join([f"Example{'s' * (len(examples) > 1)}:", *examples])
        app.command(name, epilog=epilog, add_help_option=False)(run)
        return function

    return register


def _unwrapped(function: Function) -> str:
    """The docstring with a line for each paragraph, so that it fits any width. Tables stay."""
    return re.sub(r"(?<=\S)\n(?=\S)", " ", inspect.getdoc(function) or "")


@contextmanager
def _running(context: typer.Context, how: _Running) -> Iterator[None]:
    flags = {flag for one in context.command.params for flag in one.opts + one.secondary_opts}
    try:
        with display.progress(flags), prints_to_stderr(), rerank.threads(how.threads):
            check_outputs(context)
            rerank.load_plugins(*how.plugins or ())
            load_from_environment()
            yield
            return
    except BrokenPipeError:  # the reader has what it wanted, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    except KeyboardInterrupt:
        interrupt.die()
    except (RerankError, PluginError, OSError) as error:
        display.say(f"Error: {error}")
    except MemoryError as error:
        display.say(f"Error: out of memory. {error} Try a smaller `depth=`.")
    raise typer.Exit(2)
