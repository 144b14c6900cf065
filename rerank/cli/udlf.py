from typing import Annotated

import typer

from rerank import udlf
from rerank.cli import display
from rerank.cli.command import command, new_app

app = new_app()


@command(app, "udlf", "rerank udlf config.ini")
def run(
    config: Annotated[str, typer.Argument(metavar="[CONFIG]", hidden=True)] = "config.ini",
) -> None:
    """Run a UDLF configuration.

    It writes the files and the log that UDLF would. CONFIG is config.ini by default. As in UDLF,
    its paths are relative to the working directory.
    """
    display.stage("Running")
    log = udlf.run(config)
    display.notes([])
    display.echo(log.removesuffix("\n"))
