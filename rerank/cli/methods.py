import sys
from collections.abc import Iterator
from itertools import groupby

import click

import rerank
from rerank import RerankError
from rerank.cli import display, options
from rerank.cli.catalogue import HEADINGS
from rerank.errors import suggest
from rerank.registry import Method

_PREFACE = """\
# Method reference

`rerank methods --markdown > docs/methods.md` writes this page from the methods' docstrings.

Give a method as `-m name` or `-m name:key=value,key=value`, and a metric as `name` or `name@k`.
Every fuser and re-ranker also takes `top=N`: it then sees only the first N of each list, and the
rest follows in its order."""


@click.command("methods", epilog=options.example("rerank methods k-reciprocal"))
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print the reference of all built-in methods.")
@options.run_options
def command(name: str | None, markdown: bool) -> None:
    """List the methods and metrics, plugins included, or explain one."""
    methods = rerank.methods()
    if markdown:
        click.echo("\n\n".join(_reference([method for method in methods if method.built_in])))
    elif name is None:
        grid = display.table("kind", "name", "parameters", "what it does")
        for method in methods:
            settings = " ".join(parameter.usage for parameter in method.parameters.values())
            summary = method.summary if method.built_in else f"(plugin) {method.summary}"
            grid.add_row(method.kind, method.name, settings, summary)
        display.console().print(grid)
    elif named := [m for m in methods if m.name in (name, name.replace("_", "-"))]:
        for method in named:
            _explain(method)
    else:
        known = {method.name for method in methods}
        raise RerankError(f"there is no method {name!r}. {suggest(name, known)}")


def _explain(method: Method) -> None:
    grid, screen = display.table("parameter", "takes", "meaning"), display.console()
    screen.print(f"{method.name} ({', '.join([method.kind, *method.traits])})", style="bold")
    if not method.built_in:
        module = method.function.__module__
        place = getattr(sys.modules.get(module), "__file__", module)
        screen.print(f"A plugin, from {place}", soft_wrap=True)
    for paragraph in method.paragraphs:
        screen.print(f"\n{paragraph}", width=min(screen.width, 100))
    screen.print()
    for parameter in method.parameters.values():
        grid.add_row(parameter.usage, parameter.expects, parameter.help)
    if method.parameters:
        screen.print(grid, "")


def _reference(methods: list[Method]) -> Iterator[str]:
    yield _PREFACE
    for kind, group in groupby(methods, lambda method: method.kind):
        yield f"## {HEADINGS[kind]}"
        for method in group:
            yield f"### {method.name}"
            yield from map(_escaped, method.paragraphs)
            if traits := "; ".join(method.traits):
                yield f"*{traits[0].upper()}{traits[1:]}.*"
            rows = [
                f"| `{p.usage}` | {p.expects} | {_escaped(p.help)} |"
                for p in method.parameters.values()
            ]
            if rows:
                yield "\n".join(["| parameter | takes | meaning |", "|---|---|---|", *rows])


def _escaped(text: str) -> str:
    return text.translate({ord(sign): f"\\{sign}" for sign in "|*<"})
