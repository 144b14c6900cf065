import re
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

import typer

import rerank
from rerank.cli import display
from rerank.cli.catalogue import HEADINGS
from rerank.cli.command import command, new_app
from rerank.cli.options import option
from rerank.errors import RerankError, suggest
from rerank.registry import Method

_PREFACE = """\
# Method reference

`rerank methods --markdown > docs/methods.md` writes this page from the methods' docstrings.

Give a method as `-m name` or `-m name:key=value,key=value`, and a metric as `name` or `name@k`.
Every fuser and re-ranker also takes `top=N`: it then sees only the first N of each list, and the
rest follows in its order."""


app = new_app()


@command(app, "methods", "rerank methods fusers", "rerank methods k-reciprocal")
def run(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", hidden=True)] = None,
    markdown: Annotated[
        bool, option("", "Print the reference of all built-in methods.", names="--markdown")
    ] = False,
) -> None:
    """List the methods and metrics, or explain one.

    NAME is a method, a metric, or one of rankers, fusers, rerankers and metrics. Plugins are
    included.
    """
    methods = rerank.methods()
    bare = re.split("[:@]", name or "")[0].lower()
    if markdown:
        display.echo("\n\n".join(_reference([method for method in methods if method.built_in])))
    elif name is None:
        _list(methods)
    elif named := [m for m in methods if m.name in (name, bare, bare.replace("_", "-"))]:
        for method in named:
            _explain(method)
    elif of_kind := [m for m in methods if m.kind == bare.replace("-", "").removesuffix("s")]:
        _list(of_kind)
    elif bare in ("rbo", "kendall", "jaccard"):
        raise RerankError(f"{bare} compares two rankings: `rerank eval A B --metrics {name}`.")
    else:
        known = {method.name for method in methods}
        raise RerankError(f"there is no method {name!r}. {suggest(name, known)}")


def _list(methods: list[Method]) -> None:
    def about(method: Method) -> str:
        settings = " ".join(parameter.usage for parameter in method.parameters.values())
        return (
            "(plugin) " * (not method.built_in) + method.summary + (settings and f"  [{settings}]")
        )

    for kind, group in groupby(methods, lambda method: method.kind):
        grid = display.table(HEADINGS[kind], "")
        for method in group:
            grid.add_row(method.name, display.printable(about(method)))
        display.console().print(grid, "")
    display.echo("`rerank methods NAME` explains one.")


def _explain(method: Method) -> None:
    grid, screen = display.table("parameter", "takes", "meaning"), display.console()
    screen.print(f"{method.name} ({', '.join([method.kind, *method.traits])})", style="bold")
    if not method.built_in:
        module = method.function.__module__
        place = getattr(sys.modules.get(module), "__file__", module)
        screen.print(display.printable(f"A plugin, from {place}"), soft_wrap=True)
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
