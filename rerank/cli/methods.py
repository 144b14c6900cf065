import click

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.errors import suggest
from rerank.parameters import REQUIRED, Parameter
from rerank.registry import Method


@click.command("methods", epilog=options.example("rerank methods k-reciprocal"))
@click.argument("name", required=False)
@options.run_options
def command(name: str | None) -> None:
    """List the methods and metrics, or explain one."""
    methods = rerank.methods()
    if name is None:
        grid = display.table("kind", "name", "parameters", "what it does")
        for method in methods:
            settings = " ".join(map(_with_default, method.parameters.values()))
            grid.add_row(method.kind, method.name, settings, method.summary)
        display.console().print(grid)
        return
    if not (named := [method for method in methods if method.name == name]):
        raise RerankError(
            f"there is no method {name!r}. {suggest(name, {m.name for m in methods})}"
        )
    for method in named:
        _explain(method)


def _with_default(parameter: Parameter) -> str:
    unset = parameter.default is REQUIRED or parameter.default in (None, ())
    return parameter.name if unset else f"{parameter.name}={str(parameter.default).lower()}"


def _explain(method: Method) -> None:
    grid, screen = display.table("parameter", "takes", "meaning"), display.console()
    needs = "".join(
        f", needs {need.replace('collection', 'a collection')}" for need in method.needs
    )
    screen.print(f"{method.name} ({method.kind}{needs})\n", style="bold")
    for paragraph in method.doc.split("\n\n"):
        screen.print(" ".join(paragraph.split()), end="\n\n", width=min(screen.width, 100))
    for parameter in method.parameters.values():
        grid.add_row(_with_default(parameter), parameter.expects, parameter.help)
    if method.parameters:
        screen.print(grid)
