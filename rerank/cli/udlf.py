import click

from rerank import udlf
from rerank.cli import display, options


@options.command("udlf", "rerank udlf config.ini")
@click.argument("config", default="config.ini", type=options.FILE)
@options.run_options
def command(config: str) -> None:
    """Run a UDLF configuration.

    It writes the files and the log that UDLF would. CONFIG is config.ini by default. As in UDLF,
    its paths are relative to the working directory.
    """
    display.stage("Running")
    log = udlf.run(config)
    display.notes([])
    display.echo(log.removesuffix("\n"))
