"""The methods that a command takes, plugins included, as its --help and the shell show them."""

import logging
from collections.abc import Iterable, Iterator

import typer

from rerank import registry
from rerank.cli import display
from rerank.errors import RerankError
from rerank.registry import Kind, plugins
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


def show_help(context: typer.Context, asked: bool) -> None:
    """Typer's help, with the methods to choose from, or else the chosen ones, above the example."""
    if asked:
        from rich.markup import escape

        load(context.params.get("plugins") or ())
        try:
            sections = [escape(display.printable(text)) for text in _sections(context)]
        except RerankError as error:
            context.fail(str(error))
        context.command.epilog = "\n\n".join([*sections, context.command.epilog or ""])
        context.get_help()
        context.exit()


def _sections(context: typer.Context) -> Iterator[str]:
    first, specs = CHAINS.get(context.command.name, ()), context.params.get("methods") or ()
    for place, spec in enumerate(specs if first else ()):
        method = registry.find(spec.partition(":")[0], *(["reranker"] if place else first))
        yield from (f"The {method.kind} {method.name}:", *method.paragraphs)
        yield from (f"{p.usage}: {p.help} [{p.expects}]" for p in method.parameters.values())
    kinds: list[Kind] = [*first, "reranker"] if first and not specs else []
    kinds = ["metric"] if context.command.name == "eval" else kinds
    for kind in dict.fromkeys(kinds):
        added = {m.name: m.summary for m in registry.plugin_methods() if m.kind == kind}
        yield f"{HEADINGS[kind]}: {', '.join(n for n in registry.names(kind) if n not in added)}"
        if added:
            lines = (f"{name}: {summary}" for name, summary in sorted(added.items()))
            yield "\n  ".join([f"{HEADINGS[kind]} from plugins:", *lines])
    if kinds:
        yield "`rerank methods NAME` explains one."
