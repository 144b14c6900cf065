"""The methods that a command takes, plugins included, as its --help and the shell show them."""

import copy
import logging
from collections.abc import Iterable

import click

from rerank import RerankError, registry
from rerank.cli import display
from rerank.registry import Kind, Method, plugins
from rerank.registry.faults import prints_to_stderr

HEADINGS: dict[Kind, str] = {
    "ranker": "Rankers",
    "fuser": "Fusers",
    "reranker": "Re-rankers",
    "metric": "Metrics",
}
CHAINS: dict[str | None, tuple[Kind, ...]] = {
    "fuse": ("fuser",),
    "refine": ("reranker",),
    "tune": ("fuser", "reranker"),
    "rank": ("ranker",),
    "search": ("ranker",),
}
"""For each command, the kinds that its first -m takes. Every later one is a re-ranker."""


def load(paths: Iterable[str]) -> None:
    """Load all plugins. Help and completion go on, whatever is wrong with them."""
    try:
        with prints_to_stderr():
            plugins.load_plugins(*paths)
            plugins.discover()
    except RerankError as error:
        logging.getLogger("rerank").warning("%s", error)


def show_help(context: click.Context, option: click.Parameter, asked: bool) -> None:
    """Click's help, with the methods to choose from, or else the chosen ones, above the example."""
    if not asked or context.resilient_parsing:
        return
    command = copy.copy(context.command)
    page = context.make_formatter()
    if first := CHAINS.get(command.name):
        load(context.params.get("plugins") or ())
        specs = context.params.get("methods") or ()
        for place, spec in enumerate(specs):
            kinds: tuple[Kind, ...] = ("reranker",) if place else first
            _explain(page, registry.find(spec.partition(":")[0], *kinds))
        if not specs:
            _list(page, dict.fromkeys((*first, "reranker")))
    elif command.name == "eval":
        load(context.params.get("plugins") or ())
        _list(page, ["metric"])
    example, command.epilog = command.epilog, None
    whole = context.make_formatter()
    command.format_help(context, whole)
    if sections := page.getvalue():
        whole.write(f"\n{sections}")
    command.epilog = example
    command.format_epilog(context, whole)
    display.echo(whole.getvalue().rstrip("\n"))
    context.exit()


def _list(page: click.HelpFormatter, kinds: Iterable[Kind]) -> None:
    for kind in kinds:
        added = {m.name: m.summary for m in registry.plugin_methods() if m.kind == kind}
        with page.section(HEADINGS[kind]):
            # Click would break a line at a name's hyphen.
            names = [name.replace("-", "\0") for name in registry.names(kind) if name not in added]
            page.write_text(", ".join(names))
            page.buffer[:] = [text.replace("\0", "-") for text in page.buffer]
        if added:
            with page.section(f"{HEADINGS[kind]} from plugins"):
                page.write_dl(sorted(added.items()))
    page.write_paragraph()
    page.write_text("`rerank methods NAME` explains one.")


def _explain(page: click.HelpFormatter, method: Method) -> None:
    with page.section(f"The {method.kind} {method.name}"):
        page.write_text("\n\n".join(method.paragraphs))
        if method.parameters:
            page.write_paragraph()
            page.write_dl(
                [(p.usage, f"{p.help}  [{p.expects}]".strip()) for p in method.parameters.values()]
            )
