"""What every subcommand shares: a --help in sections, and a look out for the usual mistakes."""

from typing import Any

import click

from rerank import RerankError
from rerank.cli import mistakes

_SECTIONS = {
    "Output": "--output --to --depth --write-answers --write-lists --as --json",
    "Input": "--lists --query-lists --from --layout --columns --header --row-labels --order --bank "
    "--features",
    "Scoring": "--classes --qrels --answers --metrics --exclude-self --relevance-level "
    "--query-classes --cameras --query-cameras --per-query --per-class --test",
    "Running": "--cluster --plugins --threads",
}
_SECTION_OF = {flag: title for title, flags in _SECTIONS.items() for flag in flags.split()}


class Command(click.Command):
    allow_extra_args = True  # so that `mistakes` can say where they belong

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []} | {t: [] for t in _SECTIONS}
        for option in sorted(self.get_params(ctx), key=lambda option: "--help" in option.opts):
            if isinstance(option, click.Option):
                # Click's own text would add ranges such as [x>=1], which only an error needs.
                flags, _ = option.get_help_record(ctx) or ("", "")
                default = f"  [default: {option.default}]" if option.show_default else ""
                title = _SECTION_OF.get(max(option.opts, key=len), "Options")
                sections[title].append((flags.ljust(20), f"{option.help}{default}"))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=20)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            ctx.fail(mistakes.unknown_option(ctx, error.option_name))

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta["rerank.command"] = self
        mistakes.check_arguments(ctx)
        mistakes.check_outputs(ctx)
        try:
            return super().invoke(ctx)
        except RerankError as error:
            raise mistakes.explained(ctx, error) from None
